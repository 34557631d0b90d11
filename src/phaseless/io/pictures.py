"""The formats of pictures. PNG, JPEG and BMP are read here."""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from phaseless.io.channels import picture
from phaseless.io.palettes import looked_up
from phaseless.io.response import Response
from phaseless.io.stored import Stored

TIFF_SUFFIXES, JPEG_SUFFIXES = (".tif", ".tiff"), (".jpg", ".jpeg")
PICTURE_SUFFIXES = (".png", ".bmp", *TIFF_SUFFIXES, *JPEG_SUFFIXES)
_PNG_DEPTH = 24  # a byte of the header


def read_png(path: Path) -> dict[str, Stored]:
    data = path.read_bytes()
    with Image.open(path) as image:
        # Of 16 bits Pillow keeps 8, unless they are plain grey.
        is_deep = image.format == "PNG" and data[_PNG_DEPTH] == 16
        return _arrays(imagecodecs.png_decode(data) if is_deep else _levels(image, path), image)


def read_bmp(path: Path) -> dict[str, Stored]:
    with Image.open(path) as image:
        return _arrays(_levels(image, path), image)


def read_jpeg(path: Path) -> dict[str, Stored]:
    """The stored luminance, which alone has every pixel.

    On the way through RGB, the colours that a laser leaves empty would be clipped at zero.
    """
    with Image.open(path) as image:
        image.draft("L", None)
        return _arrays(np.array(image.convert("L")), image)


def read_jpeg_colours(path: Path) -> NDArray[Any]:
    with Image.open(path) as image:
        return np.array(image.convert("RGB"))


def _levels(image: Image.Image, path: Path) -> NDArray[Any]:
    if image.mode != "P":
        return np.array(image)
    return looked_up(np.array(image), np.array(image.getpalette(), np.uint8).reshape(-1, 3), path)


def _arrays(levels: NDArray[Any], image: Image.Image) -> dict[str, Stored]:
    if levels.ndim == 3:
        levels = levels[..., : 3 if levels.shape[-1] >= 3 else 1]
    top = 1 if levels.dtype.kind == "b" else np.iinfo(levels.dtype).max
    info = {str(name): value for name, value in image.info.items()}
    response = Response.declared(info, _exif(image), top)
    return {"image": picture(levels, response, -1 if levels.ndim == 3 else None)}


def _exif(image: Image.Image) -> dict[str, Any]:
    try:
        exif = image.getexif()
    except SyntaxError:  # Pillow's error for a damaged block, which leaves the pixels whole
        return {}
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    others = exif.get_ifd(ExifTags.IFD.Interop) if ExifTags.IFD.Interop in tags else {}
    return {
        "ColorSpace": tags.get(ExifTags.Base.ColorSpace),
        "Gamma": tags.get(ExifTags.Base.Gamma),
        "InteroperabilityIndex": others.get(ExifTags.Interop.InteropIndex),
    }
