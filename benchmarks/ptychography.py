"""The two measured stars with no probe given, beside cdtools on the same counts.

Needs `pip install cdtools-py`.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from cdtools.datasets import Ptycho2DDataset
from cdtools.models import FancyPtycho
from common import arguments, chosen_parts, on_reference, print_table
from matplotlib.figure import Figure

import phaseless as pl
from phaseless import io

FOCUS = 3.65e-3  # metres before the sample; the file does not say
LAG = 0.03  # radians for each squared pixel of the far-field detector, from the defocus
Solvers = tuple[Callable[[np.ndarray], np.ndarray], ...]
SCAN = "PETRAIII_P25_Near_Field_Ptycho.cxi"


def by_adam(model: FancyPtycho, dataset: Ptycho2DDataset) -> np.ndarray:
    """One mode, refined positions, and sixty passes of Adam at falling rates."""
    for rate, passes in ((0.04, 30), (0.005, 30)):
        for _ in model.Adam_optimize(passes, dataset, lr=rate, batch_size=10, thread=False):
            pass
    return model.obj.detach().numpy().squeeze()


def near_field(data: Path) -> tuple[Path, np.ndarray, Solvers]:
    folder = data / "measured" / "xray-ptychography"
    scan = io.read_scan(folder / SCAN, geometry=io.Geometry(focus_distance=FOCUS))

    def by_cdtools(counts: np.ndarray) -> np.ndarray:
        dataset = Ptycho2DDataset.from_cxi(str(folder / SCAN))
        dataset.patterns = torch.as_tensor(counts, dtype=torch.float32)
        options = {"near_field": True, "propagation_distance": FOCUS, "obj_padding": 5}
        return by_adam(FancyPtycho.from_dataset(dataset, **options), dataset)

    def by_phaseless(counts: np.ndarray) -> np.ndarray:
        return pl.reconstruct(counts, scan.optics, valid=scan.valid).field

    return folder, (scan.intensities * scan.valid).astype(int), (by_cdtools, by_phaseless)


def far_field(data: Path) -> tuple[Path, np.ndarray, Solvers]:
    """The file has no lengths, so cdtools gets ones that make a pixel of 10 nm, and the defocus."""
    folder = data / "measured" / "xray-far-field"
    held = np.load(folder / "scan.npz")
    positions, side = held["positions"], held["intensities"].shape[-1]
    pixel, wavelength = 1e-8, 1e-10
    pitch = wavelength / (side * pixel)

    def by_cdtools(counts: np.ndarray) -> np.ndarray:
        basis = np.array([[0, -pitch], [-pitch, 0], [0, 0]], np.float32)
        moves = np.column_stack([-pixel * positions[:, ::-1], 0 * positions[:, 0]])
        dataset = Ptycho2DDataset(
            moves.astype(np.float32),
            counts.astype(np.float32),
            wavelength=wavelength,
            detector_geometry={"basis": basis, "distance": 1.0, "corner": None},
        )
        defocus = LAG * (side * pixel) ** 2 / (np.pi * wavelength)
        model = FancyPtycho.from_dataset(dataset, propagation_distance=defocus, obj_padding=5)
        return by_adam(model, dataset)

    def by_phaseless(counts: np.ndarray) -> np.ndarray:
        return pl.reconstruct(counts, pl.Ptychography(None, positions)).field

    return folder, held["intensities"], (by_cdtools, by_phaseless)


def draw(frames: np.ndarray, fields: dict[str, np.ndarray], lit: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    first, *panels = figure.subplots(1, 1 + len(fields))
    first.imshow(frames[0], cmap="gray", vmax=np.quantile(frames[0], 0.995))
    first.set_title(f"One of {len(frames)} frames\n{frames[0].mean():.2g} photons per pixel")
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
    parser.add_argument("--figure", type=Path, help="where to draw the last star's last dose")
    options, parts = chosen_parts(parser, far_field, near_field)
    rows = []
    for part in parts:
        folder, whole, solvers = part(options.data)
        known = np.load(folder / "reference.npz")
        reference = known["object"]
        light = pl.Ptychography(known["probe"], known["positions"], shape=reference.shape).coverage
        lit = light > 0.5 * light.max()
        for dose in options.doses:
            counts, fields = np.random.default_rng(0).binomial(whole, dose), {}
            for name, solve in zip(("cdtools", "phaseless"), solvers, strict=True):
                start = time.process_time()
                field = solve(counts)
                seconds = f"{time.process_time() - start:.1f}"
                field = on_reference(field, reference, lit)
                error = pl.metrics.phase_rmse(field, reference, lit)
                rows.append([part.__name__, dose, name, error, seconds])
                fields[f"{name}\nRMSE {error:.2f} rad"] = field
    print_table(["Star", "Dose", "Program", "RMSE", "CPU seconds"], rows)
    if options.figure:
        draw(counts, fields | {"Reference\nfull dose": reference}, lit, options.figure)


if __name__ == "__main__":
    main()
