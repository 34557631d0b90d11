"""One item after another through one instrument.

The first good item is surveyed in full. Each later one starts from the instrument as the last one
left it, but never from the last picture, and its prior goes on learning.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from phaseless.backend import Array, like, own_threads, to_numpy, workplace
from phaseless.catalogue import DEFAULT_METHOD, method_from
from phaseless.errors import FramesError, InputError
from phaseless.methods import Method
from phaseless.optics import as_optics
from phaseless.records import Result
from phaseless.records.sizes import shape_text

from .precedent import Precedent
from .reconstruction import solution_of
from .request import Request
from .solving import Callback, Solution

_SAMPLE = 10_000  # pixels, by which two fields' constant phases are compared
_ROUNDS = 4


class Series:
    """What earlier items have shown. A copy may go on with other items elsewhere."""

    def __init__(self, optics: Any, method: str | Method = DEFAULT_METHOD, **keywords: Any) -> None:
        """The `keywords` are those of `reconstruct`."""
        self._optics, self._method, self._keywords = optics, method_from(method), keywords
        self._precedents: tuple[Precedent, ...] = ()
        self._reference: np.ndarray | None = None
        """A sample of the first good field."""
        self._shape: tuple[int, ...] = ()
        self._frame: tuple[int, ...] = ()

    @property
    def is_calibrated(self) -> bool:
        return self._reference is not None

    @own_threads()
    def reconstruct(self, intensities: Array, **own: Any) -> Result:
        """The next item, whose `own` keywords replace those of the series.

        Frames that cannot be used give a field of zeros, and doubts that say why.
        """
        keywords = self._keywords | own
        optics = as_optics(self._optics, np.shape(intensities))
        try:
            if self.is_calibrated and np.shape(intensities)[-2:] != self._frame:
                raise FramesError(f"The frames are not {shape_text(self._frame)} like the others.")
            solution = self._solved(intensities, optics, **keywords)
        except InputError as error:
            # Until an item has been solved, the fault may lie in the settings.
            if not (self.is_calibrated or isinstance(error, FramesError)):
                raise
            return self._blank(optics, str(error), workplace(None, intensities))
        self._precedents, self._frame = solution.precedents, np.shape(intensities)[-2:]
        return self._with_same_constant(solution.result, keywords.get("empty"))

    def _solved(
        self,
        intensities: Array,
        optics: Any,
        *,
        callback: Callback = None,
        progress: bool = False,
        device: Any = None,
        **keywords: Any,
    ) -> Solution:
        place, precedents = workplace(device, intensities), self._precedents
        request = Request(intensities, optics, place, precedents=precedents, **keywords)
        return solution_of(request, self._method, callback, progress=progress)

    def _blank(self, optics: Any, reason: str, home: Array) -> Result:
        field = like(np.zeros(self._shape or optics.field_shape, np.complex64), home)
        return Result(field, self._method.name, self._method, None, optics, doubts=(reason,))

    def _with_same_constant(self, result: Result, empty: Array | None) -> Result:
        """Turned so that most of its phase, or that of the `empty` beam, is the first field's."""
        field = to_numpy(result.field)
        step = max(round((field.shape[-2] * field.shape[-1] / _SAMPLE) ** 0.5), 1)
        sample = field[..., ::step, ::step]
        if empty is not None and np.shape(empty) == field.shape[-2:]:
            sample = sample * (to_numpy(empty)[::step, ::step] != 0)
        if self._reference is None and result.trusted:
            self._reference, self._shape = sample.copy(), field.shape
        elif field.shape == self._shape and field.dtype.kind == "c":
            assert self._reference is not None
            return _turned(result, _commonest_phase(self._reference * sample.conj()))
        return result


def _commonest_phase(products: np.ndarray) -> np.ndarray:
    """Of each image, by mean shift. Unlike the mean, it does not follow an object that moves."""
    angles, weights = np.angle(products), abs(products)
    found = np.angle(products.sum(axis=(-2, -1), keepdims=True))
    for _ in range(_ROUNDS):
        gaps = (angles - found + np.pi) % (2 * np.pi) - np.pi
        width = np.quantile(abs(gaps), 0.5, weights=weights + 1e-30, method="inverted_cdf")
        near = weights * np.exp(-((gaps / (2 * width + 1e-6)) ** 2))
        sums = (one.sum(axis=(-2, -1), keepdims=True) for one in (near * gaps, near + 1e-30))
        found = found + np.divide(*sums)
    return found


def _turned(result: Result, phase: np.ndarray) -> Result:
    def turned(image: Array | None, share: float = 1.0) -> Array:
        if image is None:
            return None
        # Adding 0 clears the signs of zeros, which would give them a phase of ±π.
        return image * like(np.exp(1j * share * phase).astype(np.complex64), image) + 0

    return replace(
        result,
        field=turned(result.field),
        patch_image=turned(result.patch_image),
        thick_slices=turned(result.thick_slices, 1 / len(result.slices)),
        unwrapped=None if result.unwrapped is None else result.unwrapped + phase.item(),
    )
