"""Two-dimensional phase unwrapping by minimum cuts. Knows nothing of phase retrieval."""

from phaseless.unwrapping.images import unwrap

__all__ = ["unwrap"]
