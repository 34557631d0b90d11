from dataclasses import dataclass

import numpy as np

import phaseless as pl
from phaseless.methods import Method
from phaseless.model.problem import Iterate


def test_channels_at_different_stages_share_a_history():
    stages = iter([[{"a": 1, "b": 2}], [{"a": 3}, {"a": 5, "b": 4}, {"a": 7, "b": 6, "c": 9}]])

    @dataclass(frozen=True, kw_only=True)
    class Staged(Method):
        name = "staged"

        def run(self, problem):
            return (Iterate(problem.start, figures=figures) for figures in next(stages))

    optics = pl.CodedDiffraction(pl.random_masks(8, (12, 12)), centered=False)
    frames = pl.simulate(np.ones((2, 12, 12)), optics, pl.Poisson(0.01))
    seen = []
    history = pl.reconstruct(frames, optics, Staged(), refine=False, callback=seen.append).history
    assert [history[name].tolist() for name in "abc"] == [[2, 3, 4], [2, 3, 4], [9]]
    assert seen[-1].figures["c"] == 9
