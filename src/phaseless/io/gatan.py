"""Gatan's DigitalMicrograph files, which Nion's parser reads."""

from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from phaseless.io.extras import reader_for
from phaseless.io.stored import Stored

DM_SUFFIXES = (".dm3", ".dm4")
_UNSIGNED_BYTES = 6  # a `DataType` that Nion reads as signed


def read_dm(path: Path) -> dict[str, Stored]:
    """The one image as `frames`, or several as `image0`, `image1` and so on; no thumbnail."""
    nion = reader_for(path, "nionswift_plugin.DM_IO.dm3_image_utils")
    nion.parse_dm3.dm_read_tag_root = partial(_group, nion.parse_dm3)
    try:
        with path.open("rb") as file, redirect_stdout(StringIO()):  # it prints of a short read
            tags = nion.parse_dm3.dm_read_header(file)
    except AssertionError as error:
        raise OSError("its tags are incomplete") from error
    thumbnails = {one["ImageIndex"] for one in tags.get("Thumbnails", ())}
    images = [_pixels(nion, one) for n, one in enumerate(tags["ImageList"]) if n not in thumbnails]
    if len(images) == 1:
        return {"frames": Stored.of(images[0])}
    return {f"image{n}": Stored.of(image) for n, image in enumerate(images)}


def _group(parser: ModuleType, file: IO[bytes]) -> Any:
    """In place of Nion's own, which refuses named tags in a group that is not marked as sorted."""
    _is_sorted, _is_open, count = parser.get_from_file(file, f">bb{parser.size_type}")
    tags = [parser.dm_read_tag_entry(file) for _ in range(count)]
    return dict(tags) if all(name for name, _ in tags) else [value for _, value in tags]


def _pixels(nion: ModuleType, image: dict[str, Any]) -> NDArray[Any]:
    pixels = nion.imagedatadict_to_ndarray(image["ImageData"])
    if image["ImageData"]["DataType"] == _UNSIGNED_BYTES:
        pixels = pixels.view(np.uint8)
    # DigitalMicrograph keeps a diffraction image's scan on the fast axes, unless it says otherwise.
    about = nion.fix_strings(image.get("ImageTags", {}).get("Meta Data", {}))
    is_scan_first = about.get("Data Order Swapped", about.get("Format") != "Diffraction image")
    if pixels.ndim == 4 and not int(is_scan_first):
        return np.moveaxis(pixels, (2, 3), (0, 1))
    return pixels
