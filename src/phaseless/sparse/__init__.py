"""Sparse coding and dictionary learning, real and complex. Usable without any optics.

Signals are columns: ``signals`` is ``(length, N)``, a dictionary ``(length, atoms)`` and codes
``(atoms, N)``. Patches are flattened row by row. All work is done in single precision.
"""

from .learning import cosine_dictionary, learn_dictionary
from .patches import assemble_patches, extract_patches
from .pursuit import omp
from .shrinkage import lasso

__all__ = [
    "assemble_patches",
    "cosine_dictionary",
    "extract_patches",
    "lasso",
    "learn_dictionary",
    "omp",
]
