"""Where the pattern lies on the camera, with no reconstruction.

The frames' correlation with the masks' own speckle is the object's power spectrum, centred on the
zero order. It fades where a wrong scale or rotation has moved the speckle by its width. So the
search begins in a small window, which forgives much, and doubles it.
"""

from copy import copy
from dataclasses import replace
from itertools import product
from math import ceil, prod
from typing import NamedTuple, Self

import numpy as np
from scipy import fft, ndimage

from phaseless.backend import power, to_numpy
from phaseless.optics.zero_frequency import frame_contrast

from .camera import NUMBERS, Camera, Sampling
from .modulator import Modulator
from .optics import CodedDiffraction

_FIRST_SIDE, _REACH = 32, 8  # speckles: the first window, and the object's spectrum each way
_STEP = 0.4  # speckles, at a window's rim
_FEW = 2  # frames, whose mean is still much like each one
_DISTORTIONS = np.eye(len(NUMBERS))[NUMBERS.index("size") :]  # all of a camera but its shift
_MOST_MOVES = 5
_ENOUGH_PIXELS = 1 << 18
_CROSSTALKS = (0.45, 0.6, 0.75, 1.0)  # pixels; small steps reach any that is nearer
_CLEAR = 12.0  # deviations of a peak; random objects, which have none, gave up to 8
_CLEARER = 1.15  # times another's height
_BLURS = (0.5, 1.5, 4.0)  # speckles; a strong object's spectrum has no sharp peak


class _Match(NamedTuple):
    """The correlation near the zero order of a `camera`."""

    camera: Camera
    power: float
    height: float
    shift: np.ndarray
    """From there to its peak."""


class Alignment:
    """Correlates centred frames with the patterns that trial cameras and modulators make."""

    def __init__(self, optics: CodedDiffraction, frames: np.ndarray, valid: np.ndarray) -> None:
        count = min(max(_ENOUGH_PIXELS // prod(optics.field_shape), _FEW + 1), 16, len(frames))
        self._optics = optics.select(slice(count))
        self._speckle = max(np.divide(optics.order, optics.field_shape))
        self._light = (frames[:count] * valid[:count]).sum(axis=0)
        self._contrasts = _contrasts(frames[:count], valid[:count])

    def with_crosstalk(self) -> Self:
        """Under the crosstalk that matches best, if that is so strong that it hides the masks."""
        if len(self._contrasts) <= _FEW:
            return self
        best, strength = self, self._strength()
        for width in _CROSSTALKS:
            other = copy(self)
            other._optics = self._optics.changed(modulator=Modulator(crosstalk=width))
            if (own := other._strength()) > max(_CLEARER * strength, _CLEAR):
                best, strength = other, own
            elif strength > _CLEAR:
                break
        return best

    @property
    def modulator(self) -> Modulator | None:
        return self._optics.modulator

    def _strength(self) -> float:
        if self._optics.is_raw:
            return self._highest_peak()[0]
        side = self._sides()[:2][-1]
        return self._match(self._optics.camera or Camera(), side).height

    def zero_order(self) -> Camera:
        """The stated camera, with the shift at which the speckle is found."""
        # All orders have the same speckle, and the zeroth is the brightest.
        shift, order = self._highest_peak()[1], self._optics.order
        counts = (int(n // span) for n, span in zip(self._light.shape, order, strict=True))
        orders = product(*(range(-count, count + 1) for count in counts))
        cameras = (Camera(shift=tuple(shift + np.multiply(one, order))) for one in orders)
        return max(cameras, key=self._light_near)

    def _highest_peak(self) -> tuple[float, np.ndarray]:
        """Anywhere in one order, for any of the windows around the frames' centre."""
        order = tuple(round(one) for one in self._optics.order)
        patterns = self._patterns(Camera(), order, len(self._contrasts))
        windows = (self._window(Camera(), min(side, *order), order) for side in self._sides())
        matches = (_correlation(one, patterns) for one in windows)
        return max((self._peak(one, _deviation(one)) for one in matches), key=lambda one: one[0])

    def refined(self, camera: Camera, *, may_shift: bool) -> Camera:
        """With the scale and the rotation under which the speckle matches best."""
        for side in self._sides():
            step = 2 * _STEP * self._speckle / side
            best = self._match(camera, side)
            for _ in range(_MOST_MOVES):
                moves = step * np.vstack([_DISTORTIONS, -_DISTORTIONS])
                others = (
                    self._match(camera.with_numbers(camera.numbers + one), side) for one in moves
                )
                if (other := max(others, key=lambda one: one.power)).power <= best.power:
                    break
                best, camera = other, other.camera
            if may_shift:
                camera = replace(camera, shift=tuple(camera.shift + best.shift))
        return camera

    def _sides(self) -> list[int]:
        whole = min(max(self._optics.order), max(self._light.shape))
        count = max(round(np.log2(whole / (_FIRST_SIDE * self._speckle))), 0)
        return [round(whole / 2**halvings) for halvings in range(count, -1, -1)]

    def _match(self, camera: Camera, side: int) -> _Match:
        reach = ceil(_REACH * self._speckle)
        shape = (fft.next_fast_len(side + 2 * reach, real=True),) * 2
        count = max(_ENOUGH_PIXELS // side**2, 1)
        window = self._window(camera, side, shape)[:count]
        rest = replace(camera, shift=tuple(camera.shift - np.rint(camera.shift)))
        match = _correlation(window, self._patterns(rest, shape, count))
        near = match[*(slice(n // 2 - reach, n // 2 + reach + 1) for n in shape)]
        return _Match(camera, float(np.sum(near**2)), *self._peak(near, _deviation(match)))

    def _window(self, camera: Camera, side: int, shape: tuple[int, ...]) -> np.ndarray:
        """The contrasts around the zero order, in the middle of a frame of that `shape`."""
        window, sources, targets = np.zeros((len(self._contrasts), *shape), np.float32), [], []
        for n, shift, length in zip(self._light.shape, camera.shift, shape, strict=True):
            middle = n // 2 + round(shift)
            sources.append(np.arange(max(middle - side // 2, 0), min(middle + side // 2, n)))
            targets.append(sources[-1] - middle + length // 2)
        window[:, targets[0][:, None], targets[1]] = self._contrasts[
            :, sources[0][:, None], sources[1]
        ]
        return window

    def _patterns(self, camera: Camera, shape: tuple[int, ...], count: int) -> np.ndarray:
        optics = self._optics.select(slice(min(count, len(self._contrasts))))
        sampling = Sampling(camera, optics.field_shape, shape, optics.order)
        patterns = power(sampling.forward(to_numpy(optics.transmissions)))
        return _contrasts(patterns, patterns >= 0)

    def _peak(self, match: np.ndarray, deviation: float) -> tuple[float, np.ndarray]:
        """Its height in deviations, and its place from the middle."""
        peaks = []
        for width in _BLURS:
            smooth = ndimage.gaussian_filter(match, width * self._speckle, mode="wrap")
            place = np.unravel_index(smooth.argmax(), smooth.shape) - np.array(smooth.shape) // 2
            # The deviation of blurred noise falls with the width, as the speckle's own adds to it.
            peaks.append((float(smooth.max() / deviation * np.hypot(width / 0.25, 1)), place))
        return max(peaks, key=lambda one: one[0])

    def _light_near(self, camera: Camera) -> float:
        places = camera.places(self._light.shape)
        weights = (np.exp(-((4 * one / self._optics.order[0]) ** 2)) for one in places)
        return float(next(weights) @ self._light @ next(weights))


def _contrasts(frames: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Less what all frames share, such as a zero order, which is not the masks' speckle."""
    contrasts = np.stack(list(map(frame_contrast, frames, valid)))
    return np.asarray(contrasts - contrasts.mean(axis=0) * (len(frames) > _FEW))


def _deviation(match: np.ndarray) -> float:
    """Of its noise, by a median that the peak does not move."""
    return 1.48 * float(np.median(abs(match))) + 1e-30


def _correlation(window: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """Around the edges, and with no shift in the middle."""
    products = (fft.rfft2(window) * fft.rfft2(patterns).conj()).sum(axis=0)
    return np.asarray(fft.fftshift(fft.irfft2(products, window.shape[1:])))
