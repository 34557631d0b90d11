"""Electron microscopes' files: MRC, those that are HDF5, and the raw output of their detectors."""

import re
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.extras import reader_for
from phaseless.io.hdf5 import read_hdf5
from phaseless.io.stored import SIGNAL, Stored

MRC_SUFFIXES = (".mrc", ".mrcs")
_VELOX_IMAGE = re.compile(r"Data/Image/[^/]+/Data")
_EMPAD_RASTER = re.compile(r"_x(\d+)_y(\d+)")
_EMPAD_SIDE, _EMPAD_FOOTER = 128, 2  # rows of pixels, and of other records below them


def read_mrc(path: Path) -> dict[str, Stored]:
    mrcfile = reader_for(path, "mrcfile")
    with warnings.catch_warnings():
        # Microscopes often leave out the header's stamps, which mrcfile warns of.
        warnings.simplefilter("ignore", RuntimeWarning)
        with mrcfile.mmap(path, permissive=True) as file:
            if file.data is None:
                raise OSError(f"it ends early, or its mode {file.header.mode} is unknown")
            mapped, highest = file.data.squeeze(), file.header.dmax
    if mapped.dtype == np.int8 and highest > np.iinfo(np.int8).max:  # as before MRC2014
        mapped = mapped.view(np.uint8)
    # Sums overflow in half precision.
    dtype = np.promote_types(mapped.dtype, np.float32) if mapped.dtype.kind == "f" else mapped.dtype
    read, read_part = partial(np.array, mapped, dtype), lambda index: mapped[index].astype(dtype)
    return {"frames": Stored(mapped.shape, dtype, read, read_part=read_part)}


def read_emd(path: Path) -> dict[str, Stored]:
    """Berkeley's, Velox's and HyperSpy's layouts, with their signals marked and frames first."""
    arrays = {}
    for name, array in read_hdf5(path).items():
        if _VELOX_IMAGE.fullmatch(name) and len(array.shape) == 3:
            shape, read = (array.shape[2], *array.shape[:2]), partial(_frames_first, array)
            arrays[name] = replace(array, shape=shape, read=read, read_part=None, rank=SIGNAL)
        elif "/original_metadata/" not in name:  # whose lengths are in each maker's own units
            arrays[name] = replace(array, rank=SIGNAL) if name.endswith("/data") else array
    return arrays


def read_empad(path: Path) -> dict[str, Stored]:
    """It has no header, so its name and its size must agree."""
    columns, rows = (
        map(int, match.groups()) if (match := _EMPAD_RASTER.search(path.stem)) else (0, 0)
    )
    shape = (rows, columns, _EMPAD_SIDE + _EMPAD_FOOTER, _EMPAD_SIDE)
    if not 0 < path.stat().st_size == 4 * np.prod(shape):
        raise InputError(
            f"{path} states no layout. A .raw file is read only as an EMPAD saves it: named like "
            "scan_x256_y256.raw, with that many frames of 130x128 floats. Save any other as .npy."
        )
    mapped = np.memmap(path, "<f4", "r", shape=shape)[:, :, :_EMPAD_SIDE]
    return {"frames": Stored(mapped.shape, mapped.dtype, partial(np.array, mapped))}


def refuse_merlin(path: Path) -> NoReturn:
    raise InputError(
        f"{path} is a Merlin detector's file, for which phaseless has no reader. Open it with "
        "HyperSpy or LiberTEM, and save it as .hspy or .npy."
    )


def _frames_first(array: Stored) -> NDArray[Any]:
    return np.moveaxis(array.read(), 2, 0)
