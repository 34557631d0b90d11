"""The one rule by which a rival fit takes the lead."""

from typing import NamedTuple

from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.residuals import redundancy
from phaseless.solvers.smooth_fit import SmoothFit

_LEAST_EVIDENCE, _EVIDENCE_ERROR = 10.0, 0.02  # nats, and nats for each degree of freedom


class Rule(NamedTuple):
    """A rival wins by three standard errors on the validation pixels, or by clearly more evidence.

    The defaults suit frames whose pixels are all lit.
    """

    least_lead: float = -1.0
    """The standard errors by which a rival with more evidence must lead."""
    least_share: float | None = None
    """Of the leader's misfit, which the rival must remove."""

    def prefers(self, rival: SmoothFit, leader: SmoothFit) -> bool:
        if not self.mends_enough(rival, leader):
            return False
        lead = advantage(leader.problem, rival.state, leader.state)
        return lead > CLEARLY or (lead >= self.least_lead and has_more_evidence(rival, leader))

    def mends_enough(self, rival: SmoothFit, leader: SmoothFit, part: float = 1.0) -> bool:
        """Whether `rival` removes that `part` of the least share."""
        if self.least_share is None:
            return True
        before = _misfit(leader)
        return before - _misfit(rival) >= part * self.least_share * before


beats = Rule().prefers


def has_more_evidence(rival: SmoothFit, fit: SmoothFit) -> bool:
    """Clearly so: the evidence rests on a rough curvature, and counts shared errors too often."""
    margin = _LEAST_EVIDENCE + _EVIDENCE_ERROR * fit.freedom
    gain = fit.negative_log_evidence - rival.negative_log_evidence
    return gain > margin and gain > margin * redundancy(fit.problem, fit.state.light)


def _misfit(fit: SmoothFit) -> float:
    """The validation pixels' squared errors beyond their noise. Dark pixels count little."""
    problem, pixels = fit.problem, fit.problem.data.validation
    light = fit.state.light[pixels]
    excess = (problem.intensities[pixels] - light) ** 2 - problem.model.noise_floor.variance(light)
    return float((excess / (light + problem.level)).sum())
