import re

import pytest

import phaseless as pl

TRUTH = pl.objects.field("gaussian", (24, 24)) ** 0.1
CODED = pl.CodedDiffraction(pl.random_masks(6, TRUTH.shape), centered=False)
NEAR = pl.NearField([10e-6, 30e-6], wavelength=532e-9, pixel_size=0.5e-6)


def run(optics, capsys, **options):
    frames = pl.simulate(TRUTH, optics, pl.Poisson(0.01))
    pl.reconstruct(frames, optics, pl.GS(iterations=3), refine=False, **options)
    return capsys.readouterr()


@pytest.fixture
def terminal(monkeypatch):
    """Standard error is a terminal, and standard output a pipe."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich.console.Console.is_terminal", property(lambda self: self.stderr))


@pytest.mark.usefixtures("terminal")
@pytest.mark.parametrize("optics", [CODED, NEAR])
def test_the_bar_counts_the_survey_and_then_the_method(optics, capsys):
    out, err = run(optics, capsys, progress=True, callback=lambda one: print(one.iteration))
    assert re.search(r"survey .* round \d+ .*gs .* 3/3", err, re.DOTALL)
    assert out.split() == ["1", "2", "3"]


@pytest.mark.usefixtures("terminal")
def test_there_is_no_bar_unless_it_is_asked_for(capsys):
    assert run(CODED, capsys) == ("", "")


def test_there_is_no_bar_in_a_log(capsys):
    assert run(CODED, capsys, progress=True) == ("", "")
