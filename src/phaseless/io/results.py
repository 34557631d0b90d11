"""Write a result in the format that its file name asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import tifffile

from phaseless.backend import angle, to_numpy
from phaseless.errors import InputError
from phaseless.io.pixels import tiff_options
from phaseless.io.verdicts import Verdict, for_imagej
from phaseless.records import Result, replacing

NO_WAVELENGTH = "`optical_path=True` needs optics that have a wavelength."


def _images(result: Result, *, has_path: bool) -> dict[str, Any]:
    images = {"amplitude": result.amplitude, "phase": result.phase}
    if result.unwrapped is not None:
        images["unwrapped"] = result.unwrapped
    if has_path:
        if (path := result.optical_path) is None:
            raise InputError(NO_WAVELENGTH)
        images["optical_path_nm"] = 1e9 * path
    for number, one in enumerate(result.slices if len(result.slices) > 1 else ()):
        images[f"slice_{number}_amplitude"], images[f"slice_{number}_phase"] = abs(one), angle(one)
    return {name: to_numpy(image) for name, image in images.items()}


def _variables(result: Result, images: dict[str, Any]) -> dict[str, Any]:
    scale = {"pixel_size": result.pixel_size or np.nan}
    return {"field": to_numpy(result.field)} | images | Verdict.of(result).variables | scale


def _write_npz(file: BinaryIO, result: Result, images: dict[str, Any]) -> None:
    np.savez(file, **_variables(result, images))


def _write_mat(file: BinaryIO, result: Result, images: dict[str, Any]) -> None:
    scipy.io.savemat(file, _variables(result, images))


def _write_tiff(file: BinaryIO, result: Result, images: dict[str, Any]) -> None:
    channels = np.stack(list(images.values()), axis=-3, dtype=np.float32)
    metadata = {
        "axes": "ZCYX"[-channels.ndim :],  # colours become slices
        "mode": "grayscale",
        "Labels": list(images) * (len(channels) if channels.ndim == 4 else 1),
    } | for_imagej(Verdict.of(result).variables)
    tifffile.imwrite(file, channels, **tiff_options(result.pixel_size, **metadata))


_WRITERS: dict[str, Callable[[BinaryIO, Result, dict[str, Any]], None]] = {
    ".npz": _write_npz,
    ".mat": _write_mat,
    ".tif": _write_tiff,
    ".tiff": _write_tiff,
}
RESULT_SUFFIXES = (".h5", ".hdf5", *_WRITERS)


def write_result(
    result: Result, path: str | Path, *, overwrite: bool = False, optical_path: bool = False
) -> None:
    """Write the whole result as HDF5, or its field and verdict as `.npz`, `.mat` or a TIFF.

    With `optical_path`, the last three get that too, in nanometres.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in RESULT_SUFFIXES:
        raise InputError(f"Cannot write {path}: use one of {', '.join(RESULT_SUFFIXES)}.")
    if suffix in _WRITERS:
        images = _images(result, has_path=optical_path)
        with replacing(path, overwrite=overwrite) as temporary, temporary.open("wb") as file:
            _WRITERS[suffix](file, result, images)
    else:
        result.save(path, overwrite=overwrite)
