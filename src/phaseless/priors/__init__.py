"""Models of what objects look like. Each is learned from images and then denoises them."""

from .denoiser import Denoised, Denoiser, ProbedDenoiser
from .dictionary import Dictionary
from .material import Material
from .multiscale import MultiscaleDenoiser, PatchMixtures
from .noise_level import difference_noise
from .spectrum import wiener

__all__ = [
    "Denoised",
    "Denoiser",
    "Dictionary",
    "Material",
    "MultiscaleDenoiser",
    "PatchMixtures",
    "ProbedDenoiser",
    "difference_noise",
    "wiener",
]
