"""What goes with a scan's frames: other files, and the options of a run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from phaseless.errors import InputError
from phaseless.io.beside import FROM_NAMES
from phaseless.io.geometry import Geometry
from phaseless.io.masks import MaskValues
from phaseless.io.priors import read_prior
from phaseless.io.response import stated_gamma
from phaseless.noise import Noise
from phaseless.priors import Material

_FILES = (
    *("masks", "probe", "positions", "directions", "distances", "valid", "dark", "flat"),
    *("support", "empty", "start", "prior"),
)


@dataclass(frozen=True)
class Setup:
    """How to read a scan and reconstruct it. Arrays are named as `FILE` or `FILE:NAME`.

    Attributes
    ----------
    masks, masks_as, levels_per_turn, probe, positions, directions, modes, geometry, valid
        As for `read_scan`, like `distances`, `unit`, `frame_axis` and `centered`.
    dark, flat, support, empty, start, prior
        Files; `dark` may also be a number, and `prior` what `phaseless.learn` returns.
    noise, saturation, bounds, material, refine, seed, device
        As for `phaseless.reconstruct`.
    iterations
        In place of the method's own number.
    gamma
        The power that turns the frames, `dark`, `flat` and `saturation` into intensities, in place
        of any response that their files declare.
    amplitudes
        They are square roots of intensities, as for `gamma=2`.
    crop : side, or (top, left, height, width)
        The part of the frames to use, in stored pixels. A square lies about a scan's beam, or in
        the middle of pictures.
    bin
        The side of the squares of pixels that are averaged, after any `crop`.
    """

    masks: str | Path | None = None
    masks_as: MaskValues | None = None
    levels_per_turn: float | None = None
    probe: str | Path | None = None
    positions: str | Path | None = None
    geometry: Geometry | None = None
    valid: str | Path | None = None
    frame_axis: int | None = None
    centered: bool | None = None
    dark: float | str | Path | None = None
    flat: str | Path | None = None
    support: str | Path | None = None
    prior: Any = None
    noise: Noise | None = None
    saturation: float | None = None
    bounds: tuple[float, float] | None = None
    seed: int = 0
    device: str | None = None
    iterations: int | None = None
    empty: str | Path | None = None
    start: str | Path | None = None
    material: str | float | None = None
    amplitudes: bool = False
    crop: int | tuple[int, int, int, int] | None = None
    bin: int = 1
    refine: bool = True
    modes: int | None = None
    directions: str | Path | None = None
    distances: str | Path | None = None
    unit: str | None = None
    gamma: float | None = None

    def __post_init__(self) -> None:
        for name in _FILES:
            if name != "prior" and np.ndim(getattr(self, name)):
                raise InputError(f"{name} must name a file. Save the array, as with numpy.save.")
        stated_gamma(self.gamma, self.amplitudes)
        if self.material is not None:
            Material.named(self.material)
        if not _is_whole(self.bin, least=1):
            raise InputError(f"`bin=...` must be a whole number from 1 up, not {self.bin!r}.")
        if (crop := self.crop) is not None and not (
            np.shape(crop) in ((), (4,)) and all(_is_whole(n, least=0) for n in np.ravel(crop))
        ):
            raise InputError(
                "`crop=...` is a square's side, or the top row, left column, height and width, as "
                f"whole numbers from 0 up, not {crop}."
            )

    @property
    def files(self) -> dict[str, str | Path]:
        """The attributes that name a file."""
        values = {name: getattr(self, name) for name in _FILES}
        if self.distances == FROM_NAMES:
            del values["distances"]
        return {name: value for name, value in values.items() if isinstance(value, str | Path)}

    def with_prior_read(self, report: Callable[[str], object]) -> Self:
        """The same, with the prior itself in place of its file."""
        if "prior" not in self.files:
            return self
        return replace(self, prior=read_prior(self.prior, report=report))


def _is_whole(number: Any, *, least: int) -> bool:
    return isinstance(number, Integral) and int(number) >= least
