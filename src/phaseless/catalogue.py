"""All methods by name: those for any instrument, and each instrument's own baselines."""

from dataclasses import replace

from phaseless.errors import InputError
from phaseless.instruments import BASELINES
from phaseless.methods import DLPR, GS, GSF, HIO, RPIE, SPAR, TV, TWF, WF, Adaptive, DOLPHIn, Method

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (Adaptive, DLPR, DOLPHIn, SPAR, GS, GSF, HIO, WF, TWF, RPIE, TV, *BASELINES)
}
DEFAULT_METHOD = "adaptive"


def method_from(choice: str | Method) -> Method:
    """The settings that a name stands for, or the given settings themselves."""
    if isinstance(choice, Method):
        return replace(choice)  # settings from a file have not been checked
    if not isinstance(choice, str) or choice.lower() not in METHODS:
        raise InputError(f"There is no method {choice!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[choice.lower()]()
