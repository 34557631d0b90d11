"""Scans and results, and their versioned HDF5 form."""

from phaseless.records.atomic import check_output, replacing
from phaseless.records.result import Result
from phaseless.records.scan import Scan
from phaseless.records.store import Saveable, read, storable

__all__ = ["Result", "Saveable", "Scan", "check_output", "read", "replacing", "storable"]
