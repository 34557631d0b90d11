"""What the description of an OME-TIFF says of its other files and its scale."""

from pathlib import Path
from xml.etree import ElementTree

import tifffile

from phaseless.errors import InputError
from phaseless.io.units import in_metres


def check_ome_set(path: Path) -> None:
    """Refuse a set that lacks a file, for which tifffile would fill in zeros."""
    for other in ome_files(path):
        if not (other.exists() and other.stat().st_size):
            raise InputError(
                f"{path} is part of an OME set whose {other.name} is missing or empty."
            )


def ome_files(path: Path) -> list[Path]:
    """The other files of the OME set that `path` belongs to."""
    with tifffile.TiffFile(path) as file:
        root = ElementTree.fromstring(file.ome_metadata or "<none/>")
    others = (one for one in root.iterfind(".//{*}UUID") if one.text != root.get("UUID"))
    return [
        path.with_name(name)
        for name in {Path(one.get("FileName", "")).name for one in others}
        if name
    ]


def pixel_sides(description: str) -> list[float]:
    """Across and down, in metres, for each image that has a scale."""
    return [
        in_metres(float(size), pixels.get(f"PhysicalSize{axis}Unit") or "um", "")
        for pixels in ElementTree.fromstring(description).iterfind(".//{*}Pixels")
        for axis in "XY"
        if (size := pixels.get(f"PhysicalSize{axis}"))
    ]
