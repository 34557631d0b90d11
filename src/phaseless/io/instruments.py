"""From what is known of an instrument to its optics."""

from dataclasses import dataclass, fields, replace
from typing import Any

from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape, Stack
from phaseless.io.geometry import Geometry
from phaseless.optics import CodedDiffraction, NearField, Ptychography
from phaseless.records.sizes import check_size, shape_text


@dataclass(frozen=True)
class Instrument:
    """A probe means ptychography, else distances the near field, else coded diffraction."""

    geometry: Geometry
    masks: Stack | None = None
    probe: NDArray[Any] | None = None
    positions: NDArray[Any] | None = None
    centered: bool | None = None

    def optics(self, shape: Shape) -> CodedDiffraction | NearField | Ptychography:
        """The optics that make frames of this shape."""
        if self.centered is not None and self.geometry.distances is not None:
            raise InputError("Near-field frames have no zero frequency; leave out `centered=...`.")
        if self.probe is not None or self.positions is not None:
            return self._ptychography(shape)
        return self._coded(shape) if self.geometry.distances is None else self._near_field(shape)

    @property
    def makes_one_hologram(self) -> bool:
        """Whether it is a near-field instrument with one distance, and no masks or probe."""
        distances = self.geometry.distances
        if distances is None or self.masks is not None or self.probe is not None:
            return False
        return self.geometry.is_auto or len(distances) == 1

    def fits(self, shape: Shape) -> bool:
        """Whether the instrument can make frames of this shape."""
        try:
            self.optics(shape)
        except InputError:
            return False
        return True

    def amend(self, optics: Any) -> Any:
        """Recorded optics, with each part that this instrument states put in."""
        geometry, shape = self.geometry, optics.frames_shape
        stated: dict[str, Any] = {
            "masks": self.masks,
            "probe": self.probe,
            "positions": self.positions,
            "centered": self.centered,
            "distances": geometry.distances,
            "wavelength": geometry.wavelength,
            "pixel_size": geometry.pixel_size,
        }
        changes = {name: value for name, value in stated.items() if value is not None}
        if isinstance(optics, Ptychography) and changes.pop("distances", None):
            changes["distance"] = geometry.one_distance()
        if self.positions is not None:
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
                changes["distances"] = None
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
        if self.masks is None or self.geometry.wavelength is not None:
            raise InputError(
                "`Geometry(wavelength=...)` is for the near field, which needs "
                "`Geometry(distances=...)` too."
            )
        smaller = [
            (count, height, width)
            for count, height, width in map(self.masks.shape, self.masks.axes)
            if count == shape[0] and height < shape[1] and width < shape[2]
        ]
        masks = _aligned(self.masks, [shape, *smaller])
        detector = None if masks.shape == shape else (shape[1], shape[2])
        return CodedDiffraction(masks, self.centered, detector, self.geometry.pixel_size)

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
            )
        distances, wavelength, pixel_size = self.geometry.near_field()
        masks = _aligned(self.masks, [shape, (1, *shape[1:])]) if self.masks else None
        if len(distances) != shape[0] and (
            len(distances) > 1 or masks is None or len(masks) != shape[0]
        ):
            raise InputError(f"There are {len(distances)} distances for {_frames(shape)}.")
        return NearField(
            distances,
            wavelength=wavelength,
            pixel_size=pixel_size,
            masks=masks,
            shape=(shape[1], shape[2]),
        )

    def _ptychography(self, shape: Shape) -> Ptychography:
        if self.probe is None or self.positions is None or self.masks is not None:
            raise InputError(
                "Ptychography needs `probe=...` and `positions=...`, and takes no `masks=...`."
            )
        if (len(self.positions), *self.probe.shape) != shape:
            raise InputError(
                f"{len(self.positions)} positions and a probe of {shape_text(self.probe.shape)} "
                f"do not match {_frames(shape)}."
            )
        geometry = self.geometry
        if geometry.distances is not None:
            geometry.near_field()
        lengths = geometry.one_distance(), geometry.wavelength, geometry.pixel_size
        optics = Ptychography(self.probe, self.positions, *lengths, self.centered)
        check_size("The object under these positions", optics.field_shape, itemsize=8)
        return optics


def read_probe(file: ArrayFile) -> NDArray[Any]:
    """One image of the illumination's complex field."""
    probe = file.pick("probe").squeeze()
    if probe.ndim != 2:
        raise InputError(f"The probe in {file.path} is {shape_text(probe.shape)}, not one image.")
    return probe


def read_positions(file: ArrayFile) -> NDArray[Any]:
    """Scan positions as `(S, 2)`, however they were stored."""
    positions = file.pick("positions").squeeze()
    if positions.ndim != 2 or 2 not in positions.shape or positions.dtype.kind == "c":
        raise InputError(
            f"The positions in {file.path} are {shape_text(positions.shape)}; "
            "they must be a row and a column, in pixels, for each frame."
        )
    return (positions if positions.shape[1] == 2 else positions.T).astype(float)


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
            "own in `Geometry(distances=...)`."
        )


def _frames(shape: Shape) -> str:
    return f"the frames ({shape[0]} of {shape_text(shape[1:])})"
