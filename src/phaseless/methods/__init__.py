"""The methods for any instrument. Each is a frozen settings object whose `run` yields iterates."""

from phaseless.model.problem import Iterate, Problem

from .adaptive import Adaptive
from .dlpr import DLPR
from .dolphin import DOLPHIn
from .method import Method
from .projections import GS, GSF, HIO
from .rpie import RPIE
from .spar import SPAR
from .tv import TV
from .wirtinger import TWF, WF

__all__ = [
    "DLPR",
    "GS",
    "GSF",
    "HIO",
    "RPIE",
    "SPAR",
    "TV",
    "TWF",
    "WF",
    "Adaptive",
    "DOLPHIn",
    "Iterate",
    "Method",
    "Problem",
]
