"""PUMA beside scikit-image and kamui. Needs `pip install kamui PyMaxflow`."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import kamui
import numpy as np
import tifffile
from common import arguments, best_time, print_table, unit_time
from scipy import ndimage
from skimage.restoration import unwrap_phase

import phaseless as pl

Unwrapper = Callable[[np.ndarray], np.ndarray]


def wrap(phase: np.ndarray) -> np.ndarray:
    return np.angle(np.exp(1j * phase))


def wrong_pixels(estimate: np.ndarray, truth: np.ndarray) -> int:
    """The valid pixels that are not the commonest number of turns from the truth."""
    turns = np.rint((estimate - truth)[~np.isnan(truth)] / (2 * np.pi))
    return turns.size - np.unique(turns, return_counts=True)[1].max()


def noisy_hill(side: int) -> np.ndarray:
    """A Gaussian, 40π high at 512 pixels and as steep at any size, with 0.5 rad of noise."""
    rows, columns = np.indices((side, side)) / side - 0.5
    hill = 40 * np.pi * side / 512 * np.exp(-(rows**2 + columns**2) / (2 / 6**2))
    return hill + np.random.default_rng(0).normal(0, 0.5, hill.shape)


def ridges() -> np.ndarray:
    """Rough terrain whose steepest slopes are aliased, and there all but random."""
    rng = np.random.default_rng(0)
    hills = ndimage.gaussian_filter(rng.normal(size=(200, 200)), 14)
    surface = 0.3 * np.arange(200) - 26 * ndimage.gaussian_filter(abs(hills / hills.std()), 1)
    return surface + rng.normal(0, np.where(np.hypot(*np.gradient(surface)) > 2.5, 2, 0.3))


def interferogram(data: Path) -> np.ndarray:
    phase = tifffile.imread(data / "phase" / "insar_unwrapped.tif").astype(float)
    return np.where(phase == 0, np.nan, phase)


def scikit_image(phase: np.ndarray) -> np.ndarray:
    masked = np.ma.array(np.nan_to_num(phase), mask=np.isnan(phase))  # NaN would hang it
    return unwrap_phase(masked, rng=0).filled(np.nan)


def kamui_puma(phase: np.ndarray) -> np.ndarray:
    return kamui.unwrap_dimensional(phase, method="gc")


def rows(name: str, truth: np.ndarray, peers: dict[str, Unwrapper], unit: float) -> Iterator[list]:
    phase = wrap(truth)
    for label, unwrap in ({"phaseless": pl.unwrap, "scikit-image": scikit_image} | peers).items():
        # All run on one thread, so processor time is the time on an idle machine.
        start = time.process_time()
        estimate = unwrap(phase)
        seconds = time.process_time() - start
        yield [name, label, wrong_pixels(estimate, truth), seconds, round(seconds / unit)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--quick", action="store_true", help="a hill of 128×128")
    options = parser.parse_args()
    side = 128 if options.quick else 512
    unit = unit_time()
    print(f"One unit is {1e3 * unit:.1f} ms.")

    cliff = pl.objects.surface("truncated_gaussian")
    previous, current = wrap(cliff + np.random.default_rng(0).normal(0, 0.3, (2, *cliff.shape)))
    start = pl.unwrap(previous)
    cold = best_time(lambda: pl.unwrap(current))
    warm = best_time(lambda: pl.unwrap(current, start=start))
    print(f"100×100 with 0.3 rad of noise: {1e3 * cold:.1f} ms, {1e3 * warm:.1f} ms with a start.")

    puma = {"kamui, PUMA": kamui_puma}
    cases = [
        ("Truncated Gaussian", cliff, {"kamui, default": kamui.unwrap_dimensional} | puma),
        (f"Noisy hill, {side}×{side}", noisy_hill(side), puma),
        ("Ridges", ridges(), {}),
        ("Interferogram", interferogram(options.data), {}),  # kamui takes no mask
    ]
    print_table(
        ["Surface", "Unwrapper", "Wrong pixels", "Seconds", "Units"],
        (row for case in cases for row in rows(*case, unit)),
    )


if __name__ == "__main__":
    main()
