"""Read a phase to unwrap or an image to denoise, and write an unwrapped phase."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.images import IMAGE_SUFFIXES, write_image
from phaseless.io.pictures import PICTURE_SUFFIXES, TIFF_SUFFIXES
from phaseless.io.records import is_record
from phaseless.io.turns import in_radians
from phaseless.io.verdicts import Verdict, read_verdict
from phaseless.loading import load
from phaseless.records import Result
from phaseless.records.sizes import shape_text

UNWRAPPED_SUFFIXES = IMAGE_SUFFIXES
_TURNS = {"deg": 360.0, "rad": 2 * np.pi}


def read_phase(
    source: str | Path,
    *,
    turn: float | None = None,
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read a phase in radians or a complex field, from an image or from a result in any format.

    `turn` is what one turn is in the file. Left out, values that span under a turn and a half are
    radians. Grey levels, degrees and a scanner's levels are known by where they wrap, and `report`
    is told which. NaN is kept, and stands for no-data values and for where a result has no light.
    """
    if turn is not None and not 0 < turn < np.inf:
        raise InputError(f"`turn=...` must be a positive number, not {turn}.")
    file = ArrayFile(source)
    if (images := _amplitude_and_phase(file)) is not None:
        amplitude, phase = images
        return np.where(amplitude == 0, np.nan, phase)

    name = file.choose("phase", "field")
    array = file.load(name)
    if "phase" in (labels := _labels(file)):
        array = array[..., labels.index("phase"), :, :]
    elif array.ndim != 2 and not (array.ndim == 3 and array.dtype.kind == "c"):
        raise InputError(
            f"{file.path} holds an array of {shape_text(array.shape)}, where one grey image of "
            "phase is needed. Save each image on its own."
        )
    values = array.astype(np.result_type(array, np.float32))
    if (no_data := file.find("no_data")) is not None:
        values[values == no_data.astype(values.dtype)] = np.nan
    if values.dtype.kind == "c":
        return values
    if turn := turn or _TURNS.get((file.unit(name) or "").lower()[:3]):
        return values * (2 * np.pi / turn)
    is_grey = file.suffix in PICTURE_SUFFIXES and array.dtype.kind in "biu"
    return in_radians(values, file.path, is_grey=is_grey, report=report)


def read_noisy(source: str | Path) -> NDArray[Any]:
    """Read an array as it is; but as a field, a result or a TIFF of "amplitude" and "phase"."""
    file = ArrayFile(source)
    if (images := _amplitude_and_phase(file)) is None:
        if not {"amplitude", "phase"} <= set(labels := _labels(file)):
            return file.pick("image", "field", "denoised")
        images = [file.pick()[..., labels.index(one), :, :] for one in ("amplitude", "phase")]
    return np.asarray(images[0] * np.exp(1j * images[1]))


def _amplitude_and_phase(file: ArrayFile) -> list[NDArray[Any]] | None:
    """Those of a result, unless another of its arrays is asked for."""
    names = ("amplitude", "phase")
    if set(names) <= set(labels := _labels(file)) and read_verdict(file.path) is not None:
        channels = file.pick()
        return [channels[..., labels.index(name), :, :] for name in names]
    if file.name not in (None, "field", "phase"):
        return None
    if is_record(file) and isinstance(result := load(file.path), Result):
        return [result.amplitude, result.phase]
    return [file.load(name) for name in names] if {*names, "trusted"} <= set(file.arrays) else None


def _labels(file: ArrayFile) -> list[str]:
    return channel_labels(file.path) if file.suffix in TIFF_SUFFIXES and not file.series else []


def channel_labels(path: Path) -> list[str]:
    """The names of a TIFF's ImageJ channels, if it has several."""
    with tifffile.TiffFile(path) as file:
        labels = (file.imagej_metadata or {}).get("Labels")
    return labels if isinstance(labels, list) and len(labels) > 1 else []


def write_unwrapped(
    image: NDArray[Any],
    path: str | Path,
    *,
    pixel_size: float | None = None,
    verdict: Verdict | None = None,
    overwrite: bool = False,
) -> None:
    """Write an unwrapped phase as `unwrapped`, with any `pixel_size` in metres and `verdict`.

    A `.npy` holds neither.
    """
    write_image("unwrapped", image, path, pixel_size, verdict, overwrite=overwrite)
