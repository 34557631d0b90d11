"""`phaseless view`."""

import os
import sys
from dataclasses import fields
from importlib.util import find_spec
from typing import Annotated

import typer

from phaseless.cli.groups import with_groups
from phaseless.cli.scan_options import ScanOptions
from phaseless.errors import InputError


@with_groups
def view(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="A result, or any frames that 'reconstruct' reads."),
    ] = None,
    *,
    options: ScanOptions,
) -> None:
    """Open frames or a result in napari, and reconstruct there.

    The options are those of 'reconstruct', and fill in the viewer's fields. It needs the extra
    'viewer'.
    """
    if find_spec("napari") is None or not any(map(find_spec, ("PySide6", "PyQt6"))):
        raise InputError(
            "The viewer needs napari and Qt. In the folder of phaseless, run: "
            'pip install ".[viewer]"'
        )
    # Without a screen, Qt would abort the process.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        raise InputError("The viewer needs a screen. Without one, 'phaseless show' draws a result.")
    import napari

    from phaseless.viewer.window import open_window

    given = {f.name: v for f in fields(options) if (v := getattr(options, f.name)) != f.default}
    open_window(source, given)
    napari.run()
