"""Ascent for frames that are pictures of the object, where slow phase leaves little trace.

There a faint ripple of the amplitude can stand in for a strong one of the phase. A prior on the
complex field would choose the faint one. So each has a prior of its own, and the amplitude's starts
narrow: thin specimens delay light far more than they absorb it. The data can overrule that.
"""

from collections.abc import Callable

from phaseless.backend import Array, like, namespace, normal, power, single, to_numpy
from phaseless.priors.power_law import PowerLaw
from phaseless.unwrapping import unwrap

from .ascent import Ascent
from .problem import Problem

_PHASE_VARIANCE, _AMPLITUDE_VARIANCE = 0.1, 0.001


class PhaseContrast(Ascent):
    """`Ascent` with a smooth prior each for the amplitude and the unwrapped phase."""

    def __init__(self, problem: Problem) -> None:
        shape, coverage = problem.optics.field_shape, problem.normal.coverage
        self.phase_prior = PowerLaw(shape, _PHASE_VARIANCE)
        self._amplitude_prior = PowerLaw(shape, _AMPLITUDE_VARIANCE)
        self._share = float(coverage.mean() ** 2 / power(coverage).mean())
        self.amplitude, self.phase = 0 * coverage + problem.power**0.5, 0 * coverage
        if problem.start_is_given:
            self.amplitude = abs(problem.start)
            self.phase = like(single(unwrap(to_numpy(problem.start))), coverage)
        super().__init__(problem, self.amplitude * self._turn)

    def smooth(self, denoise_phase: Callable[[Array, float], Array] | None = None) -> None:
        """One iteration. `denoise_phase` takes ``exp(i·phase)`` in place of the smooth prior."""
        xp, noise = namespace(self.phase), self.noise / 2
        moved = self.step() * self._turn.conj()
        # Phase steps shrink in the dark, where they would be all noise.
        phase = self.phase + xp.atan2(moved.imag, moved.real.clip(min=0.3))
        if denoise_phase is None:
            self.phase = self.phase_prior.filter(phase, noise)
        else:
            turn = xp.exp(1j * phase)
            change = denoise_phase(turn, noise) * turn.conj()
            self.phase = phase + xp.atan2(change.imag, change.real)
        self.amplitude = self._amplitude_prior.filter(
            xp.where(moved.real > 0, abs(moved), 0.0), noise
        )
        self.accept(self.amplitude * self._turn)

    def adapt(self) -> None:
        """Refit the step and both spectra."""
        self.retune()
        pairs = ((self.phase_prior, self.phase, 1j), (self._amplitude_prior, self.amplitude, 1))
        for prior, estimate, direction in pairs:
            probe, axis = normal(self.problem.rng, estimate), direction * self._turn
            response = 2 * (self.information(axis * probe) * axis.conj()).real
            prior.refit(estimate, probe, response, self._share)

    @property
    def _turn(self) -> Array:
        return namespace(self.phase).exp(1j * self.phase)
