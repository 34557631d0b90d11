"""The parts of a model that the data may correct, one to a file."""

from phaseless.problem import Problem

from .background import Background
from .brightness import AllLeds, Brightness
from .by_frame import FrameUnknown
from .distances import Distances
from .drift import Drift
from .haze import Haze
from .leds import DarkFieldStray, LedArray
from .order import Order
from .positions import Positions, ScanGeometry
from .probe import Probe
from .pupil import Pupil
from .scatter import with_fitted_scatter
from .unknown import Joint, Unknown

ORDER, DRIFT, BACKGROUND = Order(), Drift(), Background()
DETECTOR: tuple[FrameUnknown, ...] = (BACKGROUND, Brightness())


def unknowns_of(problem: Problem, *, refine: bool) -> list[Unknown]:
    """The detector's unknowns that this scan can show and, with `refine`, its optics'.

    They come in the order in which they are tried: an error in one would hide those of the next.
    """
    unknowns: list[Unknown] = [ORDER, DarkFieldStray(), *DETECTOR, AllLeds(), DRIFT, Distances()]
    if (scan := problem.optics.scan) is not None:
        unknowns += [
            ScanGeometry(scan.places),
            Positions(scan.places),
            Probe(),
            Haze(),
            LedArray(),
            Pupil(),
        ]
    parts = (None, *(problem.optics.refinable if refine else ()))
    return [unknown for unknown in unknowns if unknown.part in parts and unknown.applies(problem)]


__all__ = [
    "BACKGROUND",
    "DETECTOR",
    "DRIFT",
    "ORDER",
    "FrameUnknown",
    "Haze",
    "Joint",
    "Probe",
    "ScanGeometry",
    "Unknown",
    "unknowns_of",
    "with_fitted_scatter",
]
