"""A detector's whole frames: where their light is, and the optics of fewer or larger pixels."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from scipy import fft, ndimage

from phaseless.backend import fft2, ifft2, power
from phaseless.errors import InputError

from .optics import Ptychography, mean_frame
from .wavefronts import aimed_at, beam_centre

_MOST_PIXELS = 1 << 24  # of the frames that are looked at
_IN_BEAM = 0.1  # of the peak
_NEAR_CORNER = 1 / 16  # of a frame
_RING = 4  # pixels
_SPECKLE = 0.02  # the correlation of neighbours in about a twentieth of a photon a pixel
_CLEAR = 4.0  # standard errors
_SHARE_LOST, _PROBE_LOST = 0.002, 0.02
_SPARE, _LEAST_SIDE, _MOST_KEPT = 1.2, 64, 0.75  # times the lit side, pixels, times the frames'


class Light:
    """Where it falls, by some frames from all over the scan."""

    def __init__(self, optics: Ptychography, frames: np.ndarray, valid: Any, dark: Any) -> None:
        some = slice(None, None, min(-(-frames.size // _MOST_PIXELS), -(-len(frames) // 8)))
        valid, dark = (np.broadcast_to(one, frames.shape)[some] for one in (valid, dark))
        self._frames = np.subtract(frames[some], dark, dtype=np.float32)
        self._valid = valid & np.isfinite(self._frames)
        if frames.dtype.kind in "ui":  # how detectors mark their gaps
            self._valid &= frames[some] < np.iinfo(frames.dtype).max
        self._mean = mean_frame(self._frames, self._valid)
        smooth = ndimage.median_filter(self._mean, 3, mode="wrap")  # without hot pixels
        shape = np.array(smooth.shape)
        if optics.is_bright_field:  # the beam may fill the frame
            self.wraps, centre = False, ndimage.center_of_mass(smooth.clip(min=0) + 1e-30)
        else:
            self._excess = smooth - np.quantile(smooth, 0.1)
            centre = beam_centre(self._excess * (self._excess > _IN_BEAM * self._excess.max()))
            is_in_corner = bool((abs(centre) < _NEAR_CORNER * shape).all())
            self.wraps = is_in_corner if optics.centered is None else not optics.centered
        self.centre = np.rint(centre).astype(int) % shape

    def lit_side(self) -> int | None:
        """Of a square about the beam that holds all light to speak of, if that is far smaller.

        Around it lies an even floor. That is light too if neighbouring pixels change together,
        as speckle does and noise does not.
        """
        shape = self._mean.shape
        down, across = (np.arange(n) - c for n, c in zip(shape, self.centre, strict=True))
        if self.wraps:
            down, across = (
                (one + len(one) // 2) % len(one) - len(one) // 2 for one in (down, across)
            )
        rings = np.maximum.outer(abs(down), abs(across)) // _RING

        def by_ring(image: np.ndarray) -> np.ndarray:
            return np.bincount(rings.ravel(), image.ravel())

        changes = np.where(self._valid, self._frames - self._mean, 0).astype(float)
        counts = by_ring(np.ones(shape))
        products = changes * np.roll(changes, 1, axis=2)
        shared, squares, scatter = (
            by_ring(one.sum(axis=0)) for one in (products, changes**2, products**2)
        )
        has_speckle = shared > _SPECKLE * squares + _CLEAR * scatter**0.5

        # A median of few photons is biased, so only what stands out is replaced by it.
        ceiling = 3 * abs(ndimage.median_filter(self._mean, 3)) + 3 * abs(self._mean.mean())
        light = by_ring(np.minimum(self._mean, ceiling))
        is_far = np.arange(len(light)) * _RING > _MOST_KEPT * min(shape) / 2
        light -= counts * light[is_far].sum() / counts[is_far].sum()
        beyond = light[::-1].cumsum()[::-1]
        if not (lit := np.flatnonzero(has_speckle | (beyond > _SHARE_LOST * beyond[0]))).size:
            return None
        side = max(ceil(_SPARE * 2 * _RING * (lit[-1] + 1)), _LEAST_SIDE)
        side = 2 * fft.next_fast_len(-(-side // 2), real=True)
        return side if side <= _MOST_KEPT * min(shape) else None

    def aimed(self, optics: Ptychography) -> Ptychography:
        """With the frames' centring, and any far-field probe tilted to their beam."""
        if optics.is_bright_field:
            return optics
        optics = optics.with_centered(not self.wraps)
        pattern = self._mean if self.wraps else np.fft.ifftshift(self._mean)
        return optics if optics.is_blind else aimed_at(optics, pattern)


def has_oblong_pixel(optics: Ptychography) -> bool:
    """Oblong frames give one, as its height and width, until they are cropped square."""
    return isinstance(optics.pixel_size, np.ndarray)


def cropped(optics: Ptychography, rows: np.ndarray, columns: np.ndarray) -> Ptychography:
    """For those pixels of the frames. In the far field, the object's pixel grows as they shrink."""
    whole, window = optics.frames_shape[1:], (len(rows), len(columns))
    part = replace(optics, probe=None, window=window, shape=None, stray_light=None)
    if not optics.is_bright_field:
        scale, pixel = np.divide(window, whole), None
        if optics.pixel_size is not None:
            pixel, other = (optics.pixel_size / scale).tolist()
            if not np.isclose(pixel / other, 1):
                raise InputError(
                    "This `crop=...` would give the object oblong pixels. Crop far-field frames "
                    "square, and if they are stored oblong, give `Geometry(detector_distance=..., "
                    "detector_pixel=...)` in place of the object's pixel."
                )
        positions = scale * optics.positions
        part = replace(part, positions=positions, pixel_size=pixel, centered=True, shape=None)
    if optics.is_blind:
        return part
    beam = optics.propagated(optics.probe_modes)[:, rows[:, None], columns]
    return part.with_probe(part.propagated(beam, backward=True))


def binned(optics: Ptychography, factor: int) -> Ptychography:
    """For the means over squares of pixels that fill the frames. A far field must be centred."""
    whole = np.array(optics.frames_shape[1:])
    height, width = window = whole // factor
    part = replace(optics, probe=None, window=(int(height), int(width)), shape=None)
    if optics.is_bright_field:
        assert optics.pixel_size is not None
        pixel = factor * optics.pixel_size
        part = replace(part, positions=optics.positions / factor, pixel_size=pixel, shape=None)
    elif optics.pointing is not None:
        part = part.changed(pointing=optics.pointing / factor)
    if optics.is_blind:
        return part
    # A square's middle lies between the stored pixels.
    if optics.is_bright_field:
        frequencies = np.meshgrid(*map(np.fft.fftfreq, whole), indexing="ij")
        ramp = np.exp(1j * np.pi * (factor - 1) * sum(frequencies))
        return part.with_probe(ifft2(fft2(optics.probe_modes) * ramp)[:, ::factor, ::factor])
    offset = window // 2 * factor + (factor - 1) / 2 - whole // 2
    turns = np.tensordot(offset / whole, np.indices(tuple(whole)), 1)
    top, left = (whole - window) // 2
    modes = optics.probe_modes * np.exp(-2j * np.pi * turns)
    kept = modes[:, top : top + height, left : left + width]
    if (lost := 1 - power(kept).sum() / power(modes).sum()) > _PROBE_LOST:
        raise InputError(
            f"`bin={factor}` shrinks the probe's window to {height}x{width} pixels, and {lost:.0%} "
            "of its light lies outside. Bin less."
        )
    return part.with_probe(kept / factor)
