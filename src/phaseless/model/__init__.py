"""From a field and named parameters to expected readings, and how far real ones lie from those."""

from .state import UNKNOWN_NOISE, Data, Model, State

__all__ = ["UNKNOWN_NOISE", "Data", "Model", "State"]
