import re
from base64 import b64decode
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import phaseless as pl
from phaseless import plots
from phaseless.errors import InputError
from phaseless.objects import signal
from phaseless.plots.panels import phase_range
from phaseless.records import Result

TRUTH = signal(1, (20, 30))


def result_of(field, method="gs", atoms=None, **rest):
    prior = None if atoms is None else SimpleNamespace(atoms=atoms)
    return Result(field, method, None, None, None, prior, **rest)


def pictures(figure):
    return {a.get_title(): a.images[0].get_array() for a in figure.axes if a.images}


def test_phase_is_aligned_to_the_truth():
    shown = pictures(plots.result_figure(result_of(2j * TRUTH), TRUTH))
    np.testing.assert_allclose(np.exp(1j * shown["Phase, rad"]), TRUTH, atol=1e-5)
    np.testing.assert_allclose(shown["Amplitude"], 2, rtol=1e-5)
    np.testing.assert_allclose(shown["Phase error\nRMSE 0.000 rad"], 0, atol=1e-5)


def test_real_field_is_a_picture_and_atoms_are_in_reading_order():
    atoms = np.array([[1, 0, 0, 0], [0, 2, 0, 0], [0, 0, -3, 0]], float).T
    shown = pictures(result_of(TRUTH.real, atoms=atoms).plot(TRUTH.real + 0.5, atoms=True))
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
    shown = pictures(result_of(TRUTH, atoms=np.ones((9, count), complex)).plot(atoms=True))
    assert len(shown) == 2 + count


def test_compared_phases_are_aligned_and_real_fields_are_pictures():
    shown = pictures(plots.comparison_figure({"a": TRUTH, "b": 1j * TRUTH}))
    np.testing.assert_allclose(np.exp(1j * shown["b"]), TRUTH, atol=1e-5)
    shown = pictures(plots.comparison_figure({"a": TRUTH.real}, TRUTH.real + 0j))
    assert list(shown) == ["Truth", "a"]
    np.testing.assert_array_equal(shown["a"], TRUTH.real)


def test_demo_row():
    fields, prior = {"a": TRUTH, "b": -TRUTH}, SimpleNamespace(atoms=np.ones((9, 5)) * 1j)
    shown = pictures(plots.demo_figure(np.ones((20, 30)), TRUTH, fields, prior))
    assert list(shown)[2:] == ["a", "b", "Learned atoms, phase\n5 of 5"]
    np.testing.assert_allclose(np.exp(1j * shown["b"]), TRUTH, atol=1e-5)


def test_atoms_and_history_come_on_request():
    result = result_of(TRUTH, atoms=np.ones((9, 4)), history={"change": np.ones(3)})
    assert [axes.get_title() for axes in result.plot().axes] == ["Phase, rad", "Amplitude"]
    titles = [axes.get_title() for axes in result.plot(atoms=True, history=True).axes]
    assert titles[2:] == ["Learned atoms\n4 of 4", "History"]


def test_a_known_pixel_gives_a_scale_bar_and_the_resolution_as_a_length():
    optics = pl.NearField(1e-4, wavelength=5e-7, pixel_size=4e-7)
    figure = replace(result_of(TRUTH, resolution=3.0), optics=optics).plot()
    assert figure.get_suptitle().endswith("finest period 1.2 µm (3.0 pixels)")
    assert figure.axes[0].artists[0].txt_label.get_text() == "2 µm"


def test_a_scan_shows_its_probe_and_only_where_that_has_been():
    optics = pl.Ptychography(np.pad(np.ones((4, 4)), 2), [(0, 0), (2, 2)], shape=TRUTH.shape)
    phase, amplitude, probe = replace(result_of(TRUTH), optics=optics).plot().axes
    assert (phase.get_xlim(), amplitude.get_ylim()) == ((1.5, 7.5), (7.5, 1.5))
    assert amplitude.images[0].get_array().count() == 28
    assert probe.get_title().startswith("Probe")


@pytest.mark.parametrize("field", [0 * TRUTH, np.stack([TRUTH, TRUTH])])
def test_a_dark_or_coloured_field_is_drawn(field):
    assert len(pictures(result_of(field).plot())) == 2


def test_a_weak_phase_fills_its_colour_scale():
    weak = np.exp(1j * np.linspace(0, 0.1, 400).reshape(20, 20))
    lowest, highest = result_of(weak).plot().axes[0].images[0].get_clim()
    assert -0.02 < lowest < 0 < 0.1 < highest < 0.12


def test_a_notebook_gets_the_figure_and_the_notes_as_text():
    result = result_of(TRUTH, '"><b>', notes=("a <script>",), doubts=("x & y",))
    page = result._repr_html_()
    assert b64decode(re.search('base64,(.*?)"', page)[1]).startswith(b"\x89PNG")
    assert ("a &lt;script&gt;" in page, "x &amp; y" in page, "<b>" in page) == (True, True, False)
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


def test_figures_copy_tensors_from_their_device():
    torch = pytest.importorskip("torch")

    class OnDevice(torch.Tensor):
        def __array__(self, *_, **__):
            raise TypeError("copy the tensor to the host first")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    field, atoms = (torch.tensor(one).as_subclass(OnDevice) for one in (TRUTH, np.ones((9, 4))))
    result = result_of(field, atoms=atoms, unwrapped=field.real)
    assert len(pictures(result.plot(field, atoms=True))) == 6
    assert "a" in pictures(plots.comparison_figure({"a": field}, field))
    assert "a" in pictures(plots.demo_figure(abs(field), field, {"a": field}))


def test_save_keeps_text_as_text_and_guards_its_path(tmp_path):
    text = r"$\not_maths{$"
    figure = result_of(TRUTH, text, history={text: np.zeros(3)}).plot(history=True)
    path = tmp_path / "figure.png"
    plots.save(figure, path)
    assert path.read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="already exists"):
        plots.save(figure, path)
    with pytest.raises(InputError, match="png"):
        plots.save(figure, tmp_path / "figure.h5")
    assert list(tmp_path.iterdir()) == [path]


def test_the_phase_scale_holds_a_small_strong_object():
    field = np.exp(0.01j * np.random.default_rng(0).standard_normal((512, 512)))
    field[:8, :8] = np.exp(1.5j)
    assert phase_range(field)[1] > 1.5
