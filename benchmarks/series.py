"""What a series gains, and large views in tiles beside a whole solve. Run it on one core."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from math import inf

import numpy as np
from common import arguments, chosen_parts, pass_time, print_table
from scipy import ndimage
from skimage import data

import phaseless as pl
from phaseless.pipeline.tiling import view

WAVELENGTH, PIXEL, BORDER = 530e-9, 1.5e-6, 64


def cells(side: int, seed: int, area: int = 3000) -> np.ndarray:
    """One to each `area` of pixels."""
    rng, depth = np.random.default_rng(seed), np.zeros((side, side), np.float32)
    squares = np.sum(np.square(np.mgrid[-14:15, -14:15]), axis=0)
    for top, left in rng.integers(0, side - 29, (side**2 // area, 2)):
        depth[top : top + 29, left : left + 29] += (1 - squares / rng.uniform(5, 14) ** 2).clip(0)
    return np.exp((0.8j - 0.05) * depth)


def tissue(side: int, seed: int) -> np.ndarray:
    noise = np.random.default_rng(seed).standard_normal((3, side, side), np.float32)
    hills = (ndimage.gaussian_filter(*pair) for pair in zip(noise, (2, 6, 25), strict=True))
    depth = sum(share * one / one.std() for share, one in zip((0.1, 0.25, 0.3), hills, strict=True))
    return np.exp((0.8j - 0.05) * depth)


def bricks(side: int, seed: int) -> np.ndarray:
    top, left = np.random.default_rng(seed).integers(0, 512 - side, 2)
    return np.exp(4j * (data.brick()[top : top + side, left : left + side] / 255))


def holograms(kind, side: int, planes: tuple[float, ...], seed: int = 0) -> tuple:
    """Of an object that goes on past the frame. The `planes` are in pixels."""
    optics = pl.NearField(np.multiply(planes, PIXEL), wavelength=WAVELENGTH, pixel_size=PIXEL)
    truth, inner = kind(side + 2 * BORDER, seed), (np.s_[BORDER:-BORDER],) * 2
    frames = pl.simulate(truth, optics, pl.Poisson(1e-3), seed=seed)[:, *inner]
    return np.rint(1e3 * frames).astype(np.uint16), optics, truth[inner]


def under_leds(side: int) -> tuple:
    """Of 49 LEDs, whose distance of 80 mm is not stated."""
    lengths = {"wavelength": WAVELENGTH, "pixel_size": PIXEL, "numerical_aperture": 0.1}
    directions, wide = 0.058 * (np.argwhere(np.ones((7, 7))) - 3), side + 32
    optics = pl.FourierPtychography(directions, **lengths, upsampling=3)
    true = replace(optics, shape=(wide, wide), curvature=12.5)
    truth, frames = tissue(3 * wide, 0), np.empty((49, side, side), np.uint16)
    for n in range(49):
        light = pl.simulate(truth, true.select(slice(n, n + 1)), pl.Poisson(3e-4), seed=n)
        frames[n] = np.rint(light[0, 16:-16, 16:-16] / 3e-4)
    return frames, optics, truth[48:-48, 48:-48]


def timed(work, *arguments, **keywords) -> tuple:
    start = time.process_time()
    return work(*arguments, **keywords), time.process_time() - start


def low_light() -> None:
    """The last four of twelve objects, behind twelve masks at two photons a pixel."""
    optics, rows = pl.CodedDiffraction(pl.random_masks(12, (100, 100)), centered=False), []
    for name, kind in [
        ("cells", lambda *one: cells(*one, 1000) ** 2),
        ("bricks", bricks),
        ("tissue", tissue),
    ]:
        truths = [kind(100, seed) for seed in range(12)]
        frames = [pl.simulate(one, optics, pl.Poisson(6), seed=n) for n, one in enumerate(truths)]
        series = list(pl.reconstruct_series(frames, optics))[8:]
        errors = [
            np.mean(
                [
                    pl.metrics.phase_rmse(one.field, x)
                    for one, x in zip(some, truths[8:], strict=True)
                ]
            )
            for some in ([pl.reconstruct(one, optics) for one in frames[8:]], series)
        ]
        rows.append([name, *errors, f"{1 - errors[1] / errors[0]:.1%}"])
    print_table(["Objects", "Error alone", "In a series", "Gain"], rows)


def later_items() -> None:
    """The third of three 1000×1000 holograms."""
    frames, (optics, *_), truths = zip(
        *(holograms(cells, 1000, (200,), n) for n in range(3)), strict=True
    )
    one_pass, rows = pass_time(frames[0]), []
    for method, material in [("paganin", 16), ("adaptive", None)]:
        series = pl.reconstruct_series(frames, optics, method, material=material)
        *_, (last, seconds) = (timed(next, series) for _ in frames)
        rows.append(
            [method, round(seconds / one_pass), pl.metrics.phase_rmse(last.field, truths[2])]
        )
    print_table(["Method", "Passes", "Error"], rows)


def _solved(frames: np.ndarray, optics, is_whole: bool) -> tuple:
    if is_whole:
        view._MOST_BYTES = inf
    result, seconds = timed(pl.reconstruct, frames, optics)
    return result, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _row(name: str, scan: tuple, *, is_whole: bool = False) -> list:
    """In a process of its own, so that the peak is that run's."""
    frames, optics, truth = scan
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        result, seconds, peak = pool.submit(_solved, frames, optics, is_whole).result()
    error, each = pl.metrics.phase_rmse(result.field, truth), round(seconds / pass_time(frames))
    return [name, result.trusted, error, result.phase_error, each, f"{peak:.1f}"]


HEADER = ["View", "Trusted", "Error", "Expected", "Passes", "Peak GB"]


def tiles() -> None:
    scan = holograms(tissue, 1900, (80, 200))
    print_table(HEADER, [_row("1900², whole", scan, is_whole=True), _row("1900², in tiles", scan)])


def large_hologram() -> None:
    print_table(HEADER, [_row("4096², two planes", holograms(tissue, 4096, (80, 200)))])


def large_leds() -> None:
    print_table(HEADER, [_row("1024², 49 LEDs", under_leds(1024))])


if __name__ == "__main__":
    parts = low_light, later_items, tiles, large_hologram, large_leds
    for part in chosen_parts(arguments(__doc__, data=False), *parts)[1]:
        part()
