"""PUMA beside scikit-image and kamui. The flag --kamui needs `pip install kamui PyMaxflow`."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from common import arguments, best_time, print_table
from scipy import ndimage
from skimage.restoration import unwrap_phase

import phaseless as pl

Unwrapper = Callable[[np.ndarray], np.ndarray]


def wrap(phase: np.ndarray) -> np.ndarray:
    return np.angle(np.exp(1j * phase))


def wrong_pixels(estimate: np.ndarray, truth: np.ndarray) -> int:
    """The valid pixels that are not their region's commonest number of turns from the truth."""
    turns = np.rint((estimate - truth) / (2 * np.pi))
    regions, count = ndimage.label(~np.isnan(truth))
    tallies = (np.unique(turns[regions == n + 1], return_counts=True)[1] for n in range(count))
    return int(sum(tally.sum() - tally.max() for tally in tallies))


def noisy_hill(side: int) -> np.ndarray:
    """A Gaussian, 40π high at 512 pixels and as steep at any size, with 0.5 rad of noise."""
    rows, columns = np.indices((side, side)) / side - 0.5
    hill = 40 * np.pi * side / 512 * np.exp(-(rows**2 + columns**2) / (2 / 6**2))
    return hill + np.random.default_rng(0).normal(0, 0.5, hill.shape)


def terrain(seed: int, shape: tuple[int, int] = (160, 200)) -> np.ndarray:
    """Rough ridges as a radar sees them, with aliased flanks, speckle, and NaN for no data.

    The unwrapper's constants were chosen on seeds 100 to 159.
    """
    rng = np.random.default_rng(seed)

    def relief(width: float) -> np.ndarray:
        values = ndimage.gaussian_filter(rng.normal(size=shape), width)
        return values / values.std()

    rows, columns = np.indices(shape)
    width = rng.uniform(10, 22)
    heights = -ndimage.gaussian_filter(abs(relief(width)), 1) + 0.25 * relief(width / 3)
    # Peaks lean towards the radar, which shortens the near flanks, some into cliffs.
    ranges = np.maximum.accumulate(columns - rng.uniform(0, 0.45) * width * heights, axis=1)
    heights = np.array([np.interp(*line) for line in zip(columns, ranges, heights, strict=True)])
    phase = rng.uniform(0.6, 1.3) * heights / np.median(np.hypot(*np.gradient(heights)))
    phase += rng.uniform(-0.3, 0.3) * rows + rng.uniform(-1, 1) * columns
    phase += rng.uniform(0.1, 0.5) * relief(1)

    is_aliased = np.hypot(*np.gradient(phase)) > np.pi
    speckle = rng.uniform(0.05, 0.35) + rng.uniform(0, 1) * is_aliased
    speckle += 2 * (relief(6) > rng.uniform(1.5, 3))
    phase += np.angle(1 + speckle * (rng.normal(size=shape) + 1j * rng.normal(size=shape)))
    is_lake = relief(rng.uniform(3, 10)) > rng.uniform(1, 1.8)
    return np.where(is_lake | (rng.random(shape) < rng.uniform(0, 0.03)), np.nan, phase)


def interferogram(data: Path) -> np.ndarray:
    phase = tifffile.imread(data / "phase" / "insar_unwrapped.tif").astype(float)
    return np.where(phase == 0, np.nan, phase)


def scikit_image(phase: np.ndarray) -> np.ndarray:
    masked = np.ma.array(np.nan_to_num(phase), mask=np.isnan(phase))  # NaN would hang it
    return unwrap_phase(masked, rng=0).filled(np.nan)


def kamui_default(phase: np.ndarray, **options: str) -> np.ndarray:
    import kamui

    return kamui.unwrap_dimensional(phase, **options)


UNWRAPPERS = {"phaseless": pl.unwrap, "scikit-image": scikit_image}


def rows(name: str, truth: np.ndarray, peers: dict[str, Unwrapper]) -> Iterator[list]:
    phase = wrap(truth)
    for label, unwrap in (UNWRAPPERS | peers).items():
        # All run on one thread, so processor time is the time on an idle machine.
        start = time.process_time()
        estimate = unwrap(phase)
        seconds = time.process_time() - start
        yield [name, label, wrong_pixels(estimate, truth), seconds]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--quick", action="store_true", help="a hill of 128×128, two terrains")
    parser.add_argument("--kamui", action="store_true", help="run kamui too")
    options = parser.parse_args()
    side = 128 if options.quick else 512

    cliff = pl.objects.surface("truncated_gaussian")
    previous, current = wrap(cliff + np.random.default_rng(0).normal(0, 0.3, (2, *cliff.shape)))
    start = pl.unwrap(previous)
    cold = best_time(lambda: pl.unwrap(current))
    warm = best_time(lambda: pl.unwrap(current, start=start))
    print(f"100×100 with 0.3 rad of noise: {1e3 * cold:.1f} ms, {1e3 * warm:.1f} ms with a start.")

    puma = {"kamui, PUMA": partial(kamui_default, method="gc")} if options.kamui else {}
    default = {"kamui, default": kamui_default} if options.kamui else {}
    cases = [
        ("Truncated Gaussian", cliff, default | puma),
        ("Shear plane", pl.objects.surface("shear_plane"), {}),
        ("Octants", pl.objects.surface("octants"), {}),
        (f"Noisy hill, {side}×{side}", noisy_hill(side), puma),
        ("Interferogram", interferogram(options.data), {}),  # kamui takes no mask
    ]
    print_table(
        ["Surface", "Unwrapper", "Wrong pixels", "Seconds"],
        (row for case in cases for row in rows(*case)),
    )
    terrains = [terrain(seed) for seed in range(2 if options.quick else 20)]
    print_table(
        ["Wrong pixels on terrain", *map(str, range(len(terrains)))],
        (
            [label, *(wrong_pixels(unwrap(wrap(truth)), truth) for truth in terrains)]
            for label, unwrap in UNWRAPPERS.items()
        ),
    )


if __name__ == "__main__":
    main()
