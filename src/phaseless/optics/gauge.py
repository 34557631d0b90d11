"""The changes of a probe that an opposite change of the object undoes."""

import numpy as np
from scipy import ndimage

from phaseless.backend import fft2, ifft2, power, single

from .probes import beam_centre
from .ptychography import Ptychography
from .zero_frequency import mean_slopes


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


def in_standard_form(
    optics: Ptychography, field: np.ndarray, *, is_blind: bool
) -> tuple[Ptychography, np.ndarray]:
    """The same frames from orthogonal modes, strongest first.

    A probe that was unknown also gets a mean power of 1 and the middle of its window, and leaves
    the object no mean tilt.
    """
    modes = orthogonal(optics.probe_modes)
    if not is_blind:
        return optics.with_probe(modes), field
    scale = float(power(modes).sum(axis=0).mean()) ** 0.5
    slopes = mean_slopes(field * optics.coverage**0.5)
    modes = modes / scale * np.exp(1j * np.tensordot(slopes, np.indices(modes.shape[1:]), 1))
    field = field * scale * np.exp(-1j * np.tensordot(slopes, np.indices(field.shape), 1))
    if not optics.is_bright_field:
        offset = np.rint(-beam_centre(np.fft.ifftshift(power(modes).sum(axis=0)))).astype(int)
        modes = np.roll(modes, offset, (1, 2))
        field = ndimage.shift(field, offset, order=0, mode="nearest")
    return optics.with_probe(modes), single(field)
