"""Stacks through focus beside waveorder, and differential phase contrast beside the linear filter.

The frames are Abbe's sum over the source, and owe nothing to phaseless. Each rival gets the weight
that suits the truth best. The part `stacks` needs `pip install waveorder`.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from common import arguments, chosen_parts, cpu_time, in_parallel, pass_time, print_table
from scipy import fft, ndimage
from skimage import color, data, transform

import phaseless as pl

SIZE, PICTURES = 96, ("brick", "camera", "cell", "coins", "gravel", "immunohistochemistry", "moon")
WEIGHTS = np.geomspace(1e-6, 1, 19)
HALVES = ("top", "bottom", "left", "right")
_VIEW = np.s_[..., SIZE // 2 : 3 * SIZE // 2, SIZE // 2 : 3 * SIZE // 2]


def specimen(rng: np.random.Generator, size: int) -> np.ndarray:
    """Cells or a photograph, 0.6 to 2 radians deep. Some absorb."""
    if rng.random() < 0.5:
        depth, places = np.zeros((size, size)), np.indices((size, size))
        for centre in rng.uniform(0, size, (size**2 // 1500, 2, 1, 1)):
            depth += (1 - np.sum((places - centre) ** 2, 0) / rng.uniform(6, 18) ** 2).clip(
                0
            ) ** 0.7
        depth *= 1 + 0.8 * ndimage.gaussian_filter(rng.normal(size=depth.shape), 2)
    else:
        picture = getattr(data, rng.choice(PICTURES))()
        picture = color.rgb2gray(picture) if picture.ndim == 3 else picture
        top, left = (rng.integers(n // 4, n // 2) for n in picture.shape)
        depth = transform.resize(picture[top : top + 120, left : left + 120], (size, size))
    depth = ndimage.gaussian_filter(depth, 1.2)
    return np.exp((1j * rng.uniform(0.6, 2) - rng.choice([0, 0, 0.1, 0.5])) * depth / np.ptp(depth))


def pupil(optics: pl.Microscope, size: int, distance: float = 0.0) -> np.ndarray:
    sine = abs(directions(optics, size))
    lag = (np.sqrt((1 - sine**2).clip(min=0)) - 1) * distance / optics.wavelength
    return ((sine <= optics.numerical_aperture) * np.exp(2j * np.pi * lag)).astype(np.complex64)


def directions(optics: pl.Microscope, size: int) -> np.ndarray:
    """Of each frequency: the sine down, plus i times the sine across."""
    sines = fft.fftfreq(size, optics.pixel_size) * optics.wavelength
    return sines[:, None] + 1j * sines


def abbe(field: np.ndarray, lens: np.ndarray, source: np.ndarray) -> np.ndarray:
    spectrum = fft.fft2(field.astype(np.complex64))
    waves = (fft.ifft2(np.roll(spectrum, one, (0, 1)) * lens) for one in np.argwhere(source))
    return sum(abs(wave) ** 2 for wave in waves) / source.sum()


def half_discs(optics: pl.Microscope, size: int) -> list[np.ndarray]:
    sines = directions(optics, size)
    sides = (sines.real < 0, sines.real > 0, sines.imag < 0, sines.imag > 0)
    return [(abs(sines) <= optics.numerical_aperture) & side for side in sides]


def drawn(seed: int, *, is_stack: bool) -> tuple[np.ndarray, pl.Microscope, np.ndarray]:
    """The frames, the optics, and the object as far as the objective passes it."""
    rng = np.random.default_rng(seed)
    wavelength, aperture = rng.uniform(470e-9, 630e-9), rng.uniform(0.25, 0.75)
    lens = {"wavelength": wavelength, "numerical_aperture": aperture}
    lens["pixel_size"] = wavelength / aperture / rng.uniform(4, 5)
    field = specimen(rng, 2 * SIZE)
    if is_stack:
        planes = [[-2, 0, 2], [-4, -1, 0, 1, 4], [-6, -3, -1, 0, 1, 3, 6]][rng.integers(3)]
        distances = wavelength / aperture**2 * np.array(planes)
        optics = pl.Microscope(
            distances, **lens, condenser_aperture=aperture * rng.uniform(0.2, 0.7)
        )
        source = abs(directions(optics, 2 * SIZE)) <= optics.condenser_aperture
        source[1::2] = source[:, 1::2] = False  # a quarter of its points are enough
        frames = [abbe(field, pupil(optics, 2 * SIZE, one), source) for one in distances]
    else:
        optics = pl.Microscope(0, **lens, sources=HALVES)
        frames = [abbe(field, pupil(optics, 2 * SIZE), one) for one in half_discs(optics, 2 * SIZE)]
    counts = rng.poisson(np.array(frames)[_VIEW] * 10 ** rng.uniform(3, 4.3))
    return counts, optics, fft.ifft2(fft.fft2(field) * pupil(optics, 2 * SIZE))[_VIEW]


def detail_error(phase: np.ndarray, truth: np.ndarray) -> float:
    """Without what survives a blur of 8 pixels."""
    ratio = np.exp(1j * phase) * truth.conj()
    error = np.angle(ratio * ratio.sum().conj())
    return float(np.std(error - ndimage.gaussian_filter(error, 8)))


def by_waveorder(frames: np.ndarray, optics: pl.Microscope) -> Iterator[np.ndarray]:
    """At each weight, and with either sign."""
    import torch
    from waveorder.models import isotropic_thin_3d as model

    lengths = (1e6 * optics.pixel_size, list(1e6 * optics.distances), 1e6 * optics.wavelength)
    apertures = optics.condenser_aperture, optics.numerical_aperture
    transfer = model.calculate_transfer_function(frames.shape[1:], *lengths, 1.0, *apertures)
    system, stack = model.calculate_singular_system(*transfer), torch.tensor(frames).float()
    for weight in WEIGHTS:
        _, phase = model.apply_inverse_transfer_function(
            stack, system, regularization_strength=weight
        )
        yield from (sign * phase.numpy() for sign in (1, -1))


def by_tikhonov(frames: np.ndarray, optics: pl.Microscope) -> Iterator[np.ndarray]:
    """For absorption and phase together (Tian and Waller 2015), at each weight."""
    lens, responses = pupil(optics, SIZE), []
    for source in half_discs(optics, SIZE):
        overlap = fft.ifft2(fft.fft2(source).conj() * fft.fft2(lens)).real / source.sum()
        opposite = np.roll(overlap[::-1, ::-1], 1, (0, 1))
        responses.append([overlap + opposite, 1j * (overlap - opposite)])
    matrix = np.transpose(responses, (2, 3, 0, 1))
    adjoint = matrix.conj().swapaxes(2, 3)
    contrast = np.moveaxis(fft.fft2(frames / frames.mean((1, 2), keepdims=True) - 1), 0, 2)
    for weight in WEIGHTS:
        parts = np.linalg.solve(
            adjoint @ matrix + weight * np.eye(2), adjoint @ contrast[..., None]
        )
        yield fft.ifft2(parts[..., 1, 0]).real


def compared(seed: int, is_stack: bool) -> list:
    frames, optics, truth = drawn(seed, is_stack=is_stack)
    rival = (by_waveorder if is_stack else by_tikhonov)(frames, optics)
    best = min(detail_error(phase, truth) for phase in rival)
    own, linear = (pl.reconstruct(frames, optics, one).phase for one in ("adaptive", "wotf"))
    errors = [detail_error(phase, truth) for phase in (linear, own)]
    return [seed, len(frames), best, *errors, errors[1] / best]


def table(seeds: range, rival: str, *, is_stack: bool) -> None:
    rows = in_parallel(compared, [(seed, is_stack) for seed in seeds])
    print_table(["Seed", "Frames", rival, "wotf", "adaptive", "Ratio"], rows)
    ratios = [row[-1] for row in rows]
    print(f"The ratio's median is {np.median(ratios):.2f}, and its greatest {max(ratios):.2f}.")


def stacks(seeds: range) -> None:
    table(seeds, "waveorder", is_stack=True)


def phase_contrast(seeds: range) -> None:
    table(seeds, "Tikhonov", is_stack=False)


def speed(_: range) -> None:
    """In passes: transforms of all the frames and back. Run it with OMP_NUM_THREADS=1."""
    distances = np.array([-14, -3.5, 0, 3.5, 14]) * 1e-6
    lens = {"wavelength": 550e-9, "pixel_size": 0.3e-6, "numerical_aperture": 0.4}
    optics = pl.Microscope(distances, **lens, condenser_aperture=0.2)
    field = specimen(np.random.default_rng(2), 1152)
    frames = pl.simulate(field, optics, pl.Poisson(2e-4))[:, 64:-64, 64:-64]
    pl.reconstruct(frames[:, :64, :64], optics)  # compiles
    unit, rows = pass_time(frames), []
    pl.reconstruct(frames, optics, "wotf")  # the first touch of so much memory doubles its time
    for method in ("wotf", "adaptive"):
        seconds = cpu_time(partial(pl.reconstruct, frames, optics, method))
        rows.append([method, seconds, round(seconds / unit)])
    print_table(["Five planes of 1024×1024", "CPU seconds", "Passes"], rows)


if __name__ == "__main__":
    parser = arguments(__doc__, data=False)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    options, parts = chosen_parts(parser, stacks, phase_contrast, speed)
    for part in parts:
        part(range(options.first, options.first + options.count))
