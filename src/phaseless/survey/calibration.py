"""What the survey of one item has found, as far as it holds for the next."""

from dataclasses import dataclass, field
from typing import Self

from phaseless.model import Model
from phaseless.model.parameters import Parameter
from phaseless.priors.power_law import PowerLaw

from .contest import Contest


@dataclass(frozen=True, eq=False)
class Calibration:
    """It holds no picture of the object, so none can pass into the next item."""

    model: Model
    free: tuple[Parameter, ...] = ()
    """These had to be corrected, and so may go on changing."""
    laws: tuple[PowerLaw, ...] | None = None
    errors: dict[str, float] = field(default_factory=dict)
    variation_weight: float = 0.0

    @classmethod
    def of(cls, contest: Contest) -> Self:
        problem, errors = contest.fit.problem, dict(contest.errors)
        free, laws = tuple(contest.free), contest.fit.laws
        return cls(problem.model, free, laws, errors, problem.variation_weight)
