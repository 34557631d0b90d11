"""Count what the tensor path asks of the host, compare it with NumPy's, and time it on any GPU."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import (
    DLPR_CASES,
    arguments,
    best_time,
    chosen_parts,
    coded_scan,
    dlpr_case,
    print_table,
    tiled_scan,
)
from threadpoolctl import threadpool_limits

import phaseless as pl

sys.path.append(str(Path(__file__).parents[1] / "tests" / "gpu"))
from strict_tensors import StrictTensors

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def on_device(frames: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(frames.astype("float32"), device=DEVICE)


def raster(side: int, *, is_blind: bool = False) -> pl.Scan:
    """`side`×`side` positions of a 16×16 probe on a 48×48 object."""
    radii = np.hypot(*(np.indices((16, 16)) - 8))
    positions = 32 / (side - 1) * np.argwhere(np.ones((side, side)))
    optics = pl.Ptychography(np.exp(0.1j * radii**2 - (radii / 5) ** 4), positions, centered=False)
    truth = np.exp(0.3j * pl.objects.surface("mountain", (48, 48)))
    truth *= np.exp(0.2j * np.random.default_rng(0).standard_normal(truth.shape))
    frames = pl.simulate(truth, optics, pl.Poisson(0.01))
    return pl.Scan(frames, pl.Ptychography(None, positions) if is_blind else optics)


@threadpool_limits.wrap(limits=1)  # only one thread is watched
def counts(*_: object) -> None:
    def row(scan: pl.Scan, method: object) -> list[object]:
        rules = StrictTensors()
        run = partial(pl.reconstruct, on_device(scan.intensities), scan.optics, method)
        steps = [(one.waits, one.uploads, one.calls) for one in rules.by_iteration(run)]
        typical = (int(count) for count in np.median(steps, axis=0))
        return [*typical, max(steps)[0], rules.counts.waits, rules.counts.calls]

    coded = coded_scan(np.exp(0.5j * pl.objects.surface("mountain")), photons=20)
    runs = {
        "`adaptive`, 100×100, 12 masks": (coded, "adaptive"),
        "`adaptive`, 64 positions": (raster(8), "adaptive"),
        "`adaptive`, 625 positions": (raster(25), "adaptive"),
        "`adaptive`, 64 positions, no probe": (raster(8, is_blind=True), "adaptive"),
        "`dlpr`, 100×100, 12 masks": (coded, pl.DLPR(iterations=4)),
    }
    header = ["Run", "Waits", "Uploads", "Calls", "Most waits", "Waits in all", "Calls in all"]
    print_table(header, ([name, *row(*run)] for name, run in runs.items()))


def errors(scan: pl.Scan, method: str, seeds: int) -> list[float]:
    """Both paths' errors and their ratio, the ratio of their means, and NumPy's own spread."""

    def error(frames: object, seed: int) -> float:
        field = pl.reconstruct(frames, scan.optics, method, seed=seed).field
        return pl.metrics.phase_rmse(field, scan.truth)

    kinds = (scan.intensities, on_device(scan.intensities))
    plain, tensor = np.array([[error(frames, seed) for seed in range(seeds)] for frames in kinds])
    means = tensor.mean() / plain.mean()
    return [plain[0], tensor[0], tensor[0] / plain[0], means, plain.max() / plain.min()]


def accuracy(data: Path, seeds: int) -> None:
    rows = (
        [name, method, *errors(dlpr_case(data, name), method, seeds)]
        for method in ("adaptive", "dlpr")
        for name in DLPR_CASES
    )
    header = ["NumPy", "Tensors", "Ratio", "Ratio of means", "NumPy's worst seed / best"]
    print_table(["Scan", "Method", *header], rows)


def times(data: Path, _: int) -> None:
    if DEVICE != "cuda":
        return
    star = np.load(data / "measured" / "xray-far-field" / "scan.npz")
    scans = {
        "1024×1024, 12 frames": tiled_scan(1024),
        "Far-field star, no probe": pl.Scan(
            star["intensities"], pl.Ptychography(None, star["positions"])
        ),
    }
    rows = (
        [name, best_time(partial(pl.reconstruct, scan.intensities, scan.optics, device=DEVICE))]
        for name, scan in scans.items()
    )
    print_table(["`adaptive`", "Seconds"], rows)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    options, parts = chosen_parts(parser, counts, accuracy, times)
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU: CPU tensors, no timing.")
    for part in parts:
        part(options.data, options.seeds)
