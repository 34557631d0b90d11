from types import SimpleNamespace

import numpy as np
import pytest

from phaseless import plots
from phaseless.errors import InputError
from phaseless.objects import signal
from phaseless.records import Result

TRUTH = signal(1, (20, 30))


def result_of(field, method="gs", atoms=None, **rest):
    prior = None if atoms is None else SimpleNamespace(atoms=atoms)
    return Result(field, method, None, None, None, prior, **rest)


def pictures(figure):
    return {a.get_title(): a.images[0].get_array() for a in figure.axes if a.images}


def test_phase_is_aligned_to_the_truth():
    shown = pictures(plots.result_figure(result_of(2j * TRUTH), TRUTH))
    np.testing.assert_allclose(np.exp(1j * shown["Phase"]), TRUTH, atol=1e-5)
    np.testing.assert_allclose(shown["Amplitude"], 2, rtol=1e-5)
    np.testing.assert_allclose(shown["Phase error\nRMSE 0.000 rad"], 0, atol=1e-5)


def test_real_field_is_a_picture_and_atoms_are_in_reading_order():
    atoms = np.array([[1, 0, 0, 0], [0, 2, 0, 0], [0, 0, -3, 0]], float).T
    shown = pictures(plots.result_figure(result_of(TRUTH.real, atoms=atoms), TRUTH.real + 0.5))
    assert {"Image", "Truth", "Error\nRMSE 0.5"} < shown.keys()
    np.testing.assert_array_equal(
        shown["Learned atoms\n3 of 3"].filled(9),
        [[1, 0, 9, 0, 1], [0, 0, 9, 0, 0], [9] * 5, [0, 0, 9, 9, 9], [-1, 0, 9, 9, 9]],
    )


@pytest.mark.parametrize("field", [TRUTH, TRUTH.real])
def test_mismatched_truth_is_refused(field):
    with pytest.raises(InputError, match="shape"):
        plots.result_figure(result_of(field), field.T)


def test_the_headline_has_the_verdict_and_the_expected_error():
    trusted = plots.result_figure(result_of(TRUTH, trusted=True, phase_error=0.125))
    assert trusted.get_suptitle() == "gs: trusted\nExpected phase error 0.125 rad"
    assert plots.result_figure(result_of(TRUTH)).get_suptitle() == "gs: NOT TRUSTED"


@pytest.mark.parametrize("count", [0, 1])
def test_a_prior_may_have_few_atoms_or_none(count):
    shown = pictures(plots.result_figure(result_of(TRUTH, atoms=np.ones((9, count), complex))))
    assert len(shown) == 2 + count


def test_compared_phases_are_aligned_and_real_fields_are_pictures():
    shown = pictures(plots.comparison_figure({"a": TRUTH, "b": 1j * TRUTH}))
    np.testing.assert_allclose(np.exp(1j * shown["b"]), TRUTH, atol=1e-5)
    shown = pictures(plots.comparison_figure({"a": TRUTH.real}, TRUTH.real + 0j))
    assert list(shown) == ["Truth", "a"]
    np.testing.assert_array_equal(shown["a"], TRUTH.real)


def test_demo_row():
    results = {"Plain": result_of(TRUTH), "Prior": result_of(-TRUTH, atoms=np.ones((9, 5)) * 1j)}
    titles = list(pictures(plots.demo_figure(np.ones((20, 30)), TRUTH, results)))
    assert len(titles) == 5
    assert titles[2:4] == ["Plain\nRMSE 0.00 rad", "Prior\nRMSE 0.00 rad"]


def test_save_keeps_text_as_text_and_guards_its_path(tmp_path):
    text = r"$\not_maths{$"
    figure = plots.result_figure(result_of(TRUTH, text, history={text: np.zeros(3)}))
    path = tmp_path / "figure.png"
    plots.save(figure, path)
    assert path.read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="already exists"):
        plots.save(figure, path)
    with pytest.raises(InputError, match="png"):
        plots.save(figure, tmp_path / "figure.h5")
    assert list(tmp_path.iterdir()) == [path]
