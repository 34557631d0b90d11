"""Coded diffraction: the far field of the object behind each of several known masks."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np

from phaseless.backend import (
    Array,
    fft2,
    ifft2,
    in_threads,
    like,
    median,
    namespace,
    power,
    single,
    to_numpy,
)
from phaseless.errors import InputError
from phaseless.optics.base import Optics
from phaseless.optics.checks import complex_array, require_shape
from phaseless.optics.propagation import checked_length
from phaseless.optics.zero_frequency import band_of_object, centered_like_masks, tilt_note
from phaseless.records import storable

from .camera import Camera, Sampling
from .modulator import Modulator

if TYPE_CHECKING:
    from phaseless.model import Model

_AXES = (-2, -1)
_SPECKLE_MEDIAN = 0.69  # of its mean
# Behind masks that leave 0.4 of the light in the zero order, message passing stalls in good light.
_LEAST_SCRAMBLED = 0.75
# A ninth of the speckles are read if a pixel spans three, or if an order spans three frames.
_COARSEST = _LEAST_SEEN = 3
_LEAST_SIDE = 8  # pixels of a camera's own frames
_PERFECT: dict[str, Any] = {"modulator": Modulator(), "camera": Camera()}
_cached_sampling = lru_cache(maxsize=2)(Sampling)


@storable
@dataclass(frozen=True, eq=False)
class CodedDiffraction(Optics):
    """Frame s is the unitary Fourier transform of ``masks[s] * field``.

    Parameters
    ----------
    masks : (S, H, W) array
        The complex transmission of each mask. One ``(H, W)`` mask means one frame.
    centered : bool, optional
        Where a frame has its zero frequency: at ``[H//2, W//2]`` if True, as a camera sees it,
        and at ``[0, 0]`` if False. Left out, `forward` acts as for False, and `reconstruct` finds
        the convention from the data.
    detector_shape : (M, N), optional
        The size of a frame, if the detector samples the pattern more finely than the masks do.
    pixel_size : float, optional
        The masks' pixel in metres.
    focal_length, wavelength, detector_pixel : float, optional
        In metres. With these and `pixel_size`, the frames are as the camera took them: of any size
        and sampling, and with the zero order anywhere in them.
    modulator : Modulator, optional
        How the masks are really shown.
    camera : Camera, optional
        Where the pattern really lies. `reconstruct` corrects both, and needs neither.
    """

    masks: Array
    centered: bool | None = None
    detector_shape: tuple[int, int] | None = None
    pixel_size: float | None = None
    _: KW_ONLY
    focal_length: float | None = None
    wavelength: float | None = None
    detector_pixel: float | None = None
    modulator: Modulator | None = None
    camera: Camera | None = None

    operands: ClassVar = ("transmissions", "coverage", "_envelope")
    subpixels: ClassVar[int] = 1
    """Of its frames, each way in a pixel of the camera. Each has a whole pixel's light."""

    def __post_init__(self) -> None:
        masks = complex_array(self.masks, "masks", (2, 3))
        vars(self).update(masks=masks.reshape(-1, *masks.shape[-2:]))
        for name, perfect in _PERFECT.items():
            if not isinstance(getattr(self, name), type(perfect) | None):
                raise InputError(f"`{name}=...` must be a {type(perfect).__name__}.")
        if self.is_raw:
            self._check_lengths()
        detector, least = self.detector_shape, 1 if self.is_raw else self.field_shape
        if detector is not None and (len(detector) != 2 or np.less(detector, least).any()):
            raise InputError(f"The detector, {detector}, must be as large as the masks or larger.")

    def _check_lengths(self) -> None:
        for name in ("focal_length", "wavelength", "pixel_size", "detector_pixel"):
            if getattr(self, name) is None:
                raise InputError(
                    "A camera's own frames need `focal_length=...`, `wavelength=...`, "
                    "`pixel_size=...` and `detector_pixel=...`."
                )
            vars(self)[name] = checked_length(getattr(self, name), name.replace("_", " "))
        if self.centered is False:
            raise InputError("A camera's own frames are centred. Leave out `centered=False`.")
        vars(self).update(centered=True)

    @property
    def is_raw(self) -> bool:
        """Whether lengths, rather than the frames' size, say how the pattern is sampled."""
        return self.focal_length is not None or self.detector_pixel is not None

    @property
    def order(self) -> tuple[float, ...]:
        """How many pixels one diffraction order is stated to span, down and across."""
        if not self.is_raw:
            return self.frames_shape[1:]
        lengths: Any = self
        span = lengths.wavelength * lengths.focal_length / lengths.pixel_size
        return (self.subpixels * span / lengths.detector_pixel,) * 2

    @property
    def field_shape(self) -> tuple[int, ...]:
        return tuple(self.masks.shape[1:])

    @property
    def frames_shape(self) -> tuple[int, ...]:
        if self.is_raw and self.detector_shape is None:
            raise InputError("These optics take frames of any size. Give `detector_shape=...`.")
        return len(self.masks), *(self.detector_shape or self.field_shape)

    def sized(self, shape: tuple[int, ...]) -> Self:
        if self.detector_shape or not self.is_raw:
            return self
        return replace(self, detector_shape=(shape[-2], shape[-1]))

    def check(self) -> None:
        """Refuse lengths under which the frames hold too little of the pattern."""
        order, frame, side = self.order[0], min(self.frames_shape[1:]), max(self.field_shape)
        if self.is_raw and frame < _LEAST_SIDE:
            raise InputError(
                "Frames of {}x{} pixels are too small. Their two axes come last, after those that "
                "count colours and frames.".format(*self.frames_shape[1:])
            )
        if (np.abs(self._camera.shift) > np.divide(self.frames_shape[1:], 2)).any():
            raise InputError("The camera's shift puts the zero order outside the frames.")
        if self.is_raw and not side / _COARSEST <= order <= _LEAST_SEEN * frame:
            raise InputError(
                f"By these lengths, one diffraction order spans {order:.4g} of the camera's "
                f"pixels. With these masks and frames it must span from {side / _COARSEST:.0f} to "
                f"{_LEAST_SEEN * frame}. Check the lengths and their units."
            )

    @cached_property
    def transmissions(self) -> Array:
        """The masks as the modulator shows them."""
        return self.modulator.shown(self.masks) if self.modulator else self.masks

    @cached_property
    def coverage(self) -> Array | None:
        """The diagonal of AᴴA: the power that the masks pass. None unless the rest is zero."""
        return self._passed() if self._is_unitary else None

    @property
    def exposure(self) -> Array | None:
        """About that diagonal, if the camera or the pixels' width leaves AᴴA more than it."""
        if self._is_unitary:
            return None
        frame = np.prod(self.frames_shape[1:])
        orders = frame * np.linalg.det(self._camera.matrix(self.order))
        fading = 1 if self._envelope is None else float(power(self._envelope).mean())
        return to_numpy(self._passed()) * np.float32(orders * fading * self.subpixels**2)

    def _passed(self) -> Array:
        return sum(power(mask) for mask in self.transmissions)

    @cached_property
    def scrambles(self) -> bool:
        """Whether the masks spread a good share of the light evenly over the detector.

        A fit's changes keep the answer, which has chosen its solver, until it is `reassessed`.
        """
        medians = sum(in_threads(lambda mask: median(power(fft2(mask))), self.transmissions))
        return bool(medians > _SPECKLE_MEDIAN * _LEAST_SCRAMBLED * float(self._passed().mean()))

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""
        require_shape(field, self.field_shape, "field")
        exits, xp = like(self.transmissions, field) * field[..., None, :, :], namespace(field)
        if self._is_on_grid:
            frames = fft2(exits, shape=self.frames_shape[1:], overwrite=True)
            frames = xp.fft.fftshift(frames, axes=_AXES) if self.centered else frames
        else:
            frames = self._sampling.forward(self.subpixels * exits)
            frames = frames if self.centered else xp.fft.ifftshift(frames, axes=_AXES)
        return self._faded(frames)

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        require_shape(frames, self.frames_shape, "frames")
        frames, xp = self._faded(frames), namespace(frames)
        if self._is_on_grid:
            exits = ifft2(xp.fft.ifftshift(frames, axes=_AXES) if self.centered else frames)
            exits = exits[..., : self.field_shape[0], : self.field_shape[1]]
        else:
            centred = frames if self.centered else xp.fft.fftshift(frames, axes=_AXES)
            exits = self.subpixels * self._sampling.adjoint(centred + 0j)
        return xp.sum(exits * like(self.transmissions, frames).conj(), axis=-3)

    def _faded(self, frames: Array) -> Array:
        return frames if self._envelope is None else frames * like(self._envelope, frames)

    @cached_property
    def _envelope(self) -> Array | None:
        """The amplitude that one of the modulator's pixels sends to each of the camera's."""
        if not (self.modulator and self.modulator.fill):
            return None
        frequencies = self._camera.frequencies(self.frames_shape[1:], self.order)
        envelope = single(np.sinc(self.modulator.fill * frequencies).prod(axis=0))
        return envelope if self.centered else np.fft.ifftshift(envelope)

    @property
    def _camera(self) -> Camera:
        return self.camera or Camera()

    @property
    def _is_on_grid(self) -> bool:
        """Whether the pixels lie on the frequencies of an FFT."""
        return self.camera is None and not self.is_raw

    @property
    def _is_unitary(self) -> bool:
        return self._is_on_grid and self._envelope is None

    @cached_property
    def _sampling(self) -> Sampling:
        return _cached_sampling(self._camera, self.field_shape, self.frames_shape[1:], self.order)

    def value(self, name: str) -> np.ndarray:
        """The `numbers` of the "modulator" or of the "camera"."""
        return np.asarray((getattr(self, name) or _PERFECT[name]).numbers)

    def with_value(self, name: str, value: np.ndarray) -> Self:
        part = (getattr(self, name) or _PERFECT[name]).with_numbers(value)
        return self.changed(**{name: None if part == _PERFECT[name] else part})

    def changed(self, **changes: Any) -> Self:
        """A copy with other values. They are not checked: blank masks are valid among others."""
        twin, kept = copy(self), ["subpixels", *(field.name for field in fields(self))]
        if "masks" not in changes:
            kept += ["scrambles", *["transmissions"] * ("modulator" not in changes)]
        vars(twin).clear()
        vars(twin).update(
            {name: vars(self)[name] for name in kept if name in vars(self)}, **changes
        )
        return twin

    def reassessed(self) -> Self:
        """A copy that works out anew whether it `scrambles`."""
        return self.changed(masks=self.masks)

    def select(self, frames: slice) -> Self:
        """The optics of some of the frames."""
        return self.changed(masks=self.masks[frames], transmissions=self.transmissions[frames])

    @property
    def has_real_masks(self) -> bool:
        return not (any(self._camera.shift) or self.transmissions.imag.any())

    @property
    def field_pixel(self) -> float | None:
        return self.pixel_size

    @property
    def is_centered(self) -> bool | None:
        return self.centered

    def with_centered(self, centered: bool) -> Self:
        return self.changed(centered=centered)

    def find_centered(self, frames: np.ndarray, valid: np.ndarray) -> bool | None:
        return centered_like_masks(frames, valid, to_numpy(self.masks))

    def likely_band(self, frames: np.ndarray, valid: np.ndarray, *, either: bool) -> np.ndarray:
        if self.detector_shape is not None or self.camera is not None:
            return super().likely_band(frames, valid, either=either)
        return band_of_object(frames, valid, to_numpy(self.masks), either=either)

    @property
    def causes(self) -> str:
        size = "wrong lengths"
        if not self.is_raw:
            size = "frames that do not span one diffraction order, unless you give the lengths"
        return (
            "masks that are not those of these frames, or are transposed or mirrored; a depth or "
            f"a crosstalk that is far off; {size}; too few masks; or frames in another order"
        )

    def unmeasurable(self, field: Array) -> list[str]:
        order = tuple(np.divide(self.order, self.subpixels))
        turned = "Behind real masks, frames that are turned by 180° give the opposite phase."
        lit = field * like(self._passed(), field) ** 0.5
        return tilt_note(lit, order) + [turned] * (not self.masks.imag.any())


def coded(model: "Model") -> CodedDiffraction:
    """The optics of a model of this instrument."""
    return cast(CodedDiffraction, model.optics)


def random_masks(count: int, shape: tuple[int, int], seed: int = 0) -> np.ndarray:
    """`count` phase masks whose pixels are drawn evenly from {1, i, −1, −i}."""
    if count < 1 or len(shape) != 2 or min(shape) < 1:
        raise InputError(f"Cannot make {count} masks of shape {shape}: give positive sizes.")
    quarter_turns = np.array([1, 1j, -1, -1j], np.complex64)
    return quarter_turns[np.random.default_rng(seed).integers(4, size=(count, *shape))]
