"""The phase of a stack: unwrapped, and with the same zero in all items."""

from collections.abc import Iterable, Iterator
from math import ceil
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from phaseless.unwrapping import unwrap

Image = NDArray[Any]

_TURN = 2 * np.pi
_SAMPLE = 100  # pixels each way, by which a constant is found
_BLOCK = 8  # pixels each way, by which wraps are gathered into clusters
_MARGIN = 0.02  # of a projection's width, on each side
_TOLERANCE = 0.01  # radians


def unwrapped_phase(field: Image, amplitude: Image, material: Any) -> Image:
    """Zero where the field is. A graph cut is slow, and so kept for phases that need it."""
    is_lit = bool(amplitude.all())
    is_tied = is_lit and isinstance(material, Real)
    if is_tied and (tied := _from_amplitude(field, amplitude, float(material))) is not None:
        return tied
    phase = np.angle(field)
    if np.ptp(phase) < np.pi:
        return phase
    wraps = [np.rint(np.diff(phase, axis=axis) / _TURN) for axis in (0, 1)]
    for shortcut in (_along_rows, _in_boxes) if is_lit else ():
        if (unwrapped := shortcut(phase, *wraps)) is not None:
            return unwrapped
    return np.nan_to_num(unwrap(field))


def _from_amplitude(field: Image, amplitude: Image, ratio: float) -> Image | None:
    """One material's phase is (δ/β)·ln|field|, even across edges too steep to unwrap."""
    phase = np.log(amplitude / _sample(amplitude).mean())
    phase *= ratio
    gaps = _sample(field) * np.exp(-1j * _sample(phase))
    if abs(np.angle(gaps * gaps.sum().conj())).max() > _TOLERANCE:
        return None
    constant = np.angle(gaps.sum())
    phase += float(constant - _TURN * _turns(_sample(phase) + constant))
    return phase


def _along_rows(phase: Image, down: Image, across: Image) -> Image | None:
    """Itoh's sum of the wraps, if it is the same along every path."""
    if not np.array_equal(np.diff(down, axis=1), np.diff(across, axis=0)):
        return None
    first = np.append(np.float32(0), down[:, 0].cumsum())[:, None]
    turns = np.hstack([first, across]).cumsum(axis=1)
    return np.asarray(phase - _TURN * (turns - round(np.median(_sample(turns)))))


def _in_boxes(phase: Image, down: Image, across: Image) -> Image | None:
    """By a graph cut in a box around each cluster of wraps, if none reaches its box's rim."""
    marks = np.zeros([ceil(length / _BLOCK) for length in phase.shape], bool)
    for wraps in (down, across):
        marks[*np.floor_divide(wraps.nonzero(), _BLOCK)] = True
    marks, boxes, count = ndimage.maximum_filter(marks, 3), [], 0
    while marks.sum() > count:  # boxes that overlap become one
        count = marks.sum()
        for box in (boxes := ndimage.find_objects(ndimage.label(marks)[0])):
            marks[box] = True
    if marks.mean() > 1 / 2:
        return None
    unwrapped = phase.copy()
    for box in boxes:
        part = tuple(slice(_BLOCK * side.start, _BLOCK * side.stop) for side in box)
        turns = np.rint((unwrap(np.exp(1j * phase[part])) - phase[part]) / _TURN)
        rims = [
            turns.take(end, axis)
            for axis, side in enumerate(box)
            for end, is_inside in ((0, side.start > 0), (-1, side.stop < marks.shape[axis]))
            if is_inside
        ]
        if np.ptp(rim := np.concatenate(rims)):
            return None
        unwrapped[part] += _TURN * (turns - rim[0])
    return unwrapped


def margins(shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """A projection's left and right edge, where the beam passes beside the sample."""
    marks, width = np.zeros(shape, bool), ceil(_MARGIN * shape[-1])
    marks[:, :width] = marks[:, -width:] = True
    return marks


def zeroed_in(empty: NDArray[np.bool_], phase: Image, amplitude: Image) -> Image:
    """With a median of zero where the beam is `empty`."""
    is_lit = amplitude > 0
    if not (values := phase[empty & is_lit]).size:
        return phase
    return np.subtract(phase, np.median(values), out=phase, where=is_lit)


def without_jumps(phases: Iterable[Image], trusted: Iterable[bool], times: int) -> Iterator[Image]:
    """Each moved by whole turns towards the last trusted one. A new film begins after `times`."""
    last: Image | None = None
    for number, (phase, is_trusted) in enumerate(zip(phases, trusted, strict=True)):
        last = last if number % times else None
        if last is not None:
            gaps = (_sample(phase) - last)[(last != 0) & (_sample(phase) != 0)]
            if gaps.size and (turns := _turns(gaps)):
                np.subtract(phase, _TURN * turns, out=phase, where=phase != 0)
        if is_trusted or (last is None and phase.any()):
            last = _sample(phase).copy()
        yield phase


def _turns(phases: Image) -> int:
    return round(float(np.median(phases)) / _TURN)


def _sample(image: Image) -> Image:
    return image[tuple(slice(None, None, ceil(length / _SAMPLE)) for length in image.shape)]
