"""Settings are checked when they are made, before any work."""

import dataclasses

import numpy as np
import pytest

import phaseless as pl
from phaseless.catalogue import METHODS
from phaseless.errors import InputError

SENSELESS = [
    (pl.GSF, {"data_weight": 0}),
    (pl.HIO, {"feedback": 0}),
    (pl.SPAR, {"data_weight": 0}),
    (pl.SPAR, {"exponent": 0}),
    (pl.SPAR, {"exponent": 4.5}),
    (pl.TV, {"steps": 0}),
    (pl.TIE, {"longest_period": 0}),
    (pl.CTF, {"slow_regularisation": 0}),
    (pl.WF, {"step": 0}),
    (pl.WF, {"ramp": 0}),
    (pl.TWF, {"step": 0}),
    (pl.TWF, {"highest": 0}),
    (pl.TWF, {"lowest": 5}),
    (pl.TWF, {"residual_limit": 0}),
    (pl.TWF, {"start_limit": 0}),
    (pl.DLPR, {"data_weight": 0}),
    (pl.DLPR, {"decay": 1000}),
    (pl.DLPR, {"quantile": 0}),
    (pl.DLPR, {"quantile": 1}),
    (pl.DLPR, {"patch": 1}),
    (pl.DLPR, {"penalty": 0}),
    (pl.DLPR, {"penalty": 1}),
    (pl.DLPR, {"noise_margin": 0, "noise_floor": 0}),
    (pl.DLPR, {"prior_noise_margin": 0, "noise_floor": 0}),
    (pl.DLPR, {"normalize": "no"}),
    (pl.DOLPHIn, {"coupling": 0}),
    (pl.DOLPHIn, {"patch": 1}),
    (pl.DOLPHIn, {"random_start": "no"}),
]


@pytest.mark.parametrize(("method", "settings"), SENSELESS, ids=str)
def test_senseless_settings_are_refused_by_name(method, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        method(**settings)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf, "1"])
@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_no_setting_is_negative_infinite_or_text(method, value):
    for setting in dataclasses.fields(method):
        with pytest.raises(InputError, match=setting.name):
            method(**{setting.name: value})


def test_a_zero_that_only_turns_a_part_off_is_accepted():
    pl.DLPR(inertia=0, decay=0, noise_floor=0)
    pl.DLPR(noise_margin=0, noise_floor=0.2)
    pl.SPAR(threshold=0)
    pl.TWF(lowest=0)
    pl.DOLPHIn(threshold=0)
