"""Read the stack of a series. It may be larger than the memory, so its images stay on disk."""

import csv
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

import h5py
import tifffile

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile, Source, reading
from phaseless.io.ome_zarr import is_zarr
from phaseless.io.pictures import TIFF_SUFFIXES
from phaseless.io.pixels import read_pixel_size
from phaseless.io.stacks import stack_files
from phaseless.io.verdicts import Verdict

_FORMAT = "phaseless series"


@dataclass(frozen=True, eq=False)
class Series:
    """The output of a series: its `images` by name, the phase last, and the items' `verdicts`.

    An image's first axes count the items, in the order of `names`. It is read as it is indexed.
    """

    images: dict[str, Any]
    pixel_size: float | None
    names: list[str]
    verdicts: list[Verdict]


def is_series_output(file: ArrayFile) -> bool:
    if file.name is not None or file.series:
        return False
    with reading(file.path, file.suffix):
        if file.suffix in TIFF_SUFFIXES:
            return bool(_rows_beside(file.path))
        if not h5py.is_hdf5(file.path):
            return False
        with h5py.File(file.path) as opened:
            return str(opened.attrs.get("format")) == _FORMAT


def read_series(source: str | Path) -> Series | None:
    """None if the file is something else."""
    if is_zarr(Source.parse(source).path):
        raise InputError(
            f"{source} is OME-Zarr, which is read only as a series. Open it with the plug-in "
            "napari-ome-zarr, or write the series as .h5 or .tif."
        )
    if not is_series_output(file := ArrayFile(source)):
        return None
    with reading(file.path, file.suffix):
        images, rows = (_tiff if file.suffix in TIFF_SUFFIXES else _hdf5)(file.path)
        verdicts = [_verdict(row) for row in rows]
    return Series(images, read_pixel_size(source), [row["names"] for row in rows], verdicts)


def _hdf5(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    file = h5py.File(path)  # open as long as an image is in use
    ndim = file["names"].ndim + 2
    names = [name for name, one in file.items() if getattr(one, "ndim", 0) == ndim]
    columns = {name: file[name].asstr() for name in ("names", "doubts")}
    columns |= {name: file[name] for name in ("trusted", "phase_error")}
    cells = zip(*(column[()].flat for column in columns.values()), strict=True)
    rows = [dict(zip(columns, row, strict=True)) for row in cells]
    return {name: file[name] for name in sorted(names, key=lambda one: one == "phase")}, rows


def _tiff(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    rows, (_, amplitude, _) = _rows_beside(path), stack_files(path, ["phase", "amplitude"])
    files = {"amplitude": amplitude, "phase": path} if amplitude.is_file() else {"image": path}
    mapped = {name: tifffile.imread(one, out="memmap") for name, one in files.items()}
    return {name: one.reshape(len(rows), *one.shape[-2:]) for name, one in mapped.items()}, rows


def _rows_beside(path: Path) -> list[dict[str, Any]]:
    """The table of verdicts, if it has a row for each of the TIFF's labels."""
    if not (table := stack_files(path, ["phase"])[-1]).is_file():
        return []
    with table.open(newline="", encoding="utf-8-sig", errors="replace") as text:
        rows = list(csv.DictReader(text))
    with tifffile.TiffFile(path) as tiff:
        labels = (tiff.imagej_metadata or {}).get("Labels", [])
    count = len(labels) if isinstance(labels, list) else 1
    is_whole = rows and {"names", "trusted", "phase_error", "doubts"} <= rows[0].keys()
    return rows if is_whole and len(rows) == count else []


def _verdict(row: dict[str, Any]) -> Verdict:
    error = float("nan" if row["phase_error"] == "" else row["phase_error"])
    is_trusted = str(row["trusted"]).lower() == "true"  # a spreadsheet saves it as TRUE
    doubts = (row["doubts"],) if row["doubts"] else ()
    return Verdict(is_trusted, None if isnan(error) else error, doubts)
