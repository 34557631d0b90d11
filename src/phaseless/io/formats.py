"""One reader a format. Each returns a file's arrays by name, with the axes their author saw."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import h5py
import numpy as np
import pymatreader
import scipy.sparse

from phaseless.io import detectors, gatan, hdf5, microscopes, pictures, tables, tiff
from phaseless.io.stored import Stored, joined
from phaseless.records.sizes import check_size


def check_sizes(path: Path, arrays: Mapping[str, Stored]) -> None:
    """Refuse a file in which one of `arrays` claims an absurd size."""
    for name, array in arrays.items():
        check_size(f"By its header, '{name}' in {path}", array.shape, array.dtype.itemsize)


def _read_npy(path: Path) -> Mapping[str, Stored]:
    with path.open("rb") as file:
        _npy_dtype(file, str(path))
        return {"array": Stored.of(np.lib.format.read_array(file, allow_pickle=False))}


def _read_npz(path: Path) -> Mapping[str, Stored]:
    arrays = {}
    with ZipFile(path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with archive.open(member) as file:
                # A dict of settings saved beside the arrays is a pickle: leave it unread.
                if name != member and not _npy_dtype(file, f"'{name}' in {path}").hasobject:
                    arrays[name] = Stored.of(np.lib.format.read_array(file, allow_pickle=False))
    return arrays


def _npy_dtype(file: IO[bytes], name: str) -> np.dtype[Any]:
    """Check the size in a `.npy` header, which NumPy would allocate unseen, and rewind."""
    npy = np.lib.format
    is_first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    check_size(f"By its header, {name}", shape, dtype.itemsize)
    file.seek(0)
    return dtype


def _read_mat(path: Path) -> Mapping[str, Stored]:
    own = {}
    if h5py.is_hdf5(path):  # earlier versions cannot exceed 2 GiB an array
        check_sizes(path, arrays := hdf5.read_hdf5(path))
        with h5py.File(path, "r") as file:  # pymatreader takes complex integers for floats
            parts = {n: file[n].dtype[0] for n, one in arrays.items() if one.dtype.kind == "c"}
        leaves = {n.rpartition("/")[2] for n, part in parts.items() if part.kind in "iu"}
        own = {n: one for n, one in arrays.items() if n.rpartition("/")[2] in leaves}
    skipped = ["#refs#", *(name.rpartition("/")[2] for name in own)] if own else None
    with warnings.catch_warnings():
        # It warns of MATLAB strings and objects, which are not wanted here.
        warnings.simplefilter("ignore", UserWarning)
        others = dict(_mat_arrays(pymatreader.read_mat(path, ignore_fields=skipped)))
    return others | {
        n.replace("/", "."): Stored.of(one.read().T.squeeze()) for n, one in own.items()
    }


def _mat_arrays(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Stored]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _mat_arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | np.generic | int | float | complex):
            yield prefix + name, Stored.of(joined(np.asarray(value)))
        elif scipy.sparse.issparse(value):
            yield prefix + name, Stored(value.shape, value.dtype, value.toarray)
        elif isinstance(value, list) and _are_frames(value):  # a cell array
            yield prefix + name, Stored.of(np.stack(value, axis=-1))


def _are_frames(items: list[Any]) -> bool:
    return bool(items) and all(
        isinstance(item, np.ndarray) and item.ndim == 2 and item.shape == items[0].shape
        for item in items
    )


READERS: dict[str, Callable[[Path], Mapping[str, Stored]]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".mat": _read_mat,
    **dict.fromkeys(hdf5.SUFFIXES, hdf5.read_hdf5),
    **dict.fromkeys(pictures.TIFF_SUFFIXES, tiff.read_tiff),
    ".png": pictures.read_png,
    ".bmp": pictures.read_bmp,
    **dict.fromkeys(pictures.JPEG_SUFFIXES, pictures.read_jpeg),
    **dict.fromkeys(detectors.FABIO_SUFFIXES, detectors.read_detector),
    **dict.fromkeys(microscopes.MRC_SUFFIXES, microscopes.read_mrc),
    **dict.fromkeys(gatan.DM_SUFFIXES, gatan.read_dm),
    **dict.fromkeys((".emd", ".hspy"), microscopes.read_emd),
    ".raw": microscopes.read_empad,
    ".mib": microscopes.refuse_merlin,
    **dict.fromkeys(tables.SUFFIXES, tables.read_table),
}
