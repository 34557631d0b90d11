"""Compare the tensor path with NumPy's, and time it on any GPU."""

import time
from collections.abc import Iterator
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
from long_runs import hologram, smear, star
from threadpoolctl import threadpool_limits

import phaseless as pl

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CORES = 2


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


def timed(name: str, frames: np.ndarray, optics: object, method: str = "adaptive") -> list[object]:
    """The GPU's first run is left out, since it loads kernels and plans transforms."""
    run = partial(pl.reconstruct, frames, optics, method)
    torch.cuda.reset_peak_memory_stats()
    on_gpu = best_time(partial(run, device=DEVICE), repeats=1)
    with threadpool_limits(CORES):
        start = time.perf_counter()
        run()
        on_cpu = time.perf_counter() - start
    figures = on_cpu, on_gpu, on_cpu / on_gpu, torch.cuda.max_memory_allocated() / 1e9
    return [name, method, *(f"{one:.1f}" for one in figures)]


def cases(data: Path) -> Iterator[tuple]:
    for side, methods in ((128, "adaptive dlpr"), (1024, "adaptive dlpr"), (2048, "adaptive")):
        scan = tiled_scan(side)
        for method in methods.split():
            yield f"Masks, {side}×{side}, 12 frames", scan.intensities, scan.optics, method
    for measured in (hologram, star, smear):
        yield from measured(data)


def times(data: Path, _: int) -> None:
    if DEVICE == "cuda":
        rows = (timed(*case) for case in cases(data))
        print_table(["Data", "Method", f"{CORES} cores, s", "GPU, s", "Ratio", "GPU, GB"], rows)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    options, parts = chosen_parts(parser, accuracy, times)
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU: CPU tensors, no timing.")
    for part in parts:
        part(options.data, options.seeds)
