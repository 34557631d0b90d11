"""The one rule by which a rival takes the lead, on fits whose merits are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.model import Data, Model
from phaseless.model.brightness import BRIGHTNESS
from phaseless.model.detector import Detector
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.ambiguity import error_from_ties
from phaseless.survey.choices import Choice
from phaseless.survey.contest import Contest, tried
from phaseless.survey.rule import Rule, beats

SHAPE, GAIN = (24, 24), 1e-3
OPTICS = pl.CodedDiffraction(0.7 + 0.7 * pl.random_masks(6, SHAPE), centered=False)
_hills = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(3, *SHAPE)), (0, 2, 2))
HILLS = (_hills / _hills.std()).astype(np.float32)
TRUTH = np.exp(0.4j * HILLS[0])


def posed(brightness=1.0, seed=0):
    rng, noise = np.random.default_rng(seed), pl.PoissonGaussian(GAIN, 0.0)
    light = pl.simulate(TRUTH, OPTICS) * np.reshape(brightness, (-1, 1, 1))
    frames = (GAIN * rng.poisson(light / GAIN)).astype(np.float32)
    unseen, none = rng.random(frames.shape) < 0.2, np.zeros(frames.shape, bool)
    data = Data(frames, ~unseen, unseen, none, none, none)
    model = Model(OPTICS, Detector(), noise, noise, noise_is_stated=True)
    return Problem(model, data, rng, start=np.ones(SHAPE, np.complex64))


def fit_off_by(error, problem, shape=1):
    """The truth, with a smooth error of so many radians."""
    return SmoothFit.starting(problem, TRUTH * np.exp(1j * error * HILLS[shape]))


def test_a_clearly_better_prediction_wins_whatever_the_evidence():
    problem = posed()
    leader, rival = fit_off_by(0.1, problem), replace(fit_off_by(0, problem), occam_factor=1e6)
    assert beats(rival, leader)
    assert not beats(leader, rival)


@pytest.mark.parametrize(("nats", "wins"), [(5, False), (50, True)])
def test_between_equal_predictions_only_clearly_more_evidence_wins(nats, wins):
    rival = fit_off_by(0, posed())
    leader = replace(rival, occam_factor=nats)
    assert (beats(rival, leader), beats(leader, rival)) == (wins, False)
    assert not Rule(least_lead=1.0).prefers(rival, leader)


def test_a_gain_must_be_the_share_of_the_misfit_that_is_asked():
    problem = posed()
    leader, rival = fit_off_by(0.2, problem), fit_off_by(0.17, problem)  # 28% of its square
    assert Rule(least_share=0.2).prefers(rival, leader)
    assert not Rule(least_share=0.4).prefers(rival, leader)


def test_the_advantage_is_in_standard_errors():
    """Two fields whose light errs equally, and oppositely, differ by chance alone."""
    leads = []
    for seed in range(60):
        problem = posed(seed=seed)
        one, other = (problem.state(TRUTH * np.exp(e * HILLS[1])) for e in (1e-3j, -1e-3j))
        leads.append(advantage(problem, one, other))
    assert np.std(leads) == pytest.approx(1, abs=0.25)
    assert np.max(np.abs(leads)) < CLEARLY + 1


@pytest.mark.parametrize("flicker", [0, 0.15])
def test_a_parameter_is_set_free_only_if_it_is_wrong(flicker):
    brightness = 1 + flicker * np.array([-1, 0, 0, 1, -0.5, 0.5])
    problem = posed(brightness)
    contest = Contest(problem, tried(problem, []), [Choice(BRIGHTNESS, test=lambda *_: True)])
    assert contest.refine() == bool(flicker)
    assert contest.fit.problem.model.value("brightness") == pytest.approx(brightness, abs=0.01)


def test_a_tie_widens_the_error_by_half_the_difference():
    problem = posed()
    error = error_from_ties(fit_off_by(0, problem), [fit_off_by(0.3, problem)])
    assert error == pytest.approx(0.15 * HILLS[1].std(), rel=0.02)
