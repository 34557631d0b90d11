"""The command line as Python calls, for a window of your own. The napari plug-in uses these."""

from phaseless.cli.flags import with_flags
from phaseless.cli.frontend.contents import Frames, Output, demo_scan, images_of, is_known, read
from phaseless.cli.frontend.run import Run
from phaseless.cli.frontend.stated import instrument_of, stated_options
from phaseless.cli.instruments import INSTRUMENTS, flag
from phaseless.io.overwriting import check_inputs_are_safe
from phaseless.io.series_output import Series

__all__ = [
    "INSTRUMENTS",
    "Frames",
    "Output",
    "Run",
    "Series",
    "check_inputs_are_safe",
    "demo_scan",
    "flag",
    "images_of",
    "instrument_of",
    "is_known",
    "read",
    "stated_options",
    "with_flags",
]
