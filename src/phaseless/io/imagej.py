"""What ImageJ's description of a TIFF says of its values and its scale."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.units import in_metres

# The numbers of calibration functions in ij.measure.Calibration.
_POLYNOMIALS, _EXPONENTIAL, _POWER, _NONE = range(4), 4, 5, 20
_SIGNED = 32768
# ImageJ keeps the dots per inch that a file had for printing. Micro-Manager writes one pixel to
# the centimetre if it has no calibration.
_NO_SCALES = (*(0.0254 / dots for dots in (1, 72, 96, 150, 300, 600)), 0.01)


def calibrated(levels: NDArray[Any], description: Mapping[str, Any], path: Path) -> NDArray[Any]:
    """The values that ImageJ measures. It stores signed 16 bits raised by half their range."""
    function = description.get("cf", _NONE)
    if function == _NONE or levels.dtype.kind not in "ui":
        return levels
    terms = [float(description[f"c{n}"]) for n in range(5) if f"c{n}" in description]
    x = levels.astype(float) + _SIGNED * (levels.dtype.kind == "i")
    if function in _POLYNOMIALS:
        values = np.polynomial.polynomial.polyval(x, terms[: function + 2])
    elif function in (_EXPONENTIAL, _POWER):
        with np.errstate(all="ignore"):  # frames that are not finite are refused later
            values = terms[0] * (
                np.exp(terms[1] * x) if function == _EXPONENTIAL else x ** terms[1]
            )
    else:
        raise InputError(
            f"{path} has ImageJ's calibration function {function}, which cannot be applied here. "
            "In ImageJ, apply it with Image > Type > 32-bit, or remove it in Analyze > Calibrate."
        )
    if description.get("zeroclip"):
        values = values.clip(min=0)
    return np.asarray(values, np.int16 if terms == [-_SIGNED, 1] else np.float32)


def pixel_sides(page: tifffile.TiffPage, description: Mapping[str, Any]) -> list[float]:
    """Across and down, in metres; none if the file has no scale."""
    unit = str(description.get("unit", ""))
    if not unit or "XResolution" not in page.tags:
        return []
    if page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        # Micro-Manager counts per centimetre beside `unit=um`, and ImageJ allows for that.
        if unit not in ("um", "cm"):
            return []
        unit = "cm"
    units = unit, str(description.get("yunit") or unit)
    sides = [in_metres(1 / count, u, "") for count, u in zip(page.resolution, units, strict=True)]
    return [] if np.isclose(sides[0], _NO_SCALES, rtol=1e-3, atol=0).any() else sides
