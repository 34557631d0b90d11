"""Other people's file formats. For phaseless's own files see `phaseless.load`."""

from phaseless.io.arrays import ArrayFile, Source, read_array
from phaseless.io.fields import read_field, read_fields
from phaseless.io.geometry import Geometry
from phaseless.io.phases import UNWRAPPED_SUFFIXES, read_phase, write_unwrapped
from phaseless.io.pixels import read_pixel_size
from phaseless.io.priors import read_prior
from phaseless.io.references import read_dark, read_flat
from phaseless.io.results import RESULT_SUFFIXES, write_result
from phaseless.io.scans import read_scan

__all__ = [
    "RESULT_SUFFIXES",
    "UNWRAPPED_SUFFIXES",
    "ArrayFile",
    "Geometry",
    "Source",
    "read_array",
    "read_dark",
    "read_field",
    "read_fields",
    "read_flat",
    "read_phase",
    "read_pixel_size",
    "read_prior",
    "read_scan",
    "write_result",
    "write_unwrapped",
]
