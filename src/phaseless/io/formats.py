"""One reader a format. Each returns a file's arrays by name, with the axes their author saw."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol
from zipfile import ZipFile

import h5py
import imageio.v3 as iio
import numpy as np
import pymatreader
import scipy.sparse
import tifffile
from numpy.typing import NDArray

from phaseless.records.sizes import check_size

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".nxs", ".cxi")
JPEG_SUFFIXES = (".jpg", ".jpeg")
PICTURE_SUFFIXES = (".png", ".tif", ".tiff", *JPEG_SUFFIXES)


class Stored(Protocol):
    """An array, or a promise of one: `numpy.asarray` gives the values."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...


@dataclass(frozen=True)
class _Dataset:
    """An HDF5 dataset that is read on demand, because its neighbours may be huge."""

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    unit: str | None

    def __array__(self, dtype: None = None, copy: None = None) -> NDArray[Any]:
        with h5py.File(self.path, "r") as file:
            array = np.asarray(file[self.name][()])
        if parts := _complex_parts(array.dtype):
            return np.asarray(array[parts[0]] + 1j * array[parts[1]], self.dtype)
        return array


@dataclass(frozen=True)
class _Sparse:
    """A MATLAB sparse array that is filled in on demand, because an unwanted one may be huge."""

    matrix: Any
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __array__(self, dtype: None = None, copy: None = None) -> NDArray[Any]:
        return np.asarray(self.matrix.toarray())


def check_sizes(path: Path, arrays: Mapping[str, Stored]) -> None:
    """Refuse a file in which one of `arrays` claims an absurd size."""
    for name, array in arrays.items():
        check_size(f"By its header, '{name}' in {path}", array.shape, array.dtype.itemsize)


def _complex_parts(dtype: np.dtype[Any]) -> tuple[str, str] | None:
    """The real and imaginary members of a compound: HDF5 writers agree on no names for them."""
    members = {name.lower(): name for name in dtype.names or () if dtype[name].kind in "iuf"}
    for real, imag in (("real", "imag"), ("re", "im"), ("r", "i")):
        if members.keys() == {real, imag}:
            return members[real], members[imag]
    return None


def _read_hdf5(path: Path) -> Mapping[str, Stored]:
    arrays = {}
    with h5py.File(path, "r") as file:
        names: list[str] = []
        # Links and not objects, because detectors' files link to their frames.
        file.visit_links(names.append)
        for name in names:
            item = file.get(name)
            if isinstance(item, h5py.Dataset) and item.shape is not None:
                dtype = item.dtype
                if parts := _complex_parts(dtype):
                    dtype = np.result_type(np.complex64, *(dtype[part] for part in parts))
                arrays[name] = _Dataset(
                    path, name, item.shape, dtype, _text(item.attrs.get("units"))
                )
    return arrays


def _text(attribute: Any) -> str | None:
    return None if attribute is None else os.fsdecode(np.asarray(attribute).item())


def _read_npy(path: Path) -> Mapping[str, Stored]:
    with path.open("rb") as file:
        _npy_dtype(file, str(path))
        return {"array": np.lib.format.read_array(file, allow_pickle=False)}


def _read_npz(path: Path) -> Mapping[str, Stored]:
    arrays = {}
    with ZipFile(path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with archive.open(member) as file:
                # A dict of settings saved beside the arrays is a pickle: leave it unread.
                if name != member and not _npy_dtype(file, f"'{name}' in {path}").hasobject:
                    arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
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
    if h5py.is_hdf5(path):  # earlier versions cannot exceed 2 GiB an array
        check_sizes(path, _read_hdf5(path))
    with warnings.catch_warnings():
        # It warns of MATLAB strings and objects, which are not wanted here.
        warnings.simplefilter("ignore", UserWarning)
        return dict(_mat_arrays(pymatreader.read_mat(path)))


def _mat_arrays(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Stored]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _mat_arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | np.generic | int | float | complex):
            yield prefix + name, np.asarray(value)
        elif scipy.sparse.issparse(value):
            yield prefix + name, _Sparse(value, value.shape, value.dtype)
        elif isinstance(value, list) and _are_frames(value):  # a cell array
            yield prefix + name, np.stack(value, axis=-1)


def _read_tiff(path: Path) -> Mapping[str, Stored]:
    # tifffile logs a broken chain of pages and returns those before the break.
    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise OSError("some of its pages are missing")
        return False

    tifffile.logger().addFilter(refuse)
    try:
        with tifffile.TiffFile(path) as file:
            for item in file.series:
                check_size(f"By its header, {path}", item.shape, item.dtype.itemsize)
            series = [item.asarray() for item in file.series]
    finally:
        tifffile.logger().removeFilter(refuse)
    if len(series) > 1 and _are_frames(series):  # written one page at a time
        series = [np.stack(series)]
    return {f"series{index}": array for index, array in enumerate(series)}


def _read_png(path: Path) -> Mapping[str, Stored]:
    image = iio.imread(path, plugin="pillow", index=0)
    if image.ndim == 3:
        colours = image[..., : 3 if image.shape[-1] >= 3 else 1]  # without alpha
        image = colours[..., 0] if (colours == colours[..., :1]).all() else colours
    return {"image": image}


def _read_jpeg(path: Path) -> Mapping[str, Stored]:
    # The luminance alone is stored for every pixel, so any other mix of colours distorts fringes.
    return {"image": iio.imread(path, plugin="pillow", index=0, mode="L")}


def _are_frames(items: list[Any]) -> bool:
    return bool(items) and all(
        isinstance(item, np.ndarray) and item.ndim == 2 and item.shape == items[0].shape
        for item in items
    )


READERS: dict[str, Callable[[Path], Mapping[str, Stored]]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".mat": _read_mat,
    **dict.fromkeys(HDF5_SUFFIXES, _read_hdf5),
    ".tif": _read_tiff,
    ".tiff": _read_tiff,
    ".png": _read_png,
    **dict.fromkeys(JPEG_SUFFIXES, _read_jpeg),
}
