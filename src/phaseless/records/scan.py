"""A measurement, with what is needed to reconstruct it."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from phaseless.records.store import Saveable, storable


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Scan(Saveable):
    """Measured intensities and the optics that made them.

    Attributes
    ----------
    intensities
        The frames, of shape ``optics.frames_shape``.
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

    def __repr__(self) -> str:
        return (
            f"Scan(shape={self.intensities.shape}, optics={type(self.optics).__name__}, "
            f"noise={self.noise!r})"
        )
