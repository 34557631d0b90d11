"""Time, peak memory and error as the image grows, and the gain from a second core."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from common import arguments, print_table, tiled_scan, unit_time
from threadpoolctl import threadpool_limits

import phaseless as pl


def measure(method: str, side: int, threads: int | None) -> tuple[float, float, float]:
    """Seconds, the process's peak gigabytes, and the error."""
    small, scan = tiled_scan(128), tiled_scan(side)
    with threadpool_limits(threads):
        pl.reconstruct(small.intensities, small.optics, method, callback=lambda _: True)
        start = time.perf_counter()
        result = pl.reconstruct(scan.intensities, scan.optics, method)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return seconds, peak, pl.metrics.phase_rmse(result.field, scan.truth)


def row(method: str, side: int, threads: int | None = None) -> list[object]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, peak, error = pool.submit(measure, method, side, threads).result()
    units, each = np.rint(seconds / unit_time()).astype(int), 1e6 * seconds / side**2
    return [method, side, threads or "all", f"{seconds:.1f}", units, f"{each:.1f}", peak, error]


if __name__ == "__main__":
    parser = arguments(__doc__, data=False)
    parser.add_argument("--sides", nargs="+", type=int, default=[256, 512, 2048])
    parser.add_argument("--methods", nargs="+", default=["adaptive", "dlpr"])
    options = parser.parse_args()
    jobs = [
        (method, side, threads)
        for method in options.methods
        for side in options.sides
        for threads in ([1, None] if side == 512 else [None])
    ]
    header = ["Method", "Side", "Threads", "Seconds", "Units", "µs a pixel", "Peak GB", "RMSE"]
    print_table(header, (row(*job) for job in jobs))
