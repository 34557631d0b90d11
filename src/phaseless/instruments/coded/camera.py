"""Where a far-field pattern lies on the camera, and the transform that samples it there."""

from dataclasses import dataclass, replace
from math import ceil, cos, pi, sin
from numbers import Real
from typing import Self

import numpy as np
from scipy.special import erfc

from phaseless.backend import Array, like, once_per_device, phasor, single
from phaseless.errors import InputError
from phaseless.records import storable

NUMBERS = ("down", "right", "size", "aspect", "rotation")
"""Of `Camera.numbers`."""
_SCALES = (0.5, 2.0)
MOST_ROTATION = 0.2  # radians; with more, a frame's corners are far from one diffraction order
# A shear interpolates. With this many pixels of room and this guard band in cycles a pixel, its
# error is under 10⁻⁴ of the waves.
_ROOM, _GUARD = 48, 0.125


@storable
@dataclass(frozen=True, kw_only=True)
class Camera:
    """How the pattern departs from what the frames' size, or the optics' lengths, say of it.

    Attributes
    ----------
    shift
        From pixel ``[H//2, W//2]`` of a centred frame to the zero order, down and right in pixels.
    scale
        The pattern's height and width, over the stated ones.
    rotation
        The pattern's, in radians anticlockwise as a frame is shown.
    """

    shift: tuple[float, float] = (0.0, 0.0)
    scale: tuple[float, float] = (1.0, 1.0)
    rotation: float = 0.0

    def __post_init__(self) -> None:
        for name in ("shift", "scale"):
            pair = np.asarray(getattr(self, name))
            if not (pair.shape == (2,) and pair.dtype.kind in "iuf" and np.isfinite(pair).all()):
                raise InputError(f"The camera's {name} is two numbers, down and across.")
            object.__setattr__(self, name, tuple(pair.astype(float).tolist()))
        is_near = isinstance(self.rotation, Real) and abs(float(self.rotation)) <= MOST_ROTATION
        if not (is_near and _SCALES[0] <= min(self.scale) <= max(self.scale) <= _SCALES[1]):
            raise InputError(
                f"The camera's scale must be from {_SCALES[0]:g} to {_SCALES[1]:g}, and its "
                f"rotation within {MOST_ROTATION:g} radians. Turn the frames upright first."
            )

    @property
    def numbers(self) -> np.ndarray:
        """What a fit may change: the shift, the logarithms of size and aspect, and the rotation."""
        height, width = np.log(self.scale)
        return np.array([*self.shift, (height + width) / 2, (height - width) / 2, self.rotation])

    def with_numbers(self, numbers: np.ndarray) -> Self:
        down, right, size, aspect, rotation = numbers.tolist()
        height, width = np.exp([size + aspect, size - aspect]).clip(*_SCALES).tolist()
        rotation = min(max(rotation, -MOST_ROTATION), MOST_ROTATION)
        return replace(self, shift=(down, right), scale=(height, width), rotation=rotation)

    def matrix(self, order: tuple[float, ...]) -> np.ndarray:
        """B, such that a pixel at q from the zero order sees ``q·B`` cycles for each mask pixel.

        One diffraction `order` is stated to span so many pixels.
        """
        cosine, sine = cos(self.rotation), sin(self.rotation)
        return np.asarray(
            np.array([[cosine, -sine], [sine, cosine]]) / np.multiply(self.scale, order)
        )

    def places(self, frame: tuple[int, ...]) -> list[np.ndarray]:
        """Of a centred frame's rows and columns, counted from the zero order."""
        return [np.arange(n) - n // 2 - shift for n, shift in zip(frame, self.shift, strict=True)]

    def frequencies(self, frame: tuple[int, ...], order: tuple[float, ...]) -> np.ndarray:
        """What each pixel of a centred frame sees, as ``(2, H, W)`` cycles for each mask pixel."""
        places = np.meshgrid(*self.places(frame), indexing="ij")
        return np.tensordot(self.matrix(order).T, places, 1)


class Sampling:
    """``Σᵣ x(r)·exp(−2πi·q·B·r)`` at a centred frame's pixels q, by products of matrices.

    That is Soummer's matrix transform (2007). For B = [[a, b], [c, d]] the exponent is
    ``a·q₁s + c·q₂s + (d − cb/a)·q₂r₂`` with s = r₁ + r₂b/a. So under a rotation the object is first
    sheared, on to a finer grid of s.
    """

    def __init__(
        self,
        camera: Camera,
        field: tuple[int, ...],
        frame: tuple[int, ...],
        order: tuple[float, ...],
    ) -> None:
        (a, b), (c, d) = matrix = camera.matrix(order)
        down, across = camera.places(frame)
        rows, columns = (np.arange(n) - n // 2 for n in field)
        self._steps: list[tuple[str, np.ndarray]] = []
        if camera.rotation:
            length = field[0] + abs(b / a) * field[1] + _ROOM
            highest = abs(a * down).max() + abs(c * across).max()
            reach = ceil((highest + _GUARD) * length)
            frequencies = np.arange(-reach, reach + 1) / length
            taper = erfc(6 * ((abs(frequencies) - highest) / _GUARD - 0.5)) / (2 * len(frequencies))
            sheared = frequencies * length**2 / len(frequencies)
            self._steps += [
                ("left", _waves(frequencies, rows)),
                ("each", _waves(frequencies, b / a * columns) * single(taper[:, None])),
                ("left", _waves(-sheared, frequencies)),
            ]
            rows = sheared
        # The phase is counted from the first pixel, as by the FFT, and power is kept.
        first = [
            _waves(np.arange(m) - m // 2, [n // 2 / m]) for n, m in zip(field, frame, strict=True)
        ]
        norm = float(np.linalg.det(matrix)) ** 0.5
        self._steps += [
            ("right", (_waves(across, (d - c * b / a) * columns) * first[1]).T),
            *[("each", _waves(rows, c * across))] * bool(camera.rotation),
            ("left", _waves(down, a * rows) * first[0] * norm),
        ]

    def forward(self, waves: Array) -> Array:
        for (side, _), factor in zip(self._steps, self._factors(waves), strict=True):
            waves = _times(waves, factor, side)
        return waves

    def adjoint(self, waves: Array) -> Array:
        waves = waves.conj()
        for (side, _), factor in zip(self._steps[::-1], self._factors(waves)[::-1], strict=True):
            waves = _times(waves, factor if side == "each" else factor.T, side)
        return waves.conj()

    @once_per_device
    def _factors(self, reference: Array) -> list[Array]:
        return [like(factor, reference) for _, factor in self._steps]


def _times(waves: Array, factor: Array, side: str) -> Array:
    if side == "each":
        return waves * factor
    return factor @ waves if side == "left" else waves @ factor


def _waves(frequencies: Array, places: Array) -> np.ndarray:
    return np.asarray(phasor(single(-2 * pi * (np.outer(frequencies, places) % 1))))
