"""A series from its files: peak memory, the cost of an item, and the gain from a second worker.

Run it with OMP_NUM_THREADS=1.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import h5py
import numpy as np
from common import arguments, chosen_parts, pass_time, print_table
from scipy import ndimage

import phaseless as pl
from phaseless.pipeline.series import Series
from phaseless.series.files import reconstruct_files

RATIO = 100
LENGTHS = {"distances": [0.05], "wavelength": 6e-11, "pixel_size": 1e-6}
GEOMETRY = pl.io.Geometry(**LENGTHS)


def write_scan(path: Path, count: int, side: int) -> None:
    """As NXtomo: 20 flats of a beam that sways, and holograms of grains that move."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices((side, side)) / side - 0.5
    grains = ndimage.gaussian_filter(rng.normal(size=rows.shape), 6) > 0.04
    phase = -ndimage.gaussian_filter(3.0 * (grains & (np.hypot(rows, columns) < 0.4)), 2)
    optics = pl.NearField(**LENGTHS)
    hologram = pl.simulate(np.exp(phase * (1 / RATIO + 1j)), optics)[0]
    with h5py.File(path, "w") as file:
        detector = file.create_group("entry/instrument/detector")
        detector["image_key"] = np.repeat([1, 0], [20, count])
        frames = detector.create_dataset("data", (20 + count, side, side), np.uint16)
        for number in range(20 + count):
            down, across = 0.02 * rng.normal(size=2)
            beam = 5e3 * np.exp(-((rows - down) ** 2) - (columns - across) ** 2)
            frames[number] = rng.poisson(
                beam * (np.roll(hologram, number, 0) if number >= 20 else 1)
            )


def seconds(scan: Path, suffix: str, flat: str | None) -> float:
    start = time.process_time()
    output = scan.with_name(f"stack{suffix}")
    reconstruct_files(
        scan, output, "paganin", material=RATIO, geometry=GEOMETRY, flat=flat, force=True
    )
    return time.process_time() - start


def peak_megabytes(scan: Path, suffix: str, flat: str | None) -> float:
    seconds(scan, suffix, flat)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def memory(folder: Path, _: object) -> None:
    """Of a new process, for items of 256×256."""
    for count in (100, 1000):
        write_scan(folder / f"{count}.nx", count, 256)

    def row(suffix: str, flat: str | None) -> list[object]:
        peaks = []
        for count in (100, 1000):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                peaks.append(
                    pool.submit(peak_megabytes, folder / f"{count}.nx", suffix, flat).result()
                )
        return [suffix, flat or "fitted", *map(round, peaks), peaks[1] / peaks[0]]

    cases = [(".h5", None), (".tif", "median"), (".zarr", "mean")]
    header = ["Output", "Flat", "MB for 100", "MB for 1,000", "Ratio"]
    print_table(header, (row(*case) for case in cases))


def passes(folder: Path, _: object) -> None:
    """CPU time for each further projection of 1000×1000. A pass is a transform and back."""
    counts, frame = (5, 25), np.ones((1000, 1000), np.complex64)
    for count in counts:
        write_scan(folder / f"{count}.nx", count, 1000)
    one_pass, solve = pass_time(frame), Series.reconstruct

    def times(count: int, suffix: str, flat: str | None) -> np.ndarray:
        """In all, and without solving."""
        solving = []

        def timed(*arguments: object, **own: object) -> pl.Result:
            start, result = time.process_time(), solve(*arguments, **own)
            solving.append(time.process_time() - start)
            return result

        with mock.patch.object(Series, "reconstruct", timed):
            total = seconds(folder / f"{count}.nx", suffix, flat)
        return np.array([total, total - sum(solving)])

    def row(suffix: str, flat: str | None) -> list[object]:
        times(counts[0], suffix, flat)
        few, many = (times(count, suffix, flat) for count in counts)
        each = (many - few) / (counts[1] - counts[0]) / one_pass
        return [suffix, flat or "fitted", *(f"{one:.1f}" for one in each)]

    cases = [(".h5", None), (".h5", "mean"), (".tif", "mean"), (".zarr", "mean")]
    header = ["Output", "Flat", f"Passes of {1e3 * one_pass:.0f} ms", "Of those, not solving"]
    print_table(header, (row(*case) for case in cases))


def workers(folder: Path, options: argparse.Namespace) -> None:
    """Holograms of cells, from the call to the finished stack, with the start of the cluster."""
    rng, shape = np.random.default_rng(0), (options.side + options.items, options.side)
    cells = ndimage.gaussian_filter(rng.normal(size=shape), 5) > 0.05
    lengths = {"distances": [200e-6], "wavelength": 532e-9, "pixel_size": 1.5e-6}
    field = np.exp(1.2j * ndimage.gaussian_filter(1.0 * cells, 1.5))
    (hologram,) = pl.simulate(field, pl.NearField(**lengths))
    frames = [rng.poisson(500 * hologram[top : top + options.side]) for top in range(options.items)]

    def timed(count: int, workers: int) -> tuple[float, int]:
        np.save(film := folder / "film.npy", np.array(frames[:count], np.uint16))
        keywords = {"geometry": pl.io.Geometry(**lengths), "workers": workers, "force": True}
        start = time.perf_counter()
        items = reconstruct_files(film, folder / "film.h5", options.method, **keywords)
        return time.perf_counter() - start, sum(item.trusted for item in items)

    timed(2, 1)  # compiles
    (one, trusted), (two, also_trusted) = (timed(options.items, count) for count in (1, 2))
    header = ["Items", "Side", "Trusted", "Seconds for one", "For two", "Gain"]
    counts = f"{trusted} and {also_trusted}"
    print_table(
        header, [[options.items, options.side, counts, f"{one:.1f}", f"{two:.1f}", one / two]]
    )


if __name__ == "__main__":
    parser = arguments(__doc__, data=False)
    parser.add_argument("--method", default="adaptive", help="for the workers")
    parser.add_argument("--items", type=int, default=400, help="for the workers")
    parser.add_argument("--side", type=int, default=192, help="for the workers")
    options, parts = chosen_parts(parser, memory, passes, workers)
    for part in parts:
        with TemporaryDirectory() as folder:
            part(Path(folder), options)
