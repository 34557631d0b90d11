"""Write a series' images and verdicts as one stack, an image at a time."""

import csv
import errno
import os
import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import nan, prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile
from numpy.typing import NDArray

from phaseless._version import __version__
from phaseless.errors import InputError
from phaseless.io import ome_zarr
from phaseless.io.items import ANGLE, Layout
from phaseless.io.overwriting import check_inputs_are_safe
from phaseless.io.pictures import TIFF_SUFFIXES
from phaseless.io.pixels import tiff_options
from phaseless.io.verdicts import Verdict
from phaseless.records import check_output

STACK_SUFFIXES = (".h5", ".hdf5", *TIFF_SUFFIXES, ome_zarr.SUFFIX)
_FORMAT = {"format": "phaseless series", "format_version": 1, "package_version": __version__}
_SPARE_BYTES = 2**20


@dataclass(frozen=True)
class Stack:
    """Each of the `planes`, such as the phase, yields an image of `shape` for each item."""

    planes: Mapping[str, Iterator[NDArray[np.float32]]]
    shape: tuple[int, ...]
    layout: Layout
    pixel_size: float | None
    verdicts: Sequence[Verdict]
    notes: Sequence[str]
    settings: str

    @property
    def columns(self) -> dict[str, list[Any]]:
        """What is known of each item."""
        angles = {} if self.layout.angles is None else {"angles": self.layout.angles.tolist()}
        return {
            "names": [name.encode(errors="replace").decode() for name in self.layout.names],
            **angles,
            "trusted": [one.trusted for one in self.verdicts],
            "phase_error": [one.phase_error for one in self.verdicts],
            "doubts": [
                " ".join(one.doubts).encode(errors="replace").decode() for one in self.verdicts
            ],
            "notes": list(self.notes),
        }


def stack_files(path: Path, planes: Sequence[str]) -> list[Path]:
    """A TIFF holds the first of the `planes`. The others and the verdicts lie beside it."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return [path]
    others = (path.with_stem(f"{path.stem}-{name}") for name in planes[1:])
    return [path, *others, path.with_name(f"{path.stem}-verdicts.csv")]


def check_stack_output(
    path: Path, planes: Sequence[str], inputs: Sequence[str | Path], *, overwrite: bool
) -> None:
    """Refuse what cannot be written, or would replace or change an input."""
    if path.suffix.lower() not in STACK_SUFFIXES:
        raise InputError(f"Cannot write a series as {path}: use {', '.join(STACK_SUFFIXES)}.")
    is_zarr, place = path.suffix.lower() == ome_zarr.SUFFIX, path.resolve()
    for source in (Path(one).resolve() for one in inputs):
        is_inside = place.is_relative_to(source) and ome_zarr.is_zarr(source)
        if is_inside or (is_zarr and source.is_relative_to(place)):
            raise InputError(f"The output {path} would change the input {source}; write elsewhere.")
    if is_zarr:
        ome_zarr.zarr_module(path)
    if is_zarr and path.is_dir():
        if path.is_symlink() or "phaseless" not in ome_zarr.attributes_of(path):
            raise InputError(f"{path} is a folder that phaseless did not write; write elsewhere.")
        if not overwrite:
            raise InputError(f"{path} already exists. Replace it with `overwrite=True`.")
        return
    files = stack_files(path, planes)
    if any(map(os.path.lexists, files)):
        check_inputs_are_safe(files, inputs)
    for file in files:
        check_output(file, overwrite=overwrite)


def write_stack(path: Path, stack: Stack) -> None:
    """Write the `stack_files` of `path`, none of which exists."""
    size = 4 * len(stack.planes) * len(stack.verdicts) * prod(stack.shape)
    # Beforehand, since the HDF5 library may crash if a disk fills as it closes a file.
    if shutil.disk_usage(path.parent).free < size + _SPARE_BYTES:
        raise OSError(errno.ENOSPC, f"it needs {size / 1e6:,.0f} MB, and the disk has less")
    if path.suffix.lower() in TIFF_SUFFIXES:
        *tiffs, table = stack_files(path, list(stack.planes))
        for file, images in zip(tiffs, stack.planes.values(), strict=True):
            _write_tiff(file, images, stack)
        _write_table(table, stack.columns)
    elif path.suffix.lower() == ome_zarr.SUFFIX:
        record = _FORMAT | {"settings": stack.settings} | stack.columns
        ome_zarr.write_zarr(
            path, stack.planes, stack.layout, stack.shape, stack.pixel_size, {"phaseless": record}
        )
    else:
        _write_hdf5(path, stack)


def _write_hdf5(path: Path, stack: Stack) -> None:
    layout = stack.layout
    with h5py.File(path, "w-") as file:
        file.attrs.update(_FORMAT, settings=stack.settings)
        for name, values in stack.columns.items():
            dtype = h5py.string_dtype() if isinstance(values[0], str) else None
            column = np.array([nan if one is None else one for one in values], dtype)
            file[name] = column.reshape(layout.shape)
        for name, value, unit in (
            ("pixel_size", stack.pixel_size, "m"),
            ("interval", layout.interval, "s"),
        ):
            if value is not None:
                file.create_dataset(name, data=value).attrs["units"] = unit
        for name in stack.planes:
            dataset = file.create_dataset(name, (*layout.shape, *stack.shape), np.float32)
            for dimension, label in zip(dataset.dims, (*layout.axes, "y", "x"), strict=True):
                dimension.label = label
        if layout.angles is not None:  # as Data Exchange has them, which TomoPy's readers follow
            file["angles"].attrs["units"] = "degrees"
            file["exchange/data"] = file[next(iter(stack.planes))]
            file["exchange/theta"] = file["angles"]
        file.flush()
        for name, images in stack.planes.items():
            dataset = file[name]
            for place, image in zip(np.ndindex(layout.shape), images, strict=True):
                dataset[place] = image


def _write_tiff(path: Path, images: Iterator[NDArray[np.float32]], stack: Stack) -> None:
    """ImageJ has no axis for positions, so their films follow each other as slices."""
    labels = [
        name + ("" if trusted else " NOT TRUSTED")
        for name, trusted in zip(*map(stack.columns.get, ("names", "trusted")), strict=True)
    ]
    layout = stack.layout
    is_film = layout.positions == 1 and ANGLE not in layout.axes
    metadata: dict[str, Any] = {"axes": "TYX" if is_film else "ZYX", "Labels": labels}
    if is_film and layout.interval:
        metadata["finterval"] = layout.interval
    options = tiff_options(stack.pixel_size, **metadata)
    with warnings.catch_warnings():
        # Past 4 GB only the first page is listed, as in ImageJ's own files.
        warnings.filterwarnings("ignore", ".*truncating ImageJ file")
        tifffile.imwrite(
            path, images, shape=(len(labels), *stack.shape), dtype=np.float32, **options
        )


def _write_table(path: Path, columns: dict[str, list[Any]]) -> None:
    def cell(value: Any) -> Any:
        """A spreadsheet would run a name such as =A1."""
        return (
            f"'{value}"
            if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
            else value
        )

    with path.open("x", newline="", encoding="utf-8") as file:
        rows = zip(*columns.values(), strict=True)
        csv.writer(file).writerows([list(columns), *(map(cell, row) for row in rows)])
