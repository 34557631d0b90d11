"""Check the tensor path against NumPy's, and time it. It uses a GPU if there is one."""

from functools import partial

import torch
from common import DLPR_CASES, arguments, best_time, dlpr_case, print_table, tiled_scan

import phaseless as pl

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def errors(scan: pl.Scan, method: str) -> list[float]:
    kinds = (scan.intensities, torch.as_tensor(scan.intensities.astype("float32"), device=DEVICE))
    fields = (pl.reconstruct(frames, scan.optics, method).field for frames in kinds)
    plain, tensor = (pl.metrics.phase_rmse(field, scan.truth) for field in fields)
    return [plain, tensor, tensor / plain]


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU: CPU tensors, no timing.")
    rows = (
        [name, method, *errors(dlpr_case(data, name), method)]
        for method in ("adaptive", "dlpr")
        for name in DLPR_CASES
    )
    print_table(["Scan", "Method", "NumPy", "Tensors", "Ratio"], rows)
    if DEVICE == "cuda":
        scan = tiled_scan(1024)
        work = partial(pl.reconstruct, scan.intensities, scan.optics, device=DEVICE)
        print(f"\nadaptive, 1024×1024, 12 frames: {best_time(work):.2f} s")
