"""A reconstruction, with how it was made."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from phaseless.backend import namespace
from phaseless.records.store import Saveable, storable


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Result(Saveable):
    """A reconstructed field and everything that decided it.

    Attributes
    ----------
    field
        The object, in the square root of the intensities' units.
    method, settings
        The method's name and its settings object.
    noise, optics
        The models that were used, with whatever was estimated filled in.
    prior
        The prior that was learned or given, if the method has one.
    history
        Named arrays with one value an iteration.
    patch_image
        For dictionary methods, the image that the coded patches make, R(DA).
    mean_atoms
        For dictionary methods, the mean number of atoms in a patch.
    seed
        The seed of the run's random numbers.
    notes
        What was assumed or found out on the way, a sentence each.
    trusted
        Whether the field predicts detector pixels that it had not seen.
    doubts
        If not, what was observed and the likely causes.
    phase_error
        The expected RMSE of the phase where the object is lit, in radians; only from `adaptive`.
    outliers
        How many detector pixels were left out as hot pixels or cosmic rays.
    offset
        The camera offset that was estimated and subtracted, beyond any `dark`.
    unwrapped
        The unwrapped phase, if it was asked for; NaN where the field is zero.
    fingerprint
        From `batch`, a digest of the input and the settings, by which a later batch knows its work.
    """

    field: NDArray[Any]
    method: str
    settings: Any
    noise: Any
    optics: Any
    prior: Any = None
    history: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    patch_image: NDArray[Any] | None = None
    mean_atoms: float | None = None
    seed: int = 0
    notes: tuple[str, ...] = ()
    trusted: bool = False
    doubts: tuple[str, ...] = ()
    phase_error: float | None = None
    outliers: int = 0
    offset: float = 0.0
    unwrapped: NDArray[Any] | None = None
    fingerprint: str | None = None

    @property
    def amplitude(self) -> NDArray[Any]:
        """The field's modulus."""
        return abs(self.field)

    @property
    def phase(self) -> NDArray[Any]:
        """The field's phase in radians, wrapped to [−π, π]."""
        xp = namespace(self.field)
        return xp.atan2((self.field + 0j).imag, self.field.real)

    def __repr__(self) -> str:
        return f"Result(method={self.method!r}, shape={self.field.shape}, trusted={self.trusted})"
