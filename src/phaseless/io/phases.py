"""Read a phase to unwrap, and write the unwrapped one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import tifffile
from numpy.typing import NDArray

from phaseless.backend import to_numpy
from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.pictures import PICTURE_SUFFIXES, TIFF_SUFFIXES
from phaseless.io.pixels import tiff_options
from phaseless.records import replacing
from phaseless.records.atomic import hdf5_in
from phaseless.records.sizes import shape_text

_FILLED = 0.95


def read_phase(
    source: str | Path,
    *,
    turn: float | None = None,
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read a phase in radians or a complex field, from an image or from a result in any format.

    `turn` is what one turn is in the file. Left out, values that span under a turn and a half are
    radians, and the grey levels of a picture span one turn. So do degrees and a scanner's levels,
    if they fill their range. `report` is told which. NaN is kept, and stands for no-data values.
    """
    file = ArrayFile(source)
    array = file.pick("phase", "field")
    if (
        file.suffix in TIFF_SUFFIXES
        and not file.series
        and "phase" in (labels := channel_labels(file.path))
    ):
        array = array[..., labels.index("phase"), :, :]
    elif array.ndim != 2 and not (array.ndim == 3 and array.dtype.kind == "c"):
        raise InputError(
            f"{file.path} holds an array of {shape_text(array.shape)}, where one grey image of "
            "phase is needed. Save each image on its own."
        )
    is_grey = file.suffix in PICTURE_SUFFIXES and array.dtype.kind in "biu"
    values = array.astype(np.result_type(array, np.float32))
    if (no_data := file.find("no_data")) is not None:
        values[values == no_data.astype(values.dtype)] = np.nan
    if turn is None and (file.unit(file.choose("phase", "field")) or "").lower().startswith("deg"):
        turn = 360
    if values.dtype.kind == "c" or not (known := values[np.isfinite(values)]).size:
        return values
    low, high = float(known.min()), float(known.max())
    if turn is None and is_grey:
        report(f"Read the grey levels {low:g} to {high:g} of {file.path} as one turn.")
        return 2 * np.pi * ((values - low) / (high - low + 1) - 0.5)
    if turn is None and high - low > 3 * np.pi:
        turn = _filled_range(low, high, are_whole=bool((known == np.rint(known)).all()), file=file)
        report(f"Read {file.path} as {'degrees' if turn == 360 else f'{turn:g} levels a turn'}.")
    if turn is not None and not 0 < turn < np.inf:
        raise InputError(f"`turn=...` must be a positive number, not {turn}.")
    return values if turn is None else values * (2 * np.pi / turn)


def _filled_range(low: float, high: float, *, are_whole: bool, file: ArrayFile) -> float:
    """360, or a power of two, if the values fill it from zero or around zero."""
    for turn in [360.0, *(2.0 ** np.arange(8, 17) if are_whole else ())]:
        fits = (low >= 0 and high <= turn) or max(-low, high) <= turn / 2
        if fits and high - low > _FILLED * turn:
            return float(turn)
    raise InputError(
        f"The phase in {file.path} runs from {low:g} to {high:g}, so it is not wrapped radians. "
        "Say what one turn is: `turn=360` for degrees, or `turn=6.283185` for radians."
    )


def channel_labels(path: Path) -> list[str]:
    """The names of a TIFF's ImageJ channels, if it has several."""
    with tifffile.TiffFile(path) as file:
        labels = (file.imagej_metadata or {}).get("Labels")
    return labels if isinstance(labels, list) and len(labels) > 1 else []


def _write_hdf5(file: BinaryIO, variables: dict[str, Any]) -> None:
    with hdf5_in(file) as root:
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
        write(
            file,
            {"unwrapped": to_numpy(image)} | ({"pixel_size": pixel_size} if pixel_size else {}),
        )
