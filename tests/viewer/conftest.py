import os
import sys
import time

import pytest


@pytest.fixture(scope="session")
def window(tmp_path_factory):
    """One napari for all tests, with none of the user's settings."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        pytest.skip("napari needs a screen, such as that of xvfb-run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_CONFIG", str(tmp_path_factory.mktemp("napari") / "settings.yaml"))
        # Compiling its own triangulation would take longer than the tests.
        patch.setenv("NAPARI_EXPERIMENTAL_TRIANGULATION_BACKEND", "Pure Python")
        from phaseless.viewer.window import open_window

        viewer = open_window(None, {})
        yield viewer
        viewer.close()


@pytest.fixture
def viewer(window, tmp_path, monkeypatch):
    """An empty viewer in an empty folder. Qt would only print an error in a slot."""
    raised = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: raised.append(error))
    monkeypatch.chdir(tmp_path)
    yield window
    window.layers.clear()
    assert not raised


@pytest.fixture
def widget(viewer, wait):
    widget = viewer.window.dock_widgets["Reconstruct (phaseless)"]
    wait(widget.isVisible)
    yield widget
    widget.cancel.click()
    for line in (widget.form.more, *widget.form.typed.values()):
        line.clear()


@pytest.fixture
def wait():
    """Handle Qt's events until a condition holds."""
    from qtpy.QtWidgets import QApplication

    def wait(condition):
        deadline = time.monotonic() + 300  # only so that a fault cannot hang the suite
        while not condition():
            assert time.monotonic() < deadline
            QApplication.processEvents()
            time.sleep(0.005)

    return wait
