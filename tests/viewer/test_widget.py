import shlex
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import psutil
import pytest
import tifffile
from PIL import Image

import phaseless as pl
from phaseless.cli import main
from phaseless.cli.instruments import INSTRUMENTS
from phaseless.jobs.demos import DEMOS

pytest.importorskip("napari")


def names(viewer):
    return [layer.name for layer in viewer.layers]


def reconstruct(widget, wait):
    widget.start.click()
    wait(widget.start.isEnabled)
    return widget.verdict.shown and widget.verdict.shown.result


def copied(widget):
    from qtpy.QtWidgets import QApplication

    widget.copy.click()
    return shlex.split(QApplication.clipboard().text())


def result_of(words):
    assert words[0] == "phaseless"
    with pytest.raises(SystemExit) as stop:
        main(words[1:])
    assert stop.value.code in (0, 3)
    return pl.load(words[-1])


def type_in(widget, instrument, **values):
    widget.form.instrument.setCurrentText(instrument)
    for name, text in values.items():
        assert widget.form.typed[name].isVisible()
        widget.form.typed[name].setText(text)


@contextmanager
def watching(widget, watch):
    """Call `watch` each time that the widget has acted on a message."""
    widget.worker.said.connect(watch)
    yield
    widget.worker.said.disconnect(watch)


def workers():
    children = psutil.Process().children()
    return [one for one in children if "phaseless.viewer.worker" in one.cmdline()]


def test_from_a_sample_to_its_result_and_the_same_by_the_copied_command(viewer, widget, wait):
    viewer.open_sample("phaseless", "microscope")
    assert widget.form.instrument.currentText() == "microscope"
    assert widget.form.typed["distances"].text() == "-12um,-4um,0um,4um,12um"
    assert widget.form.typed["na"].text() == "0.4"

    verdicts, stages = {}, set()

    def watch(_):
        verdicts[widget.verdict.text.text()] = None
        stages.add(widget.status.text())

    with watching(widget, watch):
        widget.start.click()
        assert widget.progress.isVisible()
        wait(widget.start.isEnabled)
    *_, first, unfinished, last = verdicts
    assert first == "wotf phase\nA first look, which is not judged."
    assert unfinished == "adaptive phase\nUnfinished, and not yet judged."
    assert last.startswith("adaptive phase\nTrusted. Expected phase error: 0.0")
    assert any(stage.startswith("adaptive: iteration") for stage in stages)
    assert not widget.progress.isVisible()
    assert not widget.verdict.slider.isVisible()

    phase = viewer.layers["adaptive phase"]
    assert pl.metrics.phase_rmse(np.exp(1j * phase.data), DEMOS["microscope"]().scan.truth) < 0.05
    assert phase.scale == pytest.approx([0.325, 0.325])
    assert str(phase.units[-1]) == "micrometer"
    np.testing.assert_allclose(result_of(copied(widget)).phase, phase.data, atol=1e-5)


def test_shapes_on_a_bare_picture_are_the_crop_and_the_empty_beam(viewer, widget, wait):
    tifffile.imwrite("my hologram.tif", DEMOS["hologram"]().scan.intensities[0])
    (frames,) = viewer.open("my hologram.tif", plugin="napari")
    crop = viewer.add_shapes([[[7.6, 11.6], [87.4, 83.4]]], name="view")
    viewer.add_shapes([[[76, 20], [86, 20], [86, 80]]], shape_type="polygon", name="clear")
    type_in(widget, "hologram", distances="60um", wavelength="532nm", pixel_size="0.5um")
    widget.form.drawn["crop"].setCurrentText("view")
    widget.form.drawn["empty"].setCurrentText("clear")
    widget.form.more.setText("--bin 2 --no-refine")
    before = copied(widget)
    result = reconstruct(widget, wait)

    assert before[2].endswith("my hologram.tif")
    assert "--crop 8 12 80 72" in shlex.join(before)
    empty = np.load(before[before.index("--empty") + 1])
    assert empty[84, 24]
    assert not empty[78, 70]
    # The picture now has true lengths, and the shapes have stayed on it.
    assert frames.scale == pytest.approx([0.5, 0.5])
    assert crop.units == frames.units
    assert copied(widget) == before
    phase = viewer.layers["adaptive phase"]
    assert frames.world_to_data(phase.data_to_world((0, 1))) == pytest.approx([8.5, 14.5])
    np.testing.assert_allclose(result_of(before).field, result.field, atol=1e-5)


def test_cancel_ends_the_work_and_leaves_the_first_look_to_refocus(viewer, widget, wait):
    viewer.open_sample("phaseless", "hologram")
    (busy,) = workers()

    def cancel_the_survey(_):
        if "surveying" in widget.status.text():
            widget.cancel.click()

    with watching(widget, cancel_the_survey):
        reconstruct(widget, wait)
    assert not busy.is_running()
    assert widget.status.text() == "Cancelled."
    assert names(viewer) == ["hologram", "backpropagation amplitude", "backpropagation phase"]

    preview, phase = widget.verdict.shown.result, viewer.layers["backpropagation phase"]
    widget.verdict.slider.setValue(-widget.verdict.slider.maximum() // 2)
    assert "-30 µm" in widget.verdict.plane.text()
    np.testing.assert_allclose(phase.data, np.angle(preview.refocused(-30e-6)), atol=1e-5)
    widget.verdict.slider.setValue(0)
    np.testing.assert_allclose(phase.data, preview.phase, atol=1e-6)


def test_a_lost_process_is_a_message_and_leaves_no_unfinished_field(viewer, widget, wait):
    viewer.open_sample("phaseless", "coded-diffraction")
    widget.form.more.setText("--method gs --iterations 1000000")
    widget.start.click()
    wait(lambda: "gs phase" in names(viewer))
    workers()[0].kill()
    wait(widget.start.isEnabled)
    assert "ended unexpectedly" in widget.status.text()
    assert "gs phase" not in names(viewer)


BAD_INPUT = [
    ({"wavelength": "532"}, "", "Each length in --wavelength needs a number and a unit"),
    ({"pixel_size": ""}, "", "needs --distances, --wavelength and --pixel-size"),
    ({"distances": "1um,2um"}, "", "There are 2 distances for the frames (1 of 32x32)"),
    ({"flat": "<b>no</b>.tif"}, "", "<b>no</b>.tif does not exist"),
    ({}, "--bin two", "--bin"),
    ({}, "--output x.h5", "No such option"),
    ({}, "--dark 'open", "No closing quotation"),
    ({}, "--na 0.4", "describe the instrument 'microscope', not 'hologram'"),
]


def test_bad_input_is_a_message(viewer, widget, wait):
    from qtpy.QtCore import Qt

    viewer.add_image(np.random.default_rng(0).poisson(100, (32, 32)), name="frames")
    good = {"distances": "60um", "wavelength": "532nm", "pixel_size": "0.5um"}
    for values, more, message in BAD_INPUT:
        type_in(widget, "hologram", **good | {"flat": ""} | values)
        widget.form.more.setText(more)
        reconstruct(widget, wait)
        assert message in widget.status.text()
    assert widget.status.textFormat() == Qt.TextFormat.PlainText
    assert names(viewer) == ["frames"]


def test_missing_frames_shapes_and_results_are_messages(viewer, widget):
    widget.start.click()
    assert "Open some frames first" in widget.status.text()
    widget.save.click()
    assert "finished result" in widget.status.text()
    viewer.open_sample("phaseless", "hologram")
    shapes = viewer.add_shapes(name="drawn", units=("um", "um"))
    widget.form.drawn["crop"].setCurrentText("drawn")
    widget.start.click()
    assert "Draw a rectangle" in widget.status.text()
    shapes.add_rectangles([[[100, 100], [120, 120]]])
    widget.start.click()
    assert "outside the frames" in widget.status.text()


def test_a_changed_layer_is_reconstructed_in_place_of_its_file(viewer, widget):
    DEMOS["hologram"]().scan.save("scan.h5")
    (layer,) = viewer.open("scan.h5", plugin="phaseless")
    assert copied(widget)[2:] == ["scan.h5", "-o", "result.h5"]
    layer.data = layer.data[:48]
    words = copied(widget)
    np.testing.assert_array_equal(np.load(words[2]), layer.data)
    assert "--distances 60um --wavelength 532nm --pixel-size 500nm" in shlex.join(words)


def test_a_scan_is_given_only_the_fields_that_were_changed(viewer, widget):
    """Its rounded values would change the result, and clash with those that stand in for them."""
    DEMOS["hologram"]().scan.save("scan.h5")
    viewer.open("scan.h5", plugin="phaseless")
    type_in(widget, "hologram", distances="61um", energy="13keV")
    assert " ".join(copied(widget)[2:-2]) == "scan.h5 --distances 61um --energy 13keV"
    type_in(widget, "hologram", energy="", focus_distance="2mm")
    widget.form.more.setText("--method ctf")
    assert result_of(copied(widget)).pixel_size < 0.5e-6


def test_a_colour_photograph_is_read_from_its_file(viewer, widget):
    levels = np.random.default_rng(0).integers(255, size=(48, 48, 3), dtype=np.uint8)
    Image.fromarray(levels).save("a.jpg")
    viewer.open("a.jpg", plugin="napari")
    assert copied(widget)[2].endswith("a.jpg")


def test_a_saved_result_shows_its_doubts_and_is_saved_again(viewer, widget, monkeypatch):
    from qtpy.QtWidgets import QFileDialog

    from phaseless.viewer.reader import read_layers

    scan = DEMOS["hologram"]().scan
    result = pl.reconstruct(scan.intensities, scan.optics, "ctf")
    replace(result, trusted=False, doubts=("Give `flat=...`.",)).save("doubted.h5")
    viewer.open("doubted.h5", plugin="phaseless")
    assert widget.verdict.text.text() == "doubted phase\nNOT TRUSTED.\nGive --flat."
    assert widget.verdict.slider.isVisible()
    assert viewer.layers["doubted phase"].scale == pytest.approx([0.5, 0.5])

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: ("again.tif", ""))
    widget.save.click()
    _, (phase, options, _) = read_layers("again.tif")
    np.testing.assert_allclose(phase, result.phase, atol=1e-6)
    assert options["scale"] == pytest.approx((0.5, 0.5))
    assert options["metadata"]["phaseless"].verdict == "NOT TRUSTED."


def test_the_verdict_of_a_series_is_that_of_the_item_on_the_screen(viewer, widget):
    from phaseless.series.files import reconstruct_files

    scan = DEMOS["hologram"]().scan
    np.save("film.npy", [scan.intensities[0], np.nan * scan.intensities[0]])
    geometry = pl.io.Geometry(distances=[60e-6], wavelength=532e-9, pixel_size=0.5e-6)
    reconstruct_files("film.npy", "phase.h5", "ctf", geometry=geometry)
    viewer.open("phase.h5", plugin="phaseless")
    assert names(viewer) == ["phase amplitude", "phase phase"]
    viewer.dims.set_current_step(0, 0)
    assert widget.verdict.text.text().endswith("1 of 2 items are trusted.\nitem 0: Trusted.")
    viewer.dims.set_current_step(0, 1)
    assert "item 1: NOT TRUSTED.\nThe frames hold NaN" in widget.verdict.text.text()


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_the_fields_are_the_instruments_options(widget, name):
    form = widget.form
    form.instrument.setCurrentText(name)
    shown = {option: one for option, one in (form.typed | form.drawn).items() if one.isVisible()}
    assert shown.keys() == INSTRUMENTS[name].options.keys()


@pytest.mark.parametrize(
    ("options", "instrument"),
    [
        ("--na 0.4 --wavelength 550nm --pixel-size 1um --z-step 3um --bin 2", "microscope"),
        ("--bead --na 0.4 --wavelength 550nm --pixel-size 1um --z-step 3um", "bead"),
        ("--distances -1um,2um --wavelength 1um --pixel-size 1um --crop 0 0 20 20", "hologram"),
        ("--na 0.1 --leds 1 2 --led-order spiral --no-refine", "fourier-ptychography"),
        ("--step 1nm --voltage 300kV --raster 1 2", "ptychography"),
        ("--masks masks.npy --centered", "coded-diffraction"),
    ],
)
def test_view_puts_its_options_in_the_fields(viewer, widget, monkeypatch, options, instrument):
    monkeypatch.setattr("napari.Viewer", lambda title: viewer)
    monkeypatch.setattr("napari.run", lambda: None)
    np.save("frames.npy", np.ones((2, 24, 24)))
    with pytest.raises(SystemExit) as stop:
        main(["view", "frames.npy", *options.split()])
    assert stop.value.code == 0
    assert widget.form.instrument.currentText() == instrument
    assert " ".join(copied(widget)[2:-2]) == f"frames.npy {options}"


def test_an_aperture_makes_a_microscope_of_a_files_planes(viewer, widget):
    from phaseless.viewer.reader import read_layers

    lengths = {"distances": [0, 2.5e-6], "wavelength": 550e-9, "pixel_size": 1.4e-6}
    np.savez("cells.npz", intensities=np.ones((2, 24, 24)), **lengths)
    ((image, options, _),) = read_layers("cells.npz")
    viewer.add_image(image, **options)
    assert widget.form.instrument.currentText() == "hologram"
    widget.form.fill({"na": 0.2, "distances": ["-1um", "2um"]})
    assert widget.form.instrument.currentText() == "microscope"
    assert widget.form.typed["na"].text() == "0.2"
    assert widget.form.typed["distances"].cursorPosition() == 0
