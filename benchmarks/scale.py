"""Time, peak memory and error as the image grows, and the gain from a second core."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from common import arguments, pass_time, print_table, tiled_scan
from threadpoolctl import threadpool_limits

import phaseless as pl


def measure(method: str, side: int, threads: int) -> tuple[float, ...]:
    """Seconds, passes, the process's peak gigabytes, and the error."""
    small, scan = tiled_scan(128), tiled_scan(side)
    with threadpool_limits(threads):
        pl.reconstruct(small.intensities, small.optics, method, callback=lambda _: True)
        start = time.perf_counter()
        result = pl.reconstruct(scan.intensities, scan.optics, method)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    passes = seconds / pass_time(scan.intensities)
    return seconds, passes, peak, pl.metrics.phase_rmse(result.field, scan.truth)


def row(method: str, side: int, threads: int) -> list[object]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, passes, peak, error = pool.submit(measure, method, side, threads).result()
    return [method, side, threads, f"{seconds:.1f}", round(passes), peak, error]


if __name__ == "__main__":
    parser = arguments(__doc__, data=False)
    parser.add_argument("--sides", nargs="+", type=int, default=[256, 512, 2048])
    parser.add_argument("--methods", nargs="+", default=["adaptive", "dlpr"])
    options = parser.parse_args()
    jobs = [
        (method, side, threads)
        for method in options.methods
        for side in options.sides
        for threads in ([1, 2] if side == 512 else [1])
    ]
    header = ["Method", "Side", "Threads", "Seconds", "Passes", "Peak GB", "RMSE"]
    print_table(header, (row(*job) for job in jobs))
