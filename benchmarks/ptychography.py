"""The measured near-field star with no probe given, beside cdtools on the same counts.

Needs `pip install cdtools-py`.
"""

import time
from pathlib import Path

import numpy as np
import torch
from cdtools.datasets import Ptycho2DDataset
from cdtools.models import FancyPtycho
from common import arguments, on_reference, print_table
from matplotlib.figure import Figure

import phaseless as pl
from phaseless import io

FOCUS = 3.65e-3  # metres before the sample; the file does not say
SCAN = "PETRAIII_P25_Near_Field_Ptycho.cxi"


def by_cdtools(path: Path, counts: np.ndarray) -> np.ndarray:
    """One mode, refined positions, and sixty passes of Adam at falling rates."""
    dataset = Ptycho2DDataset.from_cxi(str(path))
    dataset.patterns = torch.as_tensor(counts, dtype=torch.float32)
    model = FancyPtycho.from_dataset(
        dataset, near_field=True, propagation_distance=FOCUS, obj_padding=5
    )
    for rate, passes in ((0.04, 30), (0.005, 30)):
        for _ in model.Adam_optimize(passes, dataset, lr=rate, batch_size=10, thread=False):
            pass
    return model.obj.detach().numpy().squeeze()


def draw(frame: np.ndarray, fields: dict[str, np.ndarray], lit: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    first, *panels = figure.subplots(1, 1 + len(fields))
    first.imshow(frame, cmap="gray", vmax=np.quantile(frame, 0.995))
    first.set_title(f"One of 200 frames\n{frame.mean():.1f} photons per pixel")
    for panel, (title, field) in zip(panels, fields.items(), strict=True):
        phase = np.where(lit, np.angle(field * np.sum(field[lit]).conj()), np.nan)
        panel.imshow(phase[np.ix_(lit.any(1), lit.any(0))], cmap="gray", vmin=-0.4, vmax=0.4)
        panel.set_title(title)
    for panel in figure.axes:
        panel.set_axis_off()
    figure.savefig(path, dpi=100, bbox_inches="tight")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--doses", nargs="+", type=float, default=[0.01, 0.001])
    parser.add_argument("--figure", type=Path, help="where to draw the last dose")
    options = parser.parse_args()
    folder = options.data / "measured" / "xray-ptychography"
    scan = io.read_scan(folder / SCAN, geometry=io.Geometry(focus_distance=FOCUS))
    known = np.load(folder / "reference.npz")
    reference = known["object"]
    exposure = pl.Ptychography(known["probe"], known["positions"], shape=reference.shape).coverage
    lit, rows, fields = exposure > 0.5 * exposure.max(), [], {}
    solvers = {
        "cdtools": lambda counts: by_cdtools(folder / SCAN, counts),
        "phaseless": lambda counts: pl.reconstruct(counts, scan.optics, valid=scan.valid).field,
    }
    for dose in options.doses:
        whole = (scan.intensities * scan.valid).astype(int)
        counts, fields = np.random.default_rng(0).binomial(whole, dose), {}
        for name, solve in solvers.items():
            start = time.process_time()
            field = on_reference(solve(counts), reference, lit)
            error = pl.metrics.phase_rmse(field, reference, lit)
            rows.append([dose, name, error, round(time.process_time() - start)])
            fields[f"{name}\nRMSE {error:.2f} rad"] = field
    print_table(["Dose", "Program", "RMSE", "CPU seconds"], rows)
    if options.figure:
        draw(counts[0], fields | {"Reference\nfull dose": reference}, lit, options.figure)


if __name__ == "__main__":
    main()
