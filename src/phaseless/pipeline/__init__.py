"""Check, correct, survey, solve, judge and record: once each, in that order."""

from .reconstruction import reconstruct

__all__ = ["reconstruct"]
