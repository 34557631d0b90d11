"""Phaseless's own files, met among a user's."""

import h5py

from phaseless.io.arrays import ArrayFile
from phaseless.io.hdf5 import SUFFIXES
from phaseless.records.store import FORMAT


def is_record(file: ArrayFile) -> bool:
    """Whether the file is a scan, a result or a prior."""
    if file.suffix not in SUFFIXES:
        return False
    with h5py.File(file.path, "r") as opened:
        return str(opened.attrs.get("format")) == FORMAT
