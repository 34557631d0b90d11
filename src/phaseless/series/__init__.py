"""Many items through one instrument: a time-lapse, a plate of wells, a tomogram's projections."""

from phaseless.series.reconstruction import reconstruct_series

__all__ = ["reconstruct_series"]
