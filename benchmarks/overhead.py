"""Each main run on one core, against the time of its own matrix products and transforms."""

import dis
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Event, get_ident
from types import CodeType

from common import arguments, coded_scan, print_table, tiled_scan
from long_runs import hologram, smear, star
from threadpoolctl import threadpool_limits

import phaseless as pl

INTERVAL = 0.002  # seconds


@cache
def products(code: CodeType) -> set[int]:
    """The offsets of its matrix products."""
    return {one.offset for one in dis.get_instructions(code) if one.argrepr == "@"}


def sampled(thread: int, done: Event) -> Counter[str]:
    """How often the `thread` is found at each kind of work."""
    kinds = Counter[str]()
    while not done.wait(INTERVAL):
        frame = sys._current_frames()[thread]
        if "fft" in Path(frame.f_code.co_filename).parts:
            kinds["transforms"] += 1
        else:
            kinds["products" if frame.f_lasti in products(frame.f_code) else "rest"] += 1
    return kinds


def row(name: str, frames: object, optics: object, method: str = "adaptive") -> list[object]:
    done, start = Event(), time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        sampling = pool.submit(sampled, get_ident(), done)
        try:
            pl.reconstruct(frames, optics, method)
        finally:
            done.set()
    seconds, kinds = time.perf_counter() - start, sampling.result()
    shares = [kinds[kind] / kinds.total() for kind in ("products", "transforms")]
    return [name, f"{seconds:.1f}", *(f"{one:.0%}" for one in shares), f"{1 / sum(shares):.1f}"]


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    small, large = coded_scan(pl.objects.signal(1), photons=1.2), tiled_scan(512)
    runs = [
        ("`adaptive`, 100×100", small.intensities, small.optics),
        ("`dlpr`, 100×100", small.intensities, small.optics, "dlpr"),
        ("`adaptive`, 512×512", large.intensities, large.optics),
        *(next(scans(data)) for scans in (hologram, star, smear)),
    ]
    sys.setswitchinterval(INTERVAL / 20)  # or samples would wait for a call that frees the lock
    with threadpool_limits(1):
        for run in runs[:2]:
            row(*run)  # compiles
        header = ["Run", "Seconds", "Products", "Transforms", "Times those two"]
        print_table(header, (row(*run) for run in runs))
