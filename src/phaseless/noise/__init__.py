"""Detector noise: how to draw it, and what a measurement says about the field on a pixel."""

from .deviance import Deviance
from .estimation import ResidualSample
from .gaussian import Gaussian
from .model import Noise
from .poisson import Poisson
from .poisson_gaussian import PoissonGaussian
from .posterior import posterior

__all__ = [
    "Deviance",
    "Gaussian",
    "Noise",
    "Poisson",
    "PoissonGaussian",
    "ResidualSample",
    "posterior",
]
