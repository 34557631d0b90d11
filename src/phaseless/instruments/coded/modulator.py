"""A spatial light modulator, which shows a mask only roughly as it is told to."""

from dataclasses import astuple, dataclass, replace
from math import exp, log, pi
from numbers import Complex, Real
from typing import Self

import numpy as np
from scipy import ndimage

from phaseless.backend import phasor, single
from phaseless.errors import InputError
from phaseless.records import storable

NUMBERS = ("depth", "bend", "second bend", "loss", "real", "imaginary", "neighbour", "area")
"""Of `Modulator.numbers`: the two parts are the unmodulated light's, and then come the weight of a
neighbour in the crosstalk, and the square of the fill."""
MOST_CROSSTALK = 2.0  # pixels; with more, a mask scrambles nothing
_ROUNDING = 1e-6  # of a turn; a phase of 0 that is rounded down must not become a whole turn


@storable
@dataclass(frozen=True, kw_only=True)
class Modulator:
    """The defaults are those of a perfect one.

    A mask's phase in turns is its *level* l, from 0 to 1. Where the mask's modulus is 1, it shows
    ``exp(2πi·depth·(l + l(1−l)·(bend + second_bend·(1−2l))) − loss·l) + unmodulated``.

    Attributes
    ----------
    depth
        The phase at level 1, in turns.
    bend, second_bend
        How the phase departs from a straight line: as a bow, and as an S.
    loss
        How much the amplitude's logarithm falls from level 0 to level 1.
    unmodulated
        The complex amplitude of light that no pixel changes, such as the cover glass's reflection.
    crosstalk
        The deviation in pixels of a Gaussian that blurs the levels and the moduli.
    fill
        A pixel's width over its pitch, by which the pattern fades outwards. 0 stands for points.
    lowest_phase
        The masks' phase that is shown as level 0, in radians: −π for masks from −π to π.
    """

    depth: float = 1.0
    bend: float = 0.0
    second_bend: float = 0.0
    loss: float = 0.0
    unmodulated: complex = 0.0
    crosstalk: float = 0.0
    fill: float = 0.0
    lowest_phase: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            kind = Complex if name == "unmodulated" else Real
            if not (isinstance(value, kind) and np.isfinite(complex(value))):
                raise InputError(f"The modulator's {name} must be a number, not {value!r}.")
        if not (0 <= self.crosstalk <= MOST_CROSSTALK and 0 <= self.fill <= 1):
            raise InputError(
                f"A modulator's crosstalk is from 0 to {MOST_CROSSTALK:g} pixels, and its fill "
                "from 0 to 1."
            )

    @property
    def depends_on_level(self) -> bool:
        """Whether any of its errors does. Only then does the `lowest_phase` matter."""
        return any((self.depth - 1, self.bend, self.second_bend, self.loss, self.crosstalk))

    def response(self, levels: np.ndarray) -> np.ndarray:
        """The complex transmission of a wide area at each of the `levels`."""
        return np.asarray(self._modulated(np.asarray(levels, float)) + self.unmodulated)

    def shown(self, masks: np.ndarray) -> np.ndarray:
        """The complex transmissions that it makes of ``(S, H, W)`` `masks`."""
        if not self.depends_on_level:
            return masks + complex(self.unmodulated) if self.unmodulated else masks
        moduli = abs(masks)
        turns = (np.angle(masks) - np.float32(self.lowest_phase)) / np.float32(2 * pi)
        levels = ((turns + _ROUNDING) % 1 - _ROUNDING) * (moduli > 0)
        if self.crosstalk:
            moduli, levels = ndimage.gaussian_filter(
                np.stack([moduli, levels]), self.crosstalk, mode="nearest", axes=(-2, -1)
            )
        return single(moduli * self._modulated(levels) + complex(self.unmodulated), 1j)

    def _modulated(self, levels: np.ndarray) -> np.ndarray:
        bends = levels * (1 - levels) * (self.bend + self.second_bend * (1 - 2 * levels))
        phase = 2 * pi * self.depth * (levels + bends) + self.lowest_phase
        return np.asarray(phasor(phase) * np.exp(-self.loss * levels))

    @property
    def numbers(self) -> np.ndarray:
        """What a fit may change, each in a form to which the masks respond linearly from 0."""
        depth, bend, second_bend, loss, unmodulated, crosstalk, fill, _ = astuple(self)
        neighbour = exp(-0.5 / crosstalk**2) if crosstalk else 0.0
        light = complex(unmodulated)
        return np.array(
            [depth, bend, second_bend, loss, light.real, light.imag, neighbour, fill**2]
        )

    def with_numbers(self, numbers: np.ndarray) -> Self:
        depth, bend, second_bend, loss, real, imaginary, neighbour, area = numbers.tolist()
        neighbour = min(neighbour, exp(-0.5 / MOST_CROSSTALK**2) - 1e-9)
        return replace(
            self,
            depth=depth,
            bend=bend,
            second_bend=second_bend,
            loss=loss,
            unmodulated=complex(real, imaginary) if imaginary else real,
            crosstalk=(-0.5 / log(neighbour)) ** 0.5 if neighbour > 0 else 0.0,
            fill=min(max(area, 0.0), 1.0) ** 0.5,
        )
