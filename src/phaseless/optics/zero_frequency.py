"""Tell from the data where far-field frames have their zero frequency.

Frames in the other convention fit just as well, with the object multiplied by a steep phase ramp.
Only the object's own spectrum tells: real objects have more power near zero frequency than near
the highest one.
"""

import numpy as np

from phaseless.backend import Array, fft2, ifft2, parallel_map, power

from .bands import BANDWIDTHS, low_band, window

_SIGNIFICANCE = 4.5
_POWER_RATIO = 3.0
# A smaller share of the object's power does not speak for the object.
_LEAST_SHARE = 0.02
_SLIGHT_SHIFT = 0.5  # pixels
_ENOUGH_PIXELS = 1 << 20


def mean_slopes(field: Array) -> np.ndarray:
    """The tilt of the phase down and across, in radians a pixel."""
    down = field[..., 1:, :] * field[..., :-1, :].conj()
    across = field[..., 1:] * field[..., :-1].conj()
    return np.angle([complex(one.sum()) for one in (down, across)])


def off_centre(field: Array, order: tuple[float, ...]) -> np.ndarray:
    """The patterns' shift in pixels that would give the field its mean tilt; 0 if slight."""
    shift = mean_slopes(field) * order / (2 * np.pi)
    return np.asarray(shift * (abs(shift).max() >= _SLIGHT_SHIFT))


def tilt_note(field: Array, order: tuple[float, ...]) -> list[str]:
    """A sentence on the field's mean tilt, if patterns off centre by a pixel could have made it."""
    down, across = off_centre(field, order)
    if not (down or across):
        return []
    return [
        f"The phase has a tilt. Patterns that lie ({down:.1f}, {across:.1f}) pixels off centre "
        "(down, right) would cause the same, and the frames cannot tell which it is."
    ]


def centered_like_masks(frames: np.ndarray, valid: np.ndarray, masks: np.ndarray) -> bool | None:
    """Whether the frames are centred, or None if the data give no clear margin."""
    return _vote(*object_spectrum(frames, valid, masks))


def centered_like_probe(frames: np.ndarray, valid: np.ndarray, modes: np.ndarray) -> bool | None:
    """The same for ptychography, where most light stays in the probe's own pattern."""
    mean, pattern = (frames * valid).mean(axis=0), power(fft2(modes)).sum(axis=0)
    mean = mean - np.median(mean)
    plain, centered = (float(np.sum(mean * shape)) for shape in (pattern, np.fft.fftshift(pattern)))
    return (
        centered > plain
        if max(plain, centered) > _POWER_RATIO * abs(min(plain, centered))
        else None
    )


def centered_like_beam(pattern: np.ndarray) -> bool:
    """The same without a probe, whose tilt takes up the rest: is the light nearer the centre?"""
    nearness = sum(np.ix_(*(np.cos(2 * np.pi * np.arange(n) / n) for n in pattern.shape)))
    return bool(np.sum(pattern * nearness) < 0)


def centered_from_field(field: np.ndarray) -> bool | None:
    """The same, from a field that was reconstructed as if the frames were not centred."""
    spectrum = power(fft2(field))
    return _vote(spectrum / spectrum.sum(), 0.0)


def band_of_object(
    frames: np.ndarray, valid: np.ndarray, masks: np.ndarray, *, either: bool
) -> np.ndarray:
    """Weights for the frequencies where the object's power is, or else probably is.

    With `either`, the frames may be in either convention.
    """
    spectrum, variance = object_spectrum(frames, valid, masks)
    band = low_band(spectrum.shape)
    if either:
        band = np.maximum(band, np.fft.fftshift(band))
    for width in BANDWIDTHS[:-1]:
        kernel = fft2(window(spectrum.shape, width))
        local = ifft2(fft2(spectrum) * kernel).real * spectrum.size**0.5
        band[local > _SIGNIFICANCE * np.sum(variance * power(kernel)) ** 0.5] = 1
    return band


def _vote(spectrum: np.ndarray, variance: np.ndarray | float) -> bool | None:
    votes = set()
    for width in BANDWIDTHS:
        corner = window(spectrum.shape, width)
        centre = np.fft.fftshift(corner)
        plain, centered = (float(np.sum(band * spectrum)) for band in (corner, centre))
        margin = _SIGNIFICANCE * np.sum(variance * power(fft2(corner - centre))) ** 0.5
        weaker, stronger = sorted((max(plain, 0), max(centered, 0)))
        if stronger - weaker > max(margin, _LEAST_SHARE) and stronger > _POWER_RATIO * weaker:
            votes.add(centered > plain)
    return votes.pop() if len(votes) == 1 else None


def object_spectrum(
    frames: np.ndarray, valid: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of the object's power at each frequency, and the variance of its transform.

    A plane wave shifts the diffraction pattern of each mask by its frequency. So correlating the
    frames with those patterns measures the object's power spectrum, with no reconstruction.
    """
    # Large frames say enough with a few of them.
    frames, valid = (array[: max(_ENOUGH_PIXELS // frames[0].size, 3)] for array in (frames, valid))
    contrasts = np.stack(
        list(parallel_map(lambda n: frame_contrast(frames[n], valid[n]), range(len(frames))))
    )
    if len(frames) > 2:
        # What all frames share, such as a zero order, does not come from the masks' speckle.
        contrasts -= contrasts.mean(axis=0)

    def correlate(index: int) -> tuple[np.ndarray, float]:
        pattern = frame_contrast(
            power(fft2(masks[index], shape=frames.shape[1:])),
            np.ones_like(valid[index]),
        )
        product = fft2(contrasts[index]) * fft2(pattern).conj() * pattern.size**0.5
        return product, float(np.sum(pattern**2) * valid[index].mean())

    total, variance = np.zeros(frames.shape[1:], np.complex64), np.zeros(frames.shape[1:])
    strength = 1e-15
    for product, weight in parallel_map(correlate, range(len(frames))):
        total, variance, strength = total + product, variance + power(product), strength + weight
    return ifft2(total).real / strength, variance / strength**2


def frame_contrast(frame: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The frame's relative departure from its mean. Peaks are clipped, lest a few pixels rule."""
    values = frame[valid]
    if not values.size or values.mean() <= 0:
        return np.zeros(frame.shape, np.float32)
    ceiling = np.quantile(values[values > 0], 0.95)
    mean = np.minimum(values, ceiling).mean()
    return np.where(valid, np.minimum(frame, ceiling) / abs(mean) - 1, 0).astype(np.float32)
