"""Write one named image in the format that its file name asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import tifffile
from numpy.typing import NDArray

from phaseless.backend import to_numpy
from phaseless.errors import InputError
from phaseless.io.pixels import tiff_options
from phaseless.io.verdicts import Verdict, for_imagej
from phaseless.records import replacing
from phaseless.records.atomic import hdf5_in


def _write_hdf5(file: BinaryIO, _: NDArray[Any], variables: dict[str, Any]) -> None:
    with hdf5_in(file) as root:
        root.update(variables)


def _write_tiff(file: BinaryIO, image: NDArray[Any], variables: dict[str, Any]) -> None:
    """ImageJ has no complex numbers, and colours only in 8 bits, so those become channels."""
    metadata = for_imagej(variables) if "trusted" in variables else {}
    if np.iscomplexobj(image):
        image = np.stack([abs(image), np.angle(image)], axis=-3)
        metadata |= {"Labels": ["amplitude", "phase"] * (image[..., 0, 0].size // 2)}
    elif image.ndim > 2 and image.shape[-1] in (3, 4):
        image = np.moveaxis(image, -1, -3)
    elif image.ndim == 3:
        metadata |= {"axes": "ZYX"}
    options = tiff_options(variables.get("pixel_size"), **metadata)
    tifffile.imwrite(file, image.astype(np.float32), **options)


_WRITERS: dict[str, Callable[[BinaryIO, NDArray[Any], dict[str, Any]], None]] = {
    ".tif": _write_tiff,
    ".tiff": _write_tiff,
    ".npy": lambda file, image, _: np.save(file, image),
    ".npz": lambda file, _, variables: np.savez(file, **variables),
    ".mat": lambda file, _, variables: scipy.io.savemat(file, variables),
    ".h5": _write_hdf5,
    ".hdf5": _write_hdf5,
}
IMAGE_SUFFIXES = tuple(_WRITERS)


def write_image(
    name: str,
    image: NDArray[Any],
    path: str | Path,
    pixel_size: float | None,
    verdict: Verdict | None,
    *,
    overwrite: bool,
) -> None:
    """With any `pixel_size` in metres and `verdict`, unless it is a `.npy`."""
    path, image = Path(path), to_numpy(image)
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"Cannot write {path}: use one of {', '.join(IMAGE_SUFFIXES)}.")
    variables = {name: image} | ({"pixel_size": pixel_size} if pixel_size else {})
    with replacing(path, overwrite=overwrite) as temporary, temporary.open("w+b") as file:
        write(file, image, variables | (verdict.variables if verdict else {}))
