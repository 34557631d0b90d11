"""The parts of a model that the data may correct, one to a file."""

from .background import Background
from .brightness import Brightness
from .distances import Distances
from .drift import Drift
from .order import Order
from .scatter import with_fitted_scatter
from .unknown import Linearisation, Unknown

ORDER, DRIFT = Order(), Drift()
UNKNOWNS: tuple[Unknown, ...] = (ORDER, Background(), Brightness(), DRIFT, Distances())
"""In the order in which they are tried: an error in one would hide those of the next."""

__all__ = ["DRIFT", "ORDER", "UNKNOWNS", "Linearisation", "Unknown", "with_fitted_scatter"]
