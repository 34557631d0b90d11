"""Compare the tensor path with NumPy's, and time it on any GPU."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import (
    DLPR_CASES,
    arguments,
    best_time,
    chosen_parts,
    dlpr_case,
    print_table,
    tiled_scan,
)

import phaseless as pl

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def on_device(frames: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(frames.astype("float32"), device=DEVICE)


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
    options, parts = chosen_parts(parser, accuracy, times)
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU: CPU tensors, no timing.")
    for part in parts:
        part(options.data, options.seeds)
