"""Other people's file formats. For phaseless's own files see `phaseless.load`."""

from phaseless.io.arrays import ArrayFile, Source, read_array
from phaseless.io.dark import read_dark
from phaseless.io.fields import read_field, read_fields
from phaseless.io.phases import UNWRAPPED_SUFFIXES, read_phase, write_unwrapped
from phaseless.io.results import RESULT_SUFFIXES, write_result
from phaseless.io.scans import read_scan

__all__ = [
    "RESULT_SUFFIXES",
    "UNWRAPPED_SUFFIXES",
    "ArrayFile",
    "Source",
    "read_array",
    "read_dark",
    "read_field",
    "read_fields",
    "read_phase",
    "read_scan",
    "write_result",
    "write_unwrapped",
]
