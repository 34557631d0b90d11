"""Which axis of a stack counts the frames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.records.sizes import shape_text

Shape = tuple[int, ...]

_FEW_FRAMES = 16


@dataclass(frozen=True)
class Stack:
    """Frames as a file stores them, and the axes that may count them, likeliest first."""

    array: NDArray[Any]
    axes: tuple[int, ...]
    file: ArrayFile

    @classmethod
    def of(cls, array: NDArray[Any], file: ArrayFile, frame_axis: int | None = None) -> "Stack":
        """`frame_axis` is likeliest, then the format's habit: last for MATLAB, else first."""
        if frame_axis is not None and not -3 <= frame_axis < 3:
            raise InputError(f"The frame axis must be 0, 1, 2 or -1, not {frame_axis}.")
        frames = array.squeeze()
        if frames.ndim == 2:
            return cls(frames[np.newaxis], (0,), file)
        if frames.ndim != 3:
            raise InputError(
                f"The array in {file.path} is {shape_text(array.shape)}, "
                "which is neither an image nor a stack of images. If it has several channels, save "
                "one. If it has several times or positions, reconstruct it as a series."
            )
        if file.series:
            return cls(frames, (0,), file)
        axes = (2, 0) if file.suffix == ".mat" else (0, 2)
        return cls(frames, axes if frame_axis is None else (frame_axis % 3, *axes), file)

    def shape(self, axis: int) -> Shape:
        """The shape `(S, H, W)` if `axis` counts the frames."""
        return np.moveaxis(self.array, axis, 0).shape

    def frames(self, axis: int) -> NDArray[Any]:
        """The frames, first and in C order: the same bytes whichever way they were stored."""
        return np.ascontiguousarray(np.moveaxis(self.array, axis, 0))

    def axis_for(self, shape: Shape) -> int | None:
        """The likeliest axis that gives `shape`, if any does."""
        return next((axis for axis in self.axes if self.shape(axis) == shape), None)

    def choose_axis(self, fitting: list[int]) -> int:
        """Choose among the axes that fit the rest of the scan: by square frames, else by habit."""
        if len(fitting) == 1:
            return fitting[0]
        usual, other = fitting
        count, height, width = self.shape(usual)
        other_count, other_height, other_width = self.shape(other)
        if height == width:
            return usual
        if other_height == other_width:
            # 12x12x100 is a few oblong frames sooner than a hundred tiny ones.
            return usual if count <= _FEW_FRAMES and other_count > 3 * count else other
        # 77x93x12 is hardly 77 narrow strips. But 200x32x48 is no better as 48 frames of 200x32.
        strips = count > min(height, width) and count > 3 * other_count
        return other if strips and other_count <= min(other_height, other_width) else usual

    def describe(self, axis: int) -> str:
        """A sentence that tells the user how the stack was read."""
        if series := self.file.series:
            return f"Read {self._reading(axis)} from {self.file.path}, {series.describe()}."
        where = ("first", "middle", "last")[axis]
        return f"Read {self._reading(axis)} from {self.file.path}, frames on the {where} axis."

    def _reading(self, axis: int) -> str:
        count, *frame = self.shape(axis)
        return f"{count} frame{'s' * (count != 1)} of {shape_text(tuple(frame))}"
