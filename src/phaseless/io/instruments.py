"""From what is known of an instrument to its optics."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.instruments import (
    BeadStack,
    CodedDiffraction,
    FourierPtychography,
    Microscope,
    NearField,
    Ptychography,
)
from phaseless.instruments.ptychography.optics import MOST_MODES
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape, Stack
from phaseless.io.geometry import Geometry
from phaseless.optics import Optics
from phaseless.records.sizes import check_size, shape_text

LARGE_FRAME = 192  # pixels each way
_AS_A_SERIES = "If each frame is a hologram of its own, reconstruct them with `series=True`."


@dataclass(frozen=True)
class Instrument:
    """What the files and the options state. Which parts there are decides the optics."""

    geometry: Geometry
    masks: Stack | None = None
    probe: NDArray[Any] | None = None
    positions: NDArray[Any] | None = None
    centered: bool | None = None
    modes: int | None = None
    directions: NDArray[Any] | None = None
    has_lengths: bool = False
    """The `positions` are in metres, not in pixels."""
    is_probe_named: bool = False
    """The probe has a source of its own, from which nothing else was taken."""
    is_raw: bool | None = False
    """Whether a scan's frames are yet to be cropped or binned; None if large ones may be.

    Their optics may then have an oblong pixel, and lack a probe that has the reduced size.
    """

    @property
    def is_scanned(self) -> bool:
        return any(one is not None for one in (self.probe, self.positions, self.geometry.step))

    @property
    def has_places(self) -> bool:
        """Whether the scan's positions are stated, one by one or as a raster."""
        return self.positions is not None or self.geometry.step is not None

    @property
    def is_fourier(self) -> bool:
        has_lens = self.geometry.numerical_aperture is not None
        return self.has_leds or (has_lens and not self.geometry.is_of_microscope)

    @property
    def has_leds(self) -> bool:
        return self.directions is not None or self.geometry.leds is not None

    @property
    def is_microscope(self) -> bool:
        return self.geometry.is_of_microscope and not self.has_leds

    def at_lengths(self, positions: NDArray[Any]) -> Self:
        """With the positions in metres that a scan's file records."""
        if self.geometry.raster is not None:
            raise InputError(
                "The file has positions. To replace them, `Geometry(raster=...)` needs "
                "`Geometry(step=...)`."
            )
        return replace(self, positions=positions, has_lengths=True)

    def optics(self, shape: Shape) -> Optics:
        """The optics that make frames of this shape."""
        is_coded = self.masks and not (self.is_scanned or self.geometry.distances)
        if (self.geometry.focal_length or self.geometry.detector_pixel) and not is_coded:
            raise InputError(
                "`Geometry(focal_length=..., detector_pixel=...)` are for far-field frames behind "
                "`masks=...`."
            )
        for name in ("detector_distance", *self.geometry.scan_keywords):
            if vars(self.geometry)[name] is not None and not self.is_scanned:
                raise InputError(f"`Geometry({name}=...)` is for a scan, with `positions=...`.")
        if self.is_fourier:
            return self._fourier(shape)
        if self.is_microscope:
            return self._microscope(shape)
        if self.centered is not None and self.geometry.distances is not None:
            raise InputError("Near-field frames have no zero frequency; leave out `centered=...`.")
        if self.modes is not None and not self.is_scanned:
            raise InputError("`modes=...` is for ptychography, which needs `positions=...`.")
        if self.is_scanned:
            return self._ptychography(shape)
        return self._coded(shape) if self.geometry.distances is None else self._near_field(shape)

    @property
    def makes_one_hologram(self) -> bool:
        """Whether it is a near-field instrument with one distance, and no masks or probe."""
        distances = self.geometry.distances
        if distances is None or self.masks is not None or self.is_scanned or self.is_microscope:
            return False
        return self.geometry.is_auto or len(distances) == 1

    def fits(self, shape: Shape) -> bool:
        """Whether the instrument can make frames of this shape."""
        try:
            self.optics(shape)
        except InputError:
            return False
        return True

    def amend(self, optics: Any, shape: Shape) -> Any:
        """Recorded optics, with each part that this instrument states put in."""
        geometry, optics = self.geometry, optics.sized(shape[-3:])
        shape = optics.frames_shape
        pixel = geometry.object_pixel(shape[1:])
        stated: dict[str, Any] = {
            "masks": self.masks,
            "probe": self._probe_for(shape),
            "positions": self.in_pixels(shape, pixel or optics.field_pixel),
            "modes": self.modes,
            "directions": self._directions(),
            "numerical_aperture": geometry.numerical_aperture,
            "centered": self.centered,
            "distances": geometry.planes(shape[0]) if geometry.z_step else geometry.distances,
            "condenser_aperture": geometry.condenser_aperture,
            "refractive_index": geometry.refractive_index,
            "sources": geometry.sources,
            "wavelength": geometry.wavelength,
            "pixel_size": pixel,
            "focal_length": geometry.focal_length,
            "detector_pixel": geometry.detector_pixel,
            **geometry.scan_keywords,
        }
        changes = {name: value for name, value in stated.items() if value is not None}
        if geometry.bead and not isinstance(optics, BeadStack):
            raise InputError(f"The scan's {type(optics).__name__} optics take no `bead=True`.")
        if isinstance(optics, Ptychography) and changes.pop("distances", None) is not None:
            changes["distance"] = geometry.one_distance()
        if isinstance(optics, Ptychography) and geometry.radiation:
            changes["radiation"] = geometry.radiation
        if "positions" in changes:
            changes["shape"] = None
        if foreign := sorted((changes.keys() - {f.name for f in fields(optics)}) & stated.keys()):
            option = f"{foreign[0]}=..."
            if hasattr(geometry, foreign[0]):
                option = f"Geometry({option})"
            raise InputError(f"The scan's {type(optics).__name__} optics take no `{option}`.")
        if isinstance(optics, NearField) and geometry.distances is not None:
            changes["distance_range"] = geometry.distance_range
            if geometry.is_auto:
                _require_one_frame(shape)
                changes.update(distances=None, focus_distance=geometry.focus_distance)
        if self.masks is not None:
            counts = (shape[0], 1) if isinstance(optics, NearField) else shape[:1]
            changes["masks"] = _aligned(self.masks, [(n, *optics.field_shape) for n in counts])
        amended = replace(optics, **changes) if changes else optics
        if amended.frames_shape != shape:
            raise InputError(
                f"The options give frames of {shape_text(amended.frames_shape)}, "
                f"which do not match the scan's {shape_text(shape)}."
            )
        return amended

    def _coded(self, shape: Shape) -> CodedDiffraction:
        geometry = self.geometry
        lengths = {
            name: vars(geometry)[name] for name in ("focal_length", "wavelength", "detector_pixel")
        }
        is_raw = geometry.focal_length is not None or geometry.detector_pixel is not None
        if self.masks is None or (geometry.wavelength is not None and not is_raw):
            raise InputError(
                "`Geometry(wavelength=...)` needs `Geometry(distances=...)` for the near field, or "
                "`Geometry(focal_length=..., detector_pixel=...)` for the far field."
            )
        smaller = [
            (count, height, width)
            for count, height, width in map(self.masks.shape, self.masks.axes)
            if count == shape[0] and (is_raw or (height < shape[1] and width < shape[2]))
        ]
        masks = _aligned(self.masks, [shape, *smaller])
        detector = None if masks.shape == shape and not is_raw else (shape[1], shape[2])
        return CodedDiffraction(masks, self.centered, detector, geometry.pixel_size, **lengths)

    def _near_field(self, shape: Shape) -> NearField:
        if self.geometry.is_auto and self.masks is None:
            wavelength, pixel_size = self.geometry.scale()
            _require_one_frame(shape)
            return NearField(
                None,
                wavelength=wavelength,
                pixel_size=pixel_size,
                shape=(shape[1], shape[2]),
                distance_range=self.geometry.distance_range,
                focus_distance=self.geometry.focus_distance,
            )
        distances, wavelength, pixel_size = self.geometry.near_field()
        masks = _aligned(self.masks, [shape, (1, *shape[1:])]) if self.masks else None
        if len(distances) != shape[0] and (
            len(distances) > 1 or masks is None or len(masks) != shape[0]
        ):
            hint = f" {_AS_A_SERIES}" * (len(distances) == 1)
            raise InputError(f"There are {len(distances)} distances for {_frames(shape)}.{hint}")
        return NearField(
            distances,
            wavelength=wavelength,
            pixel_size=pixel_size,
            masks=masks,
            shape=(shape[1], shape[2]),
        )

    def _ptychography(self, shape: Shape) -> Ptychography:
        geometry, stated = self.geometry, self._probe_for(shape)
        pixel = geometry.object_pixel(shape[1:], may_be_oblong=self.is_raw is not False)
        if (positions := self.in_pixels(shape, pixel)) is None or self.masks is not None:
            raise InputError(
                "Ptychography needs `positions=...` or `Geometry(step=...)`, and takes no "
                "`masks=...`."
            )
        window = shape[1:] if stated is None else stated.shape[-2:]
        if (len(positions), *window) != shape:
            probe = "" if stated is None else f" and a probe of {shape_text(window)}"
            raise InputError(f"{len(positions)} positions{probe} do not match {_frames(shape)}.")
        if geometry.distances is not None:
            geometry.near_field()
        lengths = geometry.one_distance(), geometry.wavelength, pixel
        optics = Ptychography(
            stated,
            positions,
            *lengths,
            self.centered,
            modes=self.modes,
            window=(shape[1], shape[2]),
            radiation=geometry.radiation,
            **geometry.scan_keywords,
        )
        check_size("The object under these positions", optics.field_shape, itemsize=8)
        return optics

    def _probe_for(self, shape: Shape) -> NDArray[Any] | None:
        is_raw = min(shape[1:]) >= LARGE_FRAME if self.is_raw is None else self.is_raw
        is_smaller = self.probe is not None and np.less(self.probe.shape[-2:], shape[1:]).all()
        return None if is_raw and is_smaller and self.is_probe_named else self.probe

    def _fourier(self, shape: Shape) -> FourierPtychography:
        geometry, directions = self.geometry, self._directions()
        if self.is_scanned or self.masks or geometry.distances or geometry.is_of_microscope:
            raise InputError(
                "Fourier ptychography takes no masks, positions, probe, distances or condenser."
            )
        if directions is None or not (
            geometry.wavelength and geometry.pixel_size and geometry.numerical_aperture
        ):
            raise InputError(
                "A lens needs `Geometry(numerical_aperture=..., wavelength=..., pixel_size=...)`. "
                "Add `Geometry(z_step=...)` for a stack through focus, or for Fourier ptychography "
                "`directions=...` or `Geometry(leds=...)`."
            )
        if len(directions) != shape[0]:
            raise InputError(f"There are {len(directions)} directions for {_frames(shape)}.")
        optics = FourierPtychography(
            directions,
            wavelength=geometry.wavelength,
            pixel_size=geometry.pixel_size,
            numerical_aperture=geometry.numerical_aperture,
            shape=(shape[1], shape[2]),
        )
        check_size("The object under this aperture", optics.field_shape, itemsize=8)
        return optics

    def _microscope(self, shape: Shape) -> Microscope | BeadStack:
        geometry = self.geometry
        others = self.masks, self.centered, self.modes, geometry.focus_distance
        if self.is_scanned or any(one is not None for one in others):
            raise InputError("A microscope takes no masks, positions, probe or focus distance.")
        distances = geometry.planes(shape[0])
        needed = {
            "numerical_aperture": geometry.numerical_aperture,
            "wavelength": geometry.wavelength,
            "pixel_size": geometry.pixel_size,
        }
        lacking = [name for name, value in needed.items() if value is None]
        if lacking := lacking + ["z_step"] * (distances is None and geometry.sources is None):
            arguments = ", ".join(f"{name}=..." for name in lacking)
            raise InputError(f"A microscope also needs `Geometry({arguments})`.")
        if geometry.bead and (geometry.sources or geometry.condenser_aperture):
            raise InputError("A bead shines by itself, and takes no condenser or sources.")
        lens: dict[str, Any] = {
            **needed,
            "refractive_index": geometry.refractive_index or 1.0,
            "shape": shape[1:],
        }
        light: dict[str, Any] = {
            "condenser_aperture": geometry.condenser_aperture,
            "sources": geometry.sources,
        }
        planes = 0.0 if distances is None else distances
        optics = BeadStack(planes, **lens) if geometry.bead else Microscope(planes, **lens | light)
        if (count := len(optics.distances)) != shape[0]:
            kind = "distances" if geometry.sources is None else "sources"
            raise InputError(f"There are {count} {kind} for {_frames(shape)}.")
        return optics

    def _directions(self) -> NDArray[Any] | None:
        if (of_array := self.geometry.led_directions()) is not None and self.directions is not None:
            raise InputError("Give `directions=...` or `Geometry(leds=...)`, not both.")
        return self.directions if of_array is None else of_array

    def in_pixels(self, shape: Shape, pixel: float | None) -> NDArray[Any] | None:
        """The positions, from those that are stated or from the raster."""
        if self.geometry.step is not None and self.positions is not None:
            raise InputError("Give `positions=...` or `Geometry(step=...)`, not both.")
        if self.geometry.step is None and not self.has_lengths:
            return self.positions
        if pixel is None:
            raise InputError(
                "Positions in lengths need the object's pixel: give `Geometry(pixel_size=...)`, "
                "or `Geometry(pixel_angle=..., wavelength=...)`."
            )
        lengths = (
            self.geometry.raster_positions(shape[0]) if self.positions is None else self.positions
        )
        return np.asarray(lengths - lengths.min(axis=0)) / pixel


def read_probe(file: ArrayFile) -> NDArray[Any]:
    """The illumination's complex field, or its modes first."""
    probe = file.pick("probe").squeeze()
    if probe.ndim == 3 and probe.shape[2] <= MOST_MODES < probe.shape[0]:
        probe = np.moveaxis(probe, 2, 0)
    if probe.ndim != 2 and not (probe.ndim == 3 and len(probe) < min(probe.shape[1:])):
        raise InputError(
            f"The probe in {file.path} is {shape_text(probe.shape)}, not one image or a few modes."
        )
    return probe


def _aligned(masks: Stack, shapes: list[Shape]) -> NDArray[Any]:
    """The masks in the first of `shapes` that they can take. The frames have the very first."""
    for shape in shapes:
        if (axis := masks.axis_for(shape)) is not None:
            return masks.frames(axis)
    raise InputError(
        f"The masks in {masks.file.path} ({shape_text(masks.array.shape)}) do not match "
        f"{_frames(shapes[0])}: each frame needs its own mask, of the same size or, in the far "
        "field, smaller both ways."
    )


def _require_one_frame(shape: Shape) -> None:
    if shape[0] != 1:
        raise InputError(
            f"The distance can be found for one frame, not for {_frames(shape)}. Give each its "
            f"own in `Geometry(distances=...)`. {_AS_A_SERIES}"
        )


def _frames(shape: Shape) -> str:
    return f"the frames ({shape[0]} of {shape_text(shape[1:])})"
