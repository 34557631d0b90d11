"""How a picture's levels depend on the light, as its file declares or its owner states."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from phaseless.errors import InputError

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_COLOUR_SPACE = slice(16, 20)  # in an ICC profile's header
_EXIF_SRGB, _ADOBE_RGB_GAMMA = 1, 563 / 256
_LARGEST_GAMMA = 5


@dataclass(frozen=True)
class Response:
    """The curve of an ICC `profile`, for levels from 0 to `top`."""

    name: str
    profile: bytes
    top: float

    @classmethod
    def declared(cls, info: Mapping[str, Any], exif: Mapping[str, Any], top: float) -> Self | None:
        """From Pillow's `info` and EXIF's tags by name. PNG ranks its chunks in this order."""
        if profile := info.get("icc_profile"):
            return cls("an ICC profile", profile, top)
        gamma = 1 / info["gamma"] if info.get("gamma") else exif.get("Gamma")
        if "srgb" in info or (not gamma and exif.get("ColorSpace") == _EXIF_SRGB):
            return cls("sRGB", imagecodecs.cms_profile("srgb"), top)
        if not gamma and exif.get("InteroperabilityIndex") == "R03":
            gamma = _ADOBE_RGB_GAMMA
        if not gamma:
            return None
        profile = imagecodecs.cms_profile("gray", gamma=float(gamma))
        return cls(f"a gamma of {float(gamma):.3g}", profile, top)

    @cached_property
    def curve(self) -> NDArray[Any]:
        """The light of evenly spaced greys, from black to white."""
        is_grey = self.profile[_COLOUR_SPACE] == b"GRAY"
        try:
            return imagecodecs.cms_transform(
                _LEVELS[None] if is_grey else np.dstack([_LEVELS] * 3),
                self.profile,
                imagecodecs.cms_profile("gray", gamma=1.0),
                colorspace="gray" if is_grey else "rgb",
                outcolorspace="gray",
                intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
            ).ravel()
        except imagecodecs.CmsError as error:
            raise InputError(
                "The pictures' ICC profile is damaged, or for neither grey nor RGB. Give their "
                "response as `gamma=...`: 1 if their levels are proportional to the light."
            ) from error

    @property
    def is_linear(self) -> bool:
        return bool(np.allclose(self.curve, _LEVELS, atol=1e-3))

    def matches(self, other: Self) -> bool:
        return self.top == other.top and np.allclose(self.curve, other.curve, atol=1e-3)

    def light(self, levels: ArrayLike) -> NDArray[np.float32]:
        """In units in which `top` stays `top`. Above it, the curve goes on as a power."""
        shares = np.asarray(levels, np.float32) / np.float32(self.top)
        middle = len(_LEVELS) // 2
        power = np.log(self.curve[middle] / self.curve[-1]) / np.log(_LEVELS[middle])
        light = np.interp(shares, _LEVELS, self.curve) * np.maximum(shares, 1) ** power
        return np.asarray(self.top * light, np.float32)


def stated_gamma(gamma: float | None, amplitudes: bool) -> float | None:
    """The power that turns levels into light, if either option gives it."""
    if gamma is None:
        return 2 if amplitudes else None
    if amplitudes:
        raise InputError("`amplitudes=True` is the same as `gamma=2`. Give only one of them.")
    if not (isinstance(gamma, Real) and 0 < gamma <= _LARGEST_GAMMA):
        raise InputError(
            "`gamma=...` is the power that turns the stored levels into light, such as 2.2. It "
            f"must be over 0 and at most {_LARGEST_GAMMA}, not {gamma!r}."
        )
    return gamma


def raised(levels: ArrayLike, gamma: float) -> NDArray[Any]:
    """To the power `gamma`. Noise that reads below zero stays there."""
    values = np.asarray(levels) * np.float64(1)
    return np.asarray(np.sign(values) * abs(values) ** gamma)
