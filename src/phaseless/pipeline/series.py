"""One item after another through one instrument."""

from typing import Any

import numpy as np

from phaseless.backend import Array
from phaseless.catalogue import DEFAULT_METHOD, method_from
from phaseless.errors import FramesError, InputError
from phaseless.methods import Method
from phaseless.optics import as_optics
from phaseless.records import Result

from .reconstruction import reconstruct


class Series:
    """What earlier items have shown. A copy may go on with other items elsewhere."""

    def __init__(self, optics: Any, method: str | Method = DEFAULT_METHOD, **keywords: Any) -> None:
        """The `keywords` are those of `reconstruct`."""
        self._optics, self._method, self._keywords = optics, method_from(method), keywords
        self.is_calibrated = False

    def reconstruct(self, intensities: Array, **own: Any) -> Result:
        """The next item, whose `own` keywords replace those of the series."""
        try:
            result = reconstruct(intensities, self._optics, self._method, **self._keywords | own)
        except InputError as error:
            if not (self.is_calibrated or isinstance(error, FramesError)):
                raise
            optics = as_optics(self._optics, np.shape(intensities))
            field = np.zeros(optics.field_shape, np.complex64)
            return Result(
                field, self._method.name, self._method, None, optics, doubts=(str(error),)
            )
        self.is_calibrated |= result.trusted
        return result
