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
from phaseless.io.arrays import ArrayFile
from phaseless.io.formats import PICTURE_SUFFIXES
from phaseless.io.pixels import tiff_options
from phaseless.records import replacing
from phaseless.records.sizes import shape_text


def read_phase(
    source: str | Path, *, report: Callable[[str], object] = lambda note: None
) -> NDArray[Any]:
    """Read a phase in radians or a complex field, from an image or from a result in any format.

    NaN is kept. The grey levels of a PNG or integer TIFF span one turn, from the darkest level to
    one past the brightest. `report` is told so.
    """
    file = ArrayFile(source)
    array = file.pick("phase", "field")
    if (
        file.suffix in (".tif", ".tiff")
        and not file.series
        and "phase" in (labels := channel_labels(file.path))
    ):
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


def channel_labels(path: Path) -> list[str]:
    """The names of a TIFF's ImageJ channels, if it has several."""
    with tifffile.TiffFile(path) as file:
        labels = (file.imagej_metadata or {}).get("Labels")
    return labels if isinstance(labels, list) and len(labels) > 1 else []


def _write_hdf5(file: BinaryIO, variables: dict[str, Any]) -> None:
    with h5py.File(file, "w") as root:
        root.update(variables)


def _write_tiff(file: BinaryIO, variables: dict[str, Any]) -> None:
    image = variables["unwrapped"].astype(np.float32)
    tifffile.imwrite(file, image, **tiff_options(variables.get("pixel_size")))


_WRITERS: dict[str, Callable[[BinaryIO, dict[str, Any]], None]] = {
    ".tif": _write_tiff,
    ".tiff": _write_tiff,
    ".npy": lambda file, variables: np.save(file, variables["unwrapped"]),
    ".npz": lambda file, variables: np.savez(file, **variables),
    ".mat": scipy.io.savemat,
    ".h5": _write_hdf5,
    ".hdf5": _write_hdf5,
}
UNWRAPPED_SUFFIXES = tuple(_WRITERS)


def write_unwrapped(
    image: NDArray[Any],
    path: str | Path,
    *,
    pixel_size: float | None = None,
    overwrite: bool = False,
) -> None:
    """Write an unwrapped phase as `unwrapped`, with any `pixel_size` in metres (not in `.npy`)."""
    path = Path(path)
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"Cannot write {path}: use one of {', '.join(UNWRAPPED_SUFFIXES)}.")
    with replacing(path, overwrite=overwrite) as temporary, temporary.open("w+b") as file:
        write(file, {"unwrapped": image} | ({"pixel_size": pixel_size} if pixel_size else {}))
