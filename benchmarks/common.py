"""What the benchmarks share: the unit of time, the test data and the tables."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import scipy.io
from scipy import fft, ndimage
from skimage.registration import phase_cross_correlation
from threadpoolctl import threadpool_limits

import phaseless as pl

AUTHORS_DLPR = pl.DLPR(keep_detail=False, noise_where_lit=False, noise_floor=0.05)
"""As the authors' program has it. Ours is as good in the lowest light, and better in more."""
DLPR_CASES = ("truncated_gaussian", "shear_plane", "octants", "mri")
_TIMED_PIXELS = 6_000_000


def arguments(description: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="the folder of test data")
    return parser


def chosen_parts(
    parser: argparse.ArgumentParser, *parts: Callable
) -> tuple[argparse.Namespace, list]:
    """The options, and those of a benchmark's `parts` that `--only` names."""
    names = [part.__name__ for part in parts]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    return options, [part for part in parts if part.__name__ in options.only]


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, in seconds, after one that compiles and warms the caches."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def cpu_time(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of so many runs, in seconds of all the threads."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def pass_time(frames: np.ndarray) -> float:
    """CPU seconds for a transform of all the frames and its inverse: the unit of all timings."""
    images = np.reshape(frames, (-1, *frames.shape[-2:]))
    waves = images[: max(_TIMED_PIXELS // images[0].size, 1)].astype(np.complex64)
    seconds = cpu_time(lambda: [fft.ifft2(fft.fft2(wave)) for wave in waves], repeats=15)
    return seconds * len(images) / len(waves)


def in_parallel(work: Callable[..., object], jobs: Iterable[tuple]) -> list:
    """`work(*job)` for each job, on one process a core."""
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        return list(pool.map(work, *zip(*jobs, strict=True)))


def mri_slices(data: Path) -> np.ndarray:
    """Nine slices of a head's phase, as fields of unit amplitude."""
    return np.exp(1j * np.load(data / "mri" / "head_phase.npy")).astype(np.complex64)


def picture(path: Path) -> np.ndarray:
    """An 8-bit picture in [0, 1], with any colour axis first."""
    values = iio.imread(path) / 255
    return np.moveaxis(values, -1, 0) if values.ndim == 3 else values


def ternary_scan(image: np.ndarray, seed: int = 0, snr: float = 20) -> pl.Scan:
    """The DOLPHIn poster's coded diffraction: two masks of +1, −1 and 0."""
    masks = np.random.default_rng(seed).choice([1, -1, 0, 0], (2, *image.shape[-2:]))
    optics = pl.CodedDiffraction(masks, centered=False)
    noise = pl.noise_for(image, optics, snr=snr)
    return pl.Scan(pl.simulate(image, optics, noise, seed), optics, noise=noise, truth=image)


def dlpr_case(data: Path, name: str) -> pl.Scan:
    """One of the scans that the DLPR authors' program drew."""
    arrays = scipy.io.loadmat(data / "dlpr-cases" / f"{name}.mat")
    intensities, masks = (np.moveaxis(arrays[key], -1, 0) for key in ("intensities", "masks"))
    return pl.Scan(intensities, pl.CodedDiffraction(masks), truth=arrays["truth"])


def coded_scan(
    field: np.ndarray, seed: int = 0, *, photons: float | None = None, snr: float | None = None
) -> pl.Scan:
    """Twelve frames of `field` behind the DLPR paper's masks."""
    optics = pl.CodedDiffraction(pl.random_masks(12, field.shape, seed), centered=False)
    noise = pl.noise_for(field, optics, photons=photons, snr=snr)
    return pl.Scan(pl.simulate(field, optics, noise, seed), optics, noise=noise, truth=field)


def tiled_scan(side: int) -> pl.Scan:
    """Copies of one object at 1.2 photons, so that errors at different sizes compare."""
    field = np.tile(pl.objects.signal(1, (128, 128)), (side // 128, side // 128))
    optics = pl.CodedDiffraction(pl.random_masks(12, field.shape), centered=False)
    # A frame at a time, so that simulating does not set the peak of memory.
    frames = [
        pl.simulate(field, optics.select(slice(n, n + 1)), pl.Poisson(10), n) for n in range(12)
    ]
    return pl.Scan(np.concatenate(frames), optics, truth=field)


def error(scan: pl.Scan, method: object, **options: object) -> float:
    """The phase RMSE of a method that is told the scan's noise, if the scan knows it."""
    result = pl.reconstruct(scan.intensities, scan.optics, method, noise=scan.noise, **options)
    return pl.metrics.phase_rmse(result.field, scan.truth)


def on_reference(field: np.ndarray, reference: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """The field's phase, less the shift and the tilt by which it differs from the reference's."""
    sides = np.subtract(reference.shape, field.shape).clip(min=0)
    field = np.pad(field, [(0, n) for n in sides], "edge")[: len(lit), : lit.shape[1]]

    def curvature(image: np.ndarray) -> np.ndarray:
        steps = (np.angle(image * np.roll(image, 1, axis).conj()) for axis in (0, 1))
        return lit * sum(ndimage.gaussian_filter1d(s, 1, a, order=1) for a, s in enumerate(steps))

    shift = phase_cross_correlation(
        curvature(reference), curvature(field), upsample_factor=20, normalization=None
    )[0]
    ratio = ndimage.shift(field, shift, mode="nearest") * reference.conj()
    places = np.dstack([*np.indices(lit.shape), np.ones(lit.shape)])
    for _ in range(3):
        phase = np.angle(ratio * ratio[lit].sum().conj())
        plane = places @ np.linalg.lstsq(places[lit], phase[lit], rcond=None)[0]
        ratio = np.exp(1j * (phase - plane))
    return ratio * reference


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
