"""Models of what objects look like. Each is learned from images and then denoises them."""

from .dictionary import Dictionary
from .noise_level import difference_noise

__all__ = ["Dictionary", "difference_noise"]
