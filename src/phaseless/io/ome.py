"""What the description of an OME-TIFF says of its other files, its scale and its microscope."""

from pathlib import Path
from xml.etree import ElementTree

import tifffile

from phaseless.errors import InputError
from phaseless.io.units import in_metres

_INDICES = {"Air": 1.0, "Water": 1.333, "WaterDipping": 1.333, "Glycerol": 1.47, "Oil": 1.515}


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


def microscope_facts(description: str) -> dict[str, float]:
    """What all its images agree on of the step between planes, the objective and the light."""
    root = ElementTree.fromstring(description)
    used = {one.get("ID") for one in root.iterfind(".//{*}ObjectiveSettings")}
    objectives = [
        one for one in root.iterfind(".//{*}Objective") if one.get("ID") in used or not used
    ]

    def numbers(tag: str, name: str, unit: str | None = None) -> set[float]:
        stated = (one for one in root.iterfind(f".//{{*}}{tag}") if one.get(name))
        pairs = ((float(one.attrib[name]), one.get(f"{name}Unit", unit)) for one in stated)
        return {in_metres(value, own, "") for value, own in pairs}

    media = {_INDICES[medium] for one in objectives if (medium := one.get("Immersion")) in _INDICES}
    facts = {
        "z_step": numbers("Pixels", "PhysicalSizeZ", "um"),
        "numerical_aperture": {
            float(one.attrib["LensNA"]) for one in objectives if one.get("LensNA")
        },
        "refractive_index": numbers("ObjectiveSettings", "RefractiveIndex") or media,
        "vacuum_wavelength": numbers("Channel", "EmissionWavelength", "nm")
        or numbers("Channel", "ExcitationWavelength", "nm"),
    }
    return {name: values.pop() for name, values in facts.items() if len(values) == 1}
