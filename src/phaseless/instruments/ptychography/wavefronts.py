"""The curvature of a probe's wavefront, which its pattern does not show."""

import numpy as np

from phaseless.backend import fft2, ifft2, power

from .optics import Ptychography

_MOST_DEFLECTION = 2.0  # pixels, on average over a scan; two turns of phase across each window
_ALIKE = 0.7  # a correlation
_WIDTHS = (1 / 24, 1 / 12)  # RMS radii, in windows; a disc that fills one has 0.35


def defocused(optics: Ptychography, defocus: np.ndarray) -> Ptychography:
    """A far-field probe with the light of frequency f moved to ``defocus @ f`` pixels."""
    spectra = fft2(optics.probe_modes)
    frequencies = from_axis(spectra)
    lag = np.einsum("ahw,ab,bhw->hw", frequencies, defocus, frequencies)
    return optics.with_probe(ifft2(spectra * np.exp(-1j * np.pi * lag)))


def diverging(optics: Ptychography, magnification: np.ndarray) -> Ptychography:
    """A near-field probe that magnifies its shadow by this matrix."""
    assert optics.distance and optics.wavelength and optics.pixel_size  # noqa: PT018
    beam = optics.propagated(optics.probe_modes)
    places = from_axis(beam, wraps=False) * np.reshape(beam.shape[1:], (2, 1, 1))
    curvature = (np.eye(2) - np.linalg.inv(magnification)) * optics.pixel_size**2
    lead = np.einsum("ahw,ab,bhw->hw", places, curvature, places)
    beam = beam * np.exp(1j * np.pi * lead / (optics.wavelength * optics.distance))
    return optics.with_probe(optics.propagated(beam, backward=True))


def aimed_at(optics: Ptychography, pattern: np.ndarray) -> Ptychography:
    """A far-field probe tilted to the centre of the `pattern`, unless an object could do that."""
    modes, shape = optics.probe_modes, np.array(pattern.shape)
    beam = power(fft2(modes)).sum(axis=0)
    pointing = optics.value("pointing").mean(axis=0)
    offset = wrapped(beam_centre(pattern) - beam_centre(beam) - pointing, pattern.shape)
    # An object that scatters most of the light leaves no beam whose centre could be read.
    moved = np.roll(beam, np.rint(offset + pointing).astype(int), (0, 1))
    if abs(offset).max() < _MOST_DEFLECTION or _correlation(moved, pattern) < _ALIKE:
        return optics
    turns = np.tensordot(offset / shape, np.indices(pattern.shape), 1)
    return optics.with_probe(modes * np.exp(2j * np.pi * turns))


def is_own_twin(optics: Ptychography) -> bool:
    """Whether the probe is its own conjugate turned by 180°, wherever its centre lies."""
    spectrum = fft2(optics.probe_modes[0])
    overlaps = abs(np.fft.fft2(spectrum**2))
    return bool(overlaps.max() > 0.9 * power(spectrum).sum())


def defocus_ladder(optics: Ptychography, widths: tuple[float, ...] = _WIDTHS) -> list[float]:
    """The defocuses that spread the probe to these RMS radii, in windows."""
    spectra = fft2(optics.probe_modes)
    pattern = power(spectra).sum(axis=0)
    weights = (pattern - np.median(pattern)).clip(min=0) + 1e-30  # less any stray light
    spread = np.average(np.sum(from_axis(spectra) ** 2, axis=0), weights=weights) ** 0.5
    return [width * min(pattern.shape) / max(spread, 1e-3) for width in widths]


def spherical_wavefront(beam: np.ndarray) -> np.ndarray:
    """The wave of unit modulus that has the `beam`'s mean curvature along each axis."""
    sides, phases = zip(beam.shape, beam_centre(power(beam)), strict=True), []
    for axis, (length, centre) in enumerate(sides):
        curvature = 0.0
        for lag in (1, 2, 4):  # each is more precise than the last, which tells its whole turns
            bend = np.roll(beam, lag, axis) * np.roll(beam, -lag, axis) * beam.conj() ** 2
            curvature += np.angle(bend.sum() * np.exp(-1j * curvature * lag**2)) / lag**2
        offsets = (np.arange(length) - centre + length / 2) % length - length / 2
        phases.append(curvature * offsets**2 / 2)
    return np.exp(1j * np.add.outer(*phases)).astype(np.complex64)


def probe_radius(optics: Ptychography) -> float:
    """The RMS distance of its light from its middle, in pixels."""
    modes = optics.probe_modes
    ways = from_axis(modes) * np.reshape(modes.shape[1:], (2, 1, 1))
    return float(np.average(np.sum(ways**2, axis=0), weights=power(modes).sum(axis=0))) ** 0.5


def beam_centre(pattern: np.ndarray) -> np.ndarray:
    """The centre of mass in pixels from [0, 0], with the edges joined."""
    profiles = pattern.sum(axis=1), pattern.sum(axis=0)
    turns = [np.angle(np.fft.ifft(profile)[1]) / (2 * np.pi) for profile in profiles]
    return np.multiply(turns, pattern.shape)


def wrapped(moves: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The shortest `moves` to the same places, in a frame whose edges are joined."""
    half = np.divide(shape, 2)
    return np.asarray((moves + half) % shape - half)


def from_axis(beam: np.ndarray, *, wraps: bool = True) -> np.ndarray:
    """Each pixel's way, in frames, from the beam's middle if it `wraps` and else the frame's."""
    shape = np.reshape(beam.shape[1:], (2, 1, 1))
    centre = beam_centre(power(beam).sum(axis=0))[:, None, None] if wraps else shape / 2
    return np.asarray(((np.indices(beam.shape[1:]) - centre) / shape + 0.5) % 1 - 0.5)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])
