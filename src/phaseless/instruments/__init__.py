"""The instruments, one to a folder: each one's optics, choices, report and baselines."""

from typing import Any

from phaseless.optics import Optics
from phaseless.survey.instrument import Instrument

from .bead.instrument import Bead
from .bead.optics import BeadStack
from .coded.camera import Camera
from .coded.instrument import CodedMasks
from .coded.modulator import Modulator
from .coded.optics import CodedDiffraction, random_masks
from .fourier.instrument import LedMicroscope
from .fourier.led_array import led_directions
from .fourier.optics import FourierPtychography
from .matrix import MatrixOptics
from .microscope.baseline import WOTF
from .microscope.instrument import BrightField
from .microscope.optics import Microscope
from .near_field.baselines import CTF, TIE, Backpropagation, Paganin
from .near_field.instrument import Holography
from .near_field.optics import NearField
from .near_field.stated_material import StatedMaterial
from .ptychography.instrument import PtychographicScan
from .ptychography.optics import Ptychography
from .ptychography.thick_scan import ThickScan

_INSTRUMENTS: dict[type[Optics], type[Instrument[Any]]] = {
    CodedDiffraction: CodedMasks,
    BeadStack: Bead,
    NearField: Holography,
    Microscope: BrightField,
    Ptychography: PtychographicScan,
    FourierPtychography: LedMicroscope,
}
BASELINES = Backpropagation, TIE, Paganin, CTF, WOTF


def instrument_of(optics: Optics, *, refine: bool, has_material: bool = False) -> Instrument[Any]:
    """For one run. With `refine`, the frames may correct the `optics`."""
    if isinstance(optics, Ptychography) and optics.is_thick:
        return ThickScan(optics, refine=refine)
    if isinstance(optics, NearField) and has_material:
        return StatedMaterial(optics, refine=refine)
    kinds = (kind for own, kind in _INSTRUMENTS.items() if isinstance(optics, own))
    return next(kinds, Instrument)(optics, refine=refine)


__all__ = [
    "BASELINES",
    "CTF",
    "TIE",
    "WOTF",
    "Backpropagation",
    "BeadStack",
    "Camera",
    "CodedDiffraction",
    "FourierPtychography",
    "MatrixOptics",
    "Microscope",
    "Modulator",
    "NearField",
    "Paganin",
    "Ptychography",
    "instrument_of",
    "led_directions",
    "random_masks",
]
