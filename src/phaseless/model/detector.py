"""What stands between the light of the waves and the numbers in a frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from phaseless.backend import Array, like, single
from phaseless.stages import (
    Value,
    Values,
    add,
    of_frames,
    on_device,
    plain,
    product,
    reshaped,
    scaled,
)

if TYPE_CHECKING:
    from .parameters import Parameter


@dataclass(frozen=True)
class Effect:
    """A linear map of each frame's light, which has one number and does nothing while that is 0."""

    parameter: "Parameter"
    stage: Callable[[Value, Value, slice], Value]
    """From the light of some frames, the number, and which frames those are."""
    report: Callable[[float], tuple[float, str]]
    """The number as users know it, and a sentence about it."""
    most: float
    """A number that reaches this was not measured."""
    value: float = 0.0


@dataclass(frozen=True, eq=False)
class Detector:
    """The mean reading is ``brightness·effects(light) + background``."""

    brightness: np.ndarray | None = None
    """Each frame's illumination over the typical frame's; None if they are all alike."""
    background: float = 0.0
    """What is read where the waves bring no light: a camera's offset, and stray light."""
    has_offset: bool = True
    """False for a detector that counts photons. Its background is all stray light."""
    repeats: int = 1
    """Each reading is the mean of this many."""
    effects: tuple[Effect, ...] = ()

    @property
    def offset(self) -> float:
        return self.background * self.has_offset

    @property
    def stray_light(self) -> float:
        return self.background - self.offset

    @property
    def has_effect(self) -> bool:
        return any(one.value for one in self.effects)

    def values(self, count: int) -> dict[str, np.ndarray]:
        """Those that `count` frames may correct, by name."""
        brightness = np.ones(count) if self.brightness is None else self.brightness
        effects = {one.parameter.name: np.array(one.value) for one in self.effects}
        return {"brightness": brightness, "background": np.array(self.background), **effects}

    def with_value(self, name: str, value: np.ndarray) -> Self:
        if name == "brightness":
            return replace(self, brightness=value)
        if name == "background":
            return replace(self, background=float(value))
        effects = (
            replace(one, value=float(value)) if one.parameter.name == name else one
            for one in self.effects
        )
        return replace(self, effects=tuple(effects))

    def affected(self, light: Value, values: Values, frames: slice) -> Value:
        """The `light` of some `frames` after the `effects`, with `values` in place of their own."""
        for one in self.effects:
            if one.value or one.parameter.name in values:
                number = values.get(one.parameter.name, np.array(one.value))
                light = one.stage(light, number, frames)
        return light

    def recorded(self, light: Value, values: Values, frames: slice) -> Value:
        """What `light` becomes in some frames if the parameters have other `values`.

        The result is in the units of `light`, so that the data need not change with the values.
        """
        light = self.affected(light, values, frames)
        shape = (-1, *[1] * (plain(light).ndim - 1))
        own = np.ones(1) if self.brightness is None else self.brightness[frames]
        if "brightness" in values:
            gains = scaled(of_frames(values["brightness"], frames), 1 / own)
            light = product(light, on_device(reshaped(gains, shape), plain(light)))
        if "background" in values:
            rise = product(add(values["background"], np.array(-self.background)), 1 / own)
            light = add(light, on_device(reshaped(rise, shape), plain(light)))
        return light

    def readings(self, light: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """The mean readings of pixels that get this `light` in these `frames`."""
        return light * (1 if self.brightness is None else self.brightness[frames]) + self.background

    def light(self, readings: Array) -> Array:
        """The light that the readings of all frames stand for."""
        light = readings - self.background if self.background else readings
        if self.brightness is None:
            return light
        return light / like(single(self.brightness[:, None, None]), light)
