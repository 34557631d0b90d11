"""The changes of a probe that an opposite change of the object undoes."""

import numpy as np
from scipy import ndimage

from phaseless.backend import fft2, ifft2, power, single
from phaseless.optics.zero_frequency import mean_slopes

from .optics import Ptychography
from .wavefronts import beam_centre

_CLOSER = 1.01  # in overlap; an even probe has no place, and overlaps alike at any shift


def gauge_directions(optics: Ptychography) -> np.ndarray:
    """Of scale and tilt; in the far field, where the detector cannot see it, also of place."""
    modes, window = optics.probe_modes, optics.frames_shape[1:]
    tilts = [1j * (axis - axis.mean()) * modes for axis in np.indices(window)]
    frequencies = np.meshgrid(*map(np.fft.fftfreq, window), indexing="ij")
    shifts = [] if optics.is_bright_field else [ifft2(1j * f * fft2(modes)) for f in frequencies]
    return np.stack([modes, 1j * modes, *tilts, *shifts])


def orthogonal(modes: np.ndarray) -> np.ndarray:
    """Modes that make the same light, and are orthogonal and strongest first."""
    flat = modes.reshape(len(modes), -1)
    mixing = np.linalg.eigh(flat @ flat.conj().T)[1][:, ::-1]
    return np.asarray(mixing.conj().T @ flat).reshape(modes.shape)


def mode_shares(modes: np.ndarray) -> np.ndarray:
    """The share of the light in each of the `orthogonal` modes."""
    light = power(orthogonal(modes)).sum(axis=(1, 2))
    return np.asarray(light / light.sum())


def in_standard_form(optics: Ptychography, field: np.ndarray) -> tuple[Ptychography, np.ndarray]:
    """The same frames from a probe of mean power 1, mid-window, and an object with no mean tilt."""
    scale = float(power(optics.probe_modes).sum(axis=0).mean()) ** 0.5
    slopes = mean_slopes(field * optics.coverage**0.5)
    modes, field = _tilted(optics.probe_modes / scale, field * scale, slopes)
    if not optics.is_bright_field:
        offset = np.rint(-beam_centre(np.fft.ifftshift(power(modes).sum(axis=0)))).astype(int)
        modes, field = _moved(modes, field, offset)
    return optics.with_probe(modes), field


def aligned_with(
    stated: Ptychography, optics: Ptychography, field: np.ndarray
) -> tuple[Ptychography, np.ndarray]:
    """The same frames from a probe with the `stated` one's tilt and, to a pixel, its place."""
    slopes = mean_slopes(stated.probe_modes) - mean_slopes(optics.probe_modes)
    modes, field = _tilted(optics.probe_modes, field, slopes)
    if not optics.is_bright_field:
        overlaps = abs(ifft2(fft2(stated.probe_modes[0]) * fft2(modes[0]).conj()))
        if overlaps.max() > _CLOSER * overlaps[0, 0]:
            peak = np.argwhere(np.fft.fftshift(overlaps) == overlaps.max())[0]
            modes, field = _moved(modes, field, peak - np.array(overlaps.shape) // 2)
    return optics.with_probe(modes), field


def _moved(
    modes: np.ndarray, field: np.ndarray, offset: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both, by whole pixels."""
    return np.roll(modes, offset, (1, 2)), ndimage.shift(field, offset, order=0, mode="nearest")


def _tilted(
    modes: np.ndarray, field: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With these `slopes` taken from the field and given to the modes."""
    return (
        modes * np.exp(1j * np.tensordot(slopes, np.indices(modes.shape[1:]), 1)),
        single(field * np.exp(-1j * np.tensordot(slopes, np.indices(field.shape), 1))),
    )
