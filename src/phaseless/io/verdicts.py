"""The verdict that a phase map carries from file to file."""

import re
from math import isnan, nan, prod
from pathlib import Path
from typing import Any, NamedTuple, Self

import tifffile

from phaseless.io.arrays import ArrayFile
from phaseless.io.pictures import TIFF_SUFFIXES
from phaseless.io.pixels import stated_number
from phaseless.io.records import is_record
from phaseless.loading import load
from phaseless.records import Result

# Fiji shows a TIFF's Info, and keeps it when it saves the file again.
_INFO = re.compile(r"^trusted = (True|False)\nphase_error = (nan|[\d.e+-]+)$", re.MULTILINE)


class Verdict(NamedTuple):
    """Whether to believe a result, and how far. Only a result's HDF5 file keeps the doubts."""

    trusted: bool
    phase_error: float | None
    doubts: tuple[str, ...] = ()

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(result.trusted, result.phase_error, result.doubts)

    @property
    def variables(self) -> dict[str, Any]:
        """As numbers, for formats that have no None."""
        error = nan if self.phase_error is None else float(self.phase_error)
        return {"trusted": bool(self.trusted), "phase_error": error}


def for_imagej(variables: dict[str, Any]) -> dict[str, Any]:
    """The verdict among a file's variables, as the metadata of a TIFF."""
    verdict = {name: variables[name] for name in ("trusted", "phase_error")}
    return verdict | {"Info": "\n".join(f"{name} = {value}" for name, value in verdict.items())}


def read_verdict(source: str | Path) -> Verdict | None:
    """The verdict of a result or of its unwrapped phase, in any format. Other files have none."""
    file = ArrayFile(source)
    if file.series:
        return None
    if is_record(file):
        return Verdict.of(record) if isinstance(record := load(file.path), Result) else None
    if file.suffix in TIFF_SUFFIXES:
        with tifffile.TiffFile(file.path) as tiff:
            stated = _INFO.search((tiff.imagej_metadata or {}).get("Info", ""))
        if stated is None:
            return None
        return Verdict(stated[1] == "True", None if isnan(error := float(stated[2])) else error)
    if "trusted" in file.arrays and prod(file.arrays["trusted"].shape) == 1:
        return Verdict(bool(file.load("trusted").item()), stated_number(file, "phase_error"))
    return None
