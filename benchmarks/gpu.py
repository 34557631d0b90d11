"""Check the tensor path against NumPy's, and time it. It uses a GPU if there is one."""

from functools import partial

import numpy as np
import torch
from common import DLPR_CASES, arguments, best_time, dlpr_case, print_table, tiled_scan

import phaseless as pl

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def errors(scan: pl.Scan, method: str, seeds: int) -> list[float]:
    """Both paths' errors and their ratio, the ratio of their means, and NumPy's own spread."""

    def error(frames: object, seed: int) -> float:
        field = pl.reconstruct(frames, scan.optics, method, seed=seed).field
        return pl.metrics.phase_rmse(field, scan.truth)

    kinds = (scan.intensities, torch.as_tensor(scan.intensities.astype("float32"), device=DEVICE))
    plain, tensor = np.array([[error(frames, seed) for seed in range(seeds)] for frames in kinds])
    means = tensor.mean() / plain.mean()
    return [plain[0], tensor[0], tensor[0] / plain[0], means, plain.max() / plain.min()]


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU: CPU tensors, no timing.")
    rows = (
        [name, method, *errors(dlpr_case(options.data, name), method, options.seeds)]
        for method in ("adaptive", "dlpr")
        for name in DLPR_CASES
    )
    header = ["NumPy", "Tensors", "Ratio", "Ratio of means", "NumPy's worst seed / best"]
    print_table(["Scan", "Method", *header], rows)
    if DEVICE == "cuda":
        scan = tiled_scan(1024)
        work = partial(pl.reconstruct, scan.intensities, scan.optics, device=DEVICE)
        print(f"\nadaptive, 1024×1024, 12 frames: {best_time(work):.2f} s")
