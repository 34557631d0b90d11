"""The tiles of a large view: holograms, a microscope's stack, or pictures under an LED array.

They are a series, whose first item is the tile that shows most.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from math import ceil, prod
from typing import Any

import numpy as np
from scipy import ndimage
from skimage.transform import resize

from phaseless.backend import Array, computing_on, dct2, phasor, single, to_numpy
from phaseless.checks.inputs import of_shape, per_pixel, usable_frames
from phaseless.errors import FramesError, InputError
from phaseless.instruments import Microscope, NearField, instrument_of
from phaseless.instruments.fourier.optics import FourierPtychography, fourier
from phaseless.instruments.fourier.wide_view import (
    curvature_between,
    likely_tilt,
    seen_from_middle,
    without_bowl,
)
from phaseless.methods import Method
from phaseless.optics import Optics
from phaseless.pipeline.memory import check_bytes, needed_memory
from phaseless.pipeline.preparation import prepare
from phaseless.pipeline.request import Request
from phaseless.pipeline.solving import Solution, solved
from phaseless.records import Result
from phaseless.unwrapping.least_squares import unwrapped_cosines

from .solving import Tiling
from .view_mosaic import ViewMosaic, Window, middle_of

_MOST_BYTES = 3e9  # of a view that is solved whole
_MOSAIC_BYTES = 60  # for each pixel of the field: the tiles, their sum, and its corrections
_PER_PIXEL = ("intensities", "valid", "dark", "flat")
_OF_OBJECT = ("empty", "start")
_PILOT = 6  # margins, in the side of a window that is only to show the LEDs' directions
_USUAL_ERROR = 0.1  # radians, for a method that does not state its own
_DARK = 0.05  # of the brightest tile's light; behind a stop, an offset or stray light reads less
_LEAST_VALID = 0.02  # of a tile's pixels; its neighbours hold those too
_SLOW = 0.1  # of a tile's side: the deviation of the blur that leaves the whole view's part


def is_too_large(request: Request, method: Method) -> bool:
    optics = request.optics
    if (size := optics.tile_size) is None or method.is_preview or request.support is not None:
        return False
    is_wide = prod(optics.frames_shape[1:]) > 2 * size.side**2 and not request.channels()
    return is_wide and (size.is_better or needed_memory(optics, method, np.zeros(0)) > _MOST_BYTES)


class ViewTiling(Tiling):
    def __init__(self, request: Request, method: Method) -> None:
        """All frames are checked on the way."""
        optics = request.optics
        assert optics.tile_size is not None
        check_bytes(optics, _MOSAIC_BYTES * prod(optics.field_shape), np.zeros(0))
        self._size, self._shape = optics.tile_size, optics.frames_shape[1:]
        self._scale = optics.field_shape[0] // self._shape[0]
        self.request, self._method = _with_arrays(request), method
        cuts = [_cuts(length, self._size.side, self._size.margin) for length in self._shape]
        self._stop = self._field_stop()
        if self._stop is not None:
            valid = ~self._stop & (True if self.request.valid is None else self.request.valid)
            self.request = replace(self.request, valid=valid)
        windows: list[Any] = list(product(*cuts))
        lights, contrasts = np.transpose([self._light_and_contrast(one) for one in windows])
        if not lights.max() > 0:
            raise FramesError("The valid pixels are all zero or negative: there is no light.")
        by_contrast = [windows[n] for n in contrasts.argsort() if lights[n] > _DARK * lights.max()]
        left = by_contrast.copy()
        self._windows: list[Any] = [left.pop()]
        while left:  # the instrument changes least from one tile to the next
            last = middle_of(self._windows[-1])
            left.sort(key=lambda one: -np.hypot(*(middle_of(one) - last)))
            self._windows.append(left.pop())
        self.count, self._precedents = len(self._windows), request.precedents
        self._dark = len(windows) - self.count
        self._mosaic = ViewMosaic(optics.field_shape, self._scale * self._size.margin)
        self._finds_curvature = False
        if isinstance(optics, FourierPtychography) and optics.curvature is None and request.refine:
            self._finds_curvature, curvature = True, self._curvature(by_contrast)
            self.request = replace(self.request, optics=optics.changed(curvature=curvature))

    def solve(self, number: int, method: Method) -> Result | None:
        window = self._windows[number]
        request = replace(self._part(window), precedents=self._precedents)
        try:
            result, self._precedents = solved(request, method, None, None)
        except FramesError:
            if not number:
                raise
            self._dark += 1
            return None
        field, tilt, optics = to_numpy(result.field), 0.0, self.request.optics
        if isinstance(optics, FourierPtychography) and self.request.refine:
            tilt = likely_tilt(field) / (result.phase_error or _USUAL_ERROR)
        elif isinstance(optics, FourierPtychography):
            field = seen_from_middle(optics, field, middle_of(window))
        if not optics.is_complete and isinstance(optics, NearField):  # the others take its distance
            self.request = replace(self.request, optics=result.optics.of_tile(self._shape))
            self._precedents = ()
        field = field if self._stop is None else field * ~self._stop[window]
        self._mosaic.add(self._on_field(window), field, tilt if np.iscomplexobj(field) else 0.0)
        return result

    def place(self, number: int) -> str:
        row, column = middle_of(self._windows[number])
        return f"lies around row {row:.0f}, column {column:.0f} of the frames"

    @property
    def field(self) -> np.ndarray:
        return self._mosaic.field

    def joined(self) -> list[float]:
        return self._mosaic.joined()

    def finished(self, result: Result) -> Solution:
        optics, field = result.optics.of_tile(self._shape), self.field
        if self._finds_curvature:
            optics, field = without_bowl(optics, field, self._mosaic.middles, self._mosaic.slopes)
        notes = [
            f"Cut the view into {self.count} overlapping tiles. The optics, the noise, the prior "
            "and the following notes are those of the first."
        ]
        notes += [f"The field is zero in {self._dark} tiles without light."] * bool(self._dark)
        result = replace(result, field=field, optics=optics, notes=(*notes, *result.notes))
        if result.central_frame is not None:
            central = np.hypot(*optics.directions.T).argmin()
            result = replace(result, central_frame=single(self.request.intensities[central]))
        if self.request.bounds is None:
            result = result if result.doubts else self._with_slow_phase(result)
            field = result.field
            field *= phasor(-np.angle(field.sum()))
        return Solution(result, self._precedents)

    def _curvature(self, by_contrast: list[Any]) -> float:
        """From the far ends of the tile that shows most, and of the best one far from that."""
        middles = np.array([middle_of(one) for one in by_contrast])
        if not (distances := np.hypot(*(middles - middles[-1]).T)).any():
            return 0.0
        pair = middles[[-1, np.flatnonzero(distances > distances.max() / 2)[-1]]]
        sides = np.array([one.stop - one.start for one in by_contrast[0]])
        half = min(_PILOT * self._size.margin, *sides) // 2
        pair = (pair + np.sign(pair - pair[::-1]) * (sides // 2 - half)).astype(int)
        parts = (self._part(tuple(map(slice, one - half, one + half))) for one in pair)
        with computing_on(self.request.workplace):
            first, second = (prepare(one, self._method).problem.model for one in parts)
        return curvature_between(fourier(first), fourier(second), pair[1] - pair[0])

    def _with_slow_phase(self, result: Result) -> Result:
        """That of the whole view in larger pixels, if those still hold its fringes."""
        factor = ceil(max(self._shape) / self._size.side)
        if factor > self._size.most_binning or (optics := result.optics.binned(factor)) is None:
            return result

        def binned(image: np.ndarray) -> np.ndarray:
            height, width = optics.field_shape
            blocks = image[..., : factor * height, : factor * width]
            means = blocks.reshape(*image.shape[:-2], height, factor, width, factor).mean((-3, -1))
            return np.asarray(means == 1 if image.dtype == bool else means)

        coarse = _mapped(self.request, optics, binned, binned)
        coarse = replace(coarse, noise=None, saturation=None, precedents=())
        whole = solved(coarse, self._method, None, None).result
        if not whole.trusted:
            return result
        products = to_numpy(whole.field) * binned(result.field).conj()
        lacking = dct2(unwrapped_cosines(products), inverse=True)
        lacking = ndimage.gaussian_filter(lacking, _SLOW * self._size.side / factor)
        field = result.field * phasor(single(resize(lacking, result.field.shape, order=1)))
        errors = (one.phase_error for one in (result, whole) if one.phase_error)
        return replace(result, field=field, phase_error=max(errors, default=None))

    def _on_field(self, window: Window) -> Window:
        rows, columns = (slice(self._scale * one.start, self._scale * one.stop) for one in window)
        return rows, columns

    def _part(self, window: Any) -> Request:
        optics = self.request.optics.of_tile(tuple(int(one.stop - one.start) for one in window))
        on_field = self._on_field(window)
        return _mapped(
            self.request, optics, lambda one: one[..., *window], lambda one: one[on_field]
        )

    def _light_and_contrast(self, window: Window) -> tuple[float, float]:
        """Of the brightest frame: its bright places' light, and its detail's power less noise.

        The second counts for little if any part is dark.
        """
        part = self._part(window)
        frames, valid = usable_frames(part.intensities, part.optics, part.valid, part.dark)
        brightest = frames.sum(axis=(1, 2)).argmax()
        frame, valid = frames[brightest].astype(float), valid[brightest]
        if valid.mean() < _LEAST_VALID or not (level := frame[valid].mean()) > 0:
            return 0.0, 0.0
        least, light = np.quantile(ndimage.uniform_filter(frame, 8), [0.05, 0.98])
        detail = np.where(valid, frame / level, 1)
        detail -= ndimage.uniform_filter(detail, 16)
        return light, float(np.mean(detail[1:] * detail[:-1]) * least)

    def _field_stop(self) -> np.ndarray | None:
        """What lies behind one. A tile that is mostly dark could not tell."""
        request = self.request
        if not isinstance(request.optics, Microscope | NearField):
            return None
        frames = usable_frames(request.intensities, request.optics, request.valid, request.dark)
        instrument = instrument_of(request.optics, refine=request.refine)
        instrument.unusable(*frames)
        return instrument.unlit


def _cuts(length: int, most: int, margin: int) -> list[slice]:
    """The fewest parts of one size, which is at `most` so long, that overlap by two margins."""
    count = max(ceil((length - 2 * margin) / (most - 2 * margin)), 1)
    side = ceil((length - 2 * margin) / count) + 2 * margin
    return [slice(n, n + side) for n in np.linspace(0, length - side, count).astype(int).tolist()]


def _with_arrays(request: Request) -> Request:
    """With NumPy's arrays, of the right shapes, for all that has to be cut."""
    shape = request.optics.frames_shape
    frames = of_shape(to_numpy(request.intensities), shape)
    arrays: dict[str, Any] = {
        name: per_pixel(array, name, shape)
        for name in _PER_PIXEL[1:]
        if (array := getattr(request, name)) is not None
    }
    for name in _OF_OBJECT:
        if (array := getattr(request, name)) is not None:
            arrays[name] = to_numpy(array)
            if arrays[name].shape != (wanted := request.optics.field_shape):
                raise InputError(f"`{name}` must have shape {wanted}, not {arrays[name].shape}.")
    arrays |= {name: arrays[name] != 0 for name in ("valid", "empty") if name in arrays}
    if np.ma.isMaskedArray(request.intensities):
        arrays["valid"] = arrays.get("valid", True) & ~np.ma.getmaskarray(request.intensities)
    if "flat" in arrays:  # or each tile would have a unit of its own
        response = arrays["flat"] - np.asarray(arrays.get("dark", 0), np.float32)
        is_lit = np.isfinite(response) & (response > 0)
        arrays["flat_level"] = float(np.median(response[is_lit])) if is_lit.any() else None
    return replace(request, intensities=frames, **arrays)


def _mapped(
    request: Request,
    optics: Optics,
    of_frames: Callable[[np.ndarray], Array],
    of_object: Callable[[np.ndarray], Array],
) -> Request:
    """The request for these `optics`, with a function applied to each image."""
    images = {
        name: change(image)
        for names, change in ((_PER_PIXEL, of_frames), (_OF_OBJECT, of_object))
        for name in names
        if np.ndim(image := getattr(request, name))
    }
    if (empty := images.get("empty")) is not None and (empty.all() or not empty.any()):
        images["empty"] = None
    return replace(request, optics=optics, **images)
