"""A measurement, with what is needed to reconstruct it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.records.arrays import in_memory, unmasked
from phaseless.records.store import Saveable, storable


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Scan(Saveable):
    """Measured intensities and the optics that made them.

    Attributes
    ----------
    intensities
        The frames, of shape ``optics.frames_shape``: any library's array, or a list. Those pixels
        of a masked array that are masked are saved as not `valid`.
    optics
        The map from the object to the detector.
    valid
        True where a detector pixel is to be used. None means everywhere.
    noise
        The detector's noise model, if known.
    truth
        The object's field, if known, as in a simulation.
    """

    intensities: NDArray[Any]
    optics: Any
    valid: NDArray[Any] | None = None
    noise: Any = None
    truth: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        if self.intensities is None:
            raise InputError("The scan has no frames. Make it again, with its intensities.")

    def _as_stored(self) -> Self:
        frames = in_memory(self.intensities, "intensities")
        valid = None if self.valid is None else in_memory(self.valid, "valid").filled(False)
        if np.ma.is_masked(frames):
            if valid is not None and valid.shape != frames.shape[frames.ndim - valid.ndim :]:
                raise InputError(
                    f"`valid` has shape {valid.shape}, and the frames {frames.shape}. Give it for "
                    "each frame, or one for all."
                )
            valid = np.where(frames.mask, False, True if valid is None else valid)
        truth = None if self.truth is None else unmasked(self.truth, "truth")
        return replace(self, intensities=np.asarray(frames), valid=valid, truth=truth)

    def __repr__(self) -> str:
        return (
            f"Scan(shape={np.shape(self.intensities)}, optics={type(self.optics).__name__}, "
            f"noise={self.noise!r})"
        )
