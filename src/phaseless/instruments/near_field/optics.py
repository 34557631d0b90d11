"""Lensless holography and defocus stacks."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from math import ceil, inf
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from scipy.fft import next_fast_len

from phaseless.backend import (
    Array,
    cropped_ifft2,
    fft2,
    like,
    namespace,
    resident,
    single,
    to_numpy,
)
from phaseless.errors import InputError
from phaseless.optics.base import AS_STATED, Optics, TileSize
from phaseless.optics.checks import complex_array, require_shape
from phaseless.optics.propagation import (
    check_geometry,
    checked_length,
    defocus_rate,
    farthest_stray,
    transfer_function,
)
from phaseless.records import storable
from phaseless.stacks.geometry import checked_distances, checked_drift, outer_eighth
from phaseless.stacks.optics import Planes, tiles_for
from phaseless.stages import (
    Value,
    Values,
    add,
    defocused,
    linear,
    plain,
    product,
    reshaped,
    scaled,
    spectrum,
    waves_of,
)

from .free_border import FreeBorder

if TYPE_CHECKING:
    from phaseless.model import Model


@storable
@dataclass(frozen=True, eq=False)
class NearField(Planes):
    """Frame s is ``masks[s] * field`` after travelling ``distances[s]`` through free space.

    Beyond the frame `forward` continues the field at the mean of its outer eighth, so an empty
    beam stays flat and nothing wraps around. `reconstruct` tests that, and can leave it free.

    Parameters
    ----------
    distances : float, sequence of float, or None
        From the object to each frame, in metres; positive is downstream. Negating them all
        conjugates the object and fits just as well. None stands for one frame whose distance
        `reconstruct` is to find.
    wavelength, pixel_size : float
        In metres, in the medium and at the object.
    masks : (S, H, W) or (H, W) array, optional
        Complex transmissions at the object. One mask, or one distance, serves all frames.
    shape : (H, W), optional
        The size of a frame. Left out, it is that of the masks or of whatever array is passed.
    drift : (S, 2) array, optional
        How far each frame's picture has moved down and across, in pixels.
    distance_range : (least, greatest), optional
        Where to look for a distance that is None, in metres. Left out, wherever fringes fit.
    focus_distance : float, optional
        From a point source to the object, for a distance that is None. The `pixel_size` is then the
        camera's, and the result's optics has the parallel beam that makes the same frame.
    """

    distances: Array
    _: KW_ONLY
    wavelength: float
    pixel_size: float
    masks: Array | None = None
    shape: tuple[int, int] | None = None
    drift: Array | None = None
    distance_range: tuple[float, float] | None = None
    focus_distance: float | None = None

    by_frame: ClassVar = ("drift", "distances")
    operands: ClassVar = ("masks", "transfer", "_rim")

    def __post_init__(self) -> None:
        fields: dict[str, Any] = {
            "wavelength": checked_length(self.wavelength, "wavelength"),
            "pixel_size": checked_length(self.pixel_size, "pixel size"),
        }
        distances = checked_distances(0 if self.distances is None else self.distances)
        if self.distances is not None:
            fields["distances"] = distances
        elif self.masks is not None:
            raise InputError("The distance can be found only without masks. State it.")
        if (span := self.distance_range) is not None:
            if (
                self.distances is not None
                or to_numpy(span).shape != (2,)
                or not 0 < span[0] < span[1] < inf
            ):
                raise InputError(
                    "A range stands in for the distances, and is two positive lengths in rising "
                    f"order, not {span}."
                )
            fields["distance_range"] = float(span[0]), float(span[1])
        if (focus := self.focus_distance) is not None and not (
            self.distances is None and focus > 0
        ):
            raise InputError("A `focus_distance` is positive, and goes with a distance of None.")
        if self.masks is not None:
            masks = complex_array(self.masks, "masks", (2, 3))
            masks = masks.reshape(-1, *masks.shape[-2:])
            if 1 != len(masks) != len(distances) != 1:
                raise InputError(f"There are {len(masks)} masks for {len(distances)} distances.")
            if self.shape is not None and tuple(self.shape) != masks.shape[1:]:
                raise InputError(f"The masks are {masks.shape[1:]}, but the shape is {self.shape}.")
            distances = np.resize(distances, max(len(masks), len(distances)))
            fields |= {"distances": distances, "masks": masks, "shape": tuple(masks.shape[1:])}
        if self.drift is not None:
            fields["drift"] = checked_drift(self.drift, len(distances))
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    @property
    def field_shape(self) -> tuple[int, ...]:
        return self.frames_shape[1:]

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""
        if self.shape is None:
            return self.sized(field.shape).forward(field)
        require_shape(field, self.field_shape, "field")
        return self.waves(field + 0j, AS_STATED)

    def waves_from(self, field: Value, values: Values) -> Value:
        rim, transfer = (like(one, plain(field)) for one in (self._rim, self.transfer))
        exits = reshaped(field, (*plain(field).shape[:-2], 1, *self.field_shape))
        if self.masks is not None:
            exits = product(exits, like(self.masks, rim))
        surround = linear(
            exits, lambda one: (one * rim).sum(axis=(-2, -1), keepdims=True), lambda by: by * rim
        )
        spectra = spectrum(add(exits, scaled(surround, -1)), self.padded_shape)
        spectra = self.in_moved_planes(product(spectra, transfer), values)
        return add(waves_of(spectra, self.field_shape), surround)

    def in_moved_planes(self, spectra: Value, values: Values) -> Value:
        """The planes' padded spectra, at any other drift and distances among the `values`."""
        spectra = self.with_trial_drift(spectra, values)
        if "distances" in values:
            change = add(values["distances"], -self.value("distances"))
            spectra = defocused(spectra, change, resident(self.rate, plain(spectra)))
        return spectra

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        if self.shape is None:
            return self.sized(frames.shape).adjoint(frames)
        require_shape(frames, self.frames_shape, "frames")
        spectrum = fft2(frames + 0j, shape=self.padded_shape) * like(self.transfer, frames).conj()
        if self.masks is None:
            spectrum, frames = (array.sum(axis=-3, keepdims=True) for array in (spectrum, frames))
        waves = cropped_ifft2(spectrum, self.shape)
        waves = waves + like(self._rim, frames) * (frames - waves).sum(axis=(-2, -1), keepdims=True)
        return namespace(waves).sum(
            waves if self.masks is None else like(self.masks, waves).conj() * waves, axis=-3
        )

    def select(self, frames: slice) -> Self:
        """The optics of some of the frames."""
        masks = self.masks if self.masks is None or len(self.masks) == 1 else self.masks[frames]
        drift = None if self.drift is None else self.drift[frames]
        part = copy(self)  # blank masks are valid among others, so they are not checked again
        vars(part).update(distances=self.distances[frames], masks=masks, drift=drift)
        vars(part).update(padded_shape=self.padded_shape, transfer=self.transfer[frames])
        return part

    def check(self) -> None:
        """Refuse a geometry from which no phase can be had."""
        if self.distances is None:
            least, greatest = self.focus_range
            distance = self.pixel_size * (least * greatest) ** 0.5
        else:
            distance = float(abs(self.distances).max())
        check_geometry(distance, self.wavelength, self.pixel_size, max(self.field_shape))

    @property
    def is_transparent(self) -> bool:
        return self.masks is None

    @property
    def is_complete(self) -> bool:
        return self.distances is not None

    def with_value(self, name: str, value: np.ndarray) -> Self:
        if name == "drift":
            moved = replace(self, drift=value if value.any() else None)
        else:  # by the change, so that distances which stay do so to the last bit
            change = self.pixel_size * (value - self.value(name))
            moved = replace(self, distances=self.distances + change)
        # The same padding lets the waves change smoothly with the planes.
        vars(moved)["padded_shape"] = self.padded_shape
        return moved

    @property
    def wavelength_in_pixels(self) -> float:
        return self.wavelength / self.pixel_size

    @property
    def fringe(self) -> float:
        """The width √(λz) of the first fringe in the farthest plane, in pixels."""
        return float(self.wavelength_in_pixels * abs(self.value("distances")).max()) ** 0.5

    @property
    def focus_range(self) -> Any:
        """The least and greatest that a distance which is to be found may be, in pixels."""
        if self.distance_range is not None:
            # In the camera's pixels, a point source's fringes are those of a longer distance.
            lengths = (
                one * (1 + one / (self.focus_distance or inf)) for one in self.distance_range
            )
            return tuple(length / self.pixel_size for length in lengths)
        # The first fringe, √(λz) wide, lies between 1.5 pixels and a quarter of the frame.
        return tuple(n**2 / self.wavelength_in_pixels for n in (1.5, min(self.field_shape) / 4))

    def at(self, distance: float) -> Self:
        """With the distance that was left open, for a parallel beam and the stated pixel."""
        return replace(self, distances=distance, distance_range=None, focus_distance=None)

    def widened(self) -> Optics | None:
        if self.distances is None:  # as wide as it may become
            farthest = self.focus_range[1] * self.pixel_size
            return FreeBorder(self.at(farthest))
        return FreeBorder(self) if self.masks is None else None

    def refocused(self, field: Array, distance: float) -> Array:
        if (length := to_numpy(distance)).ndim or length.dtype.kind not in "iuf":
            raise InputError(f"The distance must be one length in metres, not {distance!r}.")
        alone = NearField(distance, wavelength=self.wavelength, pixel_size=self.pixel_size)
        return alone.forward(field)[..., 0, :, :]

    def cropped(self, top: int, left: int, height: int, width: int) -> Self:
        window = np.s_[..., top : top + height, left : left + width]
        masks = None if self.masks is None else self.masks[window]
        return replace(self, masks=masks, shape=(height, width))

    @property
    def tile_size(self) -> TileSize | None:
        if self.masks is not None:
            return None
        if self.distances is None:  # as the farthest that a tile can show
            return tiles_for(inf, 0.0)
        reach = farthest_stray(abs(self.distances).max(), self.wavelength, self.pixel_size)
        return tiles_for(reach, self.fringe)

    def binned(self, factor: int) -> Self | None:
        return super().binned(factor) if self.masks is None else None

    @property
    def causes(self) -> str:
        return (
            "a wrong wavelength, pixel size, distance or material; a background that needs a flat"
        )

    def unmeasurable(self, field: Array) -> list[str]:
        sign = "With all distances negated, the opposite phase would fit just as well."
        return [sign] if self.masks is None else []

    @cached_property
    def padded_shape(self) -> tuple[int, ...]:
        """Room for the waves that leave the frame. Those that stray past all of it are lost."""
        if self.distances is None:
            raise InputError("These optics have no distance yet. `reconstruct` finds it.")
        stray = farthest_stray(abs(self.distances).max(), self.wavelength, self.pixel_size)
        sides = (n + ceil(min(1.25 * stray + 16, n)) for n in self.field_shape)
        return tuple(next_fast_len(side, real=True) for side in sides)  # for cosines too

    @cached_property
    def transfer(self) -> np.ndarray:
        """What each plane multiplies the padded spectrum by."""
        reach = tuple(
            padded - n for padded, n in zip(self.padded_shape, self.field_shape, strict=True)
        )
        geometry = (self.wavelength, self.pixel_size, reach)
        transfer = np.stack(
            [transfer_function(self.padded_shape, z, *geometry) for z in self.distances]
        )
        return self.with_own_drift(transfer)

    @cached_property
    def rate(self) -> np.ndarray:
        """The phase by which each wave of the padded spectrum lags in a pixel of distance."""
        down, across = np.ix_(*map(np.fft.fftfreq, self.padded_shape))
        return single(defocus_rate(down**2 + across**2, self.wavelength_in_pixels))

    @cached_property
    def _rim(self) -> np.ndarray:
        """Weights that average the `outer_eighth` of a frame."""
        rim = single(outer_eighth(self.field_shape))
        return rim / rim.sum()


def near_field(model: "Model") -> NearField:
    """The optics of a model of this instrument, without any free border."""
    return cast(NearField, model.optics.framed())
