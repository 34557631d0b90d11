"""Scans and results, and their versioned HDF5 form."""

from phaseless.records.atomic import check_output, publish, replacing
from phaseless.records.findings import Findings
from phaseless.records.result import Result
from phaseless.records.scan import Scan
from phaseless.records.store import Saveable, Settings, read, storable

__all__ = [
    "Findings",
    "Result",
    "Saveable",
    "Scan",
    "Settings",
    "check_output",
    "publish",
    "read",
    "replacing",
    "storable",
]
