"""Read a phase to unwrap, and write the unwrapped one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
import scipy.io
import tifffile
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile, shape_text
from phaseless.io.formats import PICTURE_SUFFIXES
from phaseless.records import replacing


def read_phase(
    source: str | Path, *, report: Callable[[str], object] = lambda note: None
) -> NDArray[Any]:
    """Read a phase in radians or a complex field, from an image or from a result in any format.

    NaN is kept. The grey levels of a PNG or integer TIFF span one turn, from the darkest level to
    one past the brightest. `report` is told so.
    """
    file = ArrayFile(source)
    array = file.pick("phase", "field")
    if file.suffix in (".tif", ".tiff") and "phase" in (labels := _labels(file.path)):
        array = array[..., labels.index("phase"), :, :]
    elif array.ndim != 2 and not (array.ndim == 3 and array.dtype.kind == "c"):
        raise InputError(
            f"{file.path} holds an array of {shape_text(array.shape)}, where one grey image of "
            "phase is needed. Save each image on its own."
        )
    if file.suffix in PICTURE_SUFFIXES and array.dtype.kind in "biu":
        low, high = int(array.min()), int(array.max())
        report(f"Read the grey levels {low} to {high} of {file.path} as one turn.")
        return 2 * np.pi * ((array.astype(np.float32) - low) / (high - low + 1) - 0.5)
    return array


def _labels(path: Path) -> list[str]:
    """The names of a TIFF's ImageJ channels, if it has several."""
    with tifffile.TiffFile(path) as file:
        labels = (file.imagej_metadata or {}).get("Labels")
    return labels if isinstance(labels, list) and len(labels) > 1 else []


def _write_hdf5(file: BinaryIO, image: NDArray[Any]) -> None:
    with h5py.File(file, "w") as root:
        root["unwrapped"] = image


def _write_tiff(file: BinaryIO, image: NDArray[Any]) -> None:
    tifffile.imwrite(file, image.astype(np.float32), imagej=True)


_WRITERS: dict[str, Callable[[BinaryIO, NDArray[Any]], None]] = {
    ".tif": _write_tiff,
    ".tiff": _write_tiff,
    ".npy": np.save,
    ".npz": lambda file, image: np.savez(file, unwrapped=image),
    ".mat": lambda file, image: scipy.io.savemat(file, {"unwrapped": image}),
    ".h5": _write_hdf5,
    ".hdf5": _write_hdf5,
}
UNWRAPPED_SUFFIXES = tuple(_WRITERS)


def write_unwrapped(image: NDArray[Any], path: str | Path, *, overwrite: bool = False) -> None:
    """Write an unwrapped phase, under the name `unwrapped` where the format has names."""
    path = Path(path)
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"Cannot write {path}: use one of {', '.join(UNWRAPPED_SUFFIXES)}.")
    with replacing(path, overwrite=overwrite) as temporary, temporary.open("w+b") as file:
        write(file, image)
