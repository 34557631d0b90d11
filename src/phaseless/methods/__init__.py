"""The methods. Each is a frozen settings object whose `run` yields iterates."""

from dataclasses import replace

from phaseless.errors import InputError
from phaseless.problem import Iterate, Problem

from .adaptive import Adaptive
from .dlpr import DLPR
from .dolphin import DOLPHIn
from .method import Method
from .projections import GS, GSF, HIO
from .spar import SPAR
from .wirtinger import TWF, WF

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Adaptive, DLPR, DOLPHIn, SPAR, GS, GSF, HIO, WF, TWF)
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
    "DEFAULT_METHOD",
    "DLPR",
    "GS",
    "GSF",
    "HIO",
    "METHODS",
    "SPAR",
    "TWF",
    "WF",
    "Adaptive",
    "DOLPHIn",
    "Iterate",
    "Method",
    "Problem",
    "method_from",
]
