"""The direct methods for pictures, each of which is one formula."""

from .backpropagation import Backpropagation
from .ctf import CTF
from .paganin import Paganin
from .tie import TIE

__all__ = ["CTF", "TIE", "Backpropagation", "Paganin"]
