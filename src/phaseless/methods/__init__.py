"""The methods. Each is a frozen settings object whose `run` yields iterates."""

from dataclasses import replace

from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem

from .adaptive import Adaptive
from .backpropagation import Backpropagation
from .ctf import CTF
from .dlpr import DLPR
from .dolphin import DOLPHIn
from .method import Method
from .paganin import Paganin
from .projections import GS, GSF, HIO
from .rpie import RPIE
from .spar import SPAR
from .tie import TIE
from .tv import TV
from .wirtinger import TWF, WF

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        *(Adaptive, DLPR, DOLPHIn, SPAR, GS, GSF, HIO, WF, TWF, RPIE),
        *(TV, Backpropagation, TIE, Paganin, CTF),
    )
}
DEFAULT_METHOD = "adaptive"


def method_from(choice: str | Method) -> Method:
    """The settings that a name stands for, or the given settings themselves."""
    if isinstance(choice, Method):
        return replace(choice)  # settings from a file have not been checked
    if not isinstance(choice, str) or choice.lower() not in METHODS:
        raise InputError(f"There is no method {choice!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[choice.lower()]()


__all__ = [
    "CTF",
    "DEFAULT_METHOD",
    "DLPR",
    "GS",
    "GSF",
    "HIO",
    "METHODS",
    "RPIE",
    "SPAR",
    "TIE",
    "TV",
    "TWF",
    "WF",
    "Adaptive",
    "Backpropagation",
    "DOLPHIn",
    "Iterate",
    "Method",
    "Paganin",
    "Problem",
    "method_from",
]
