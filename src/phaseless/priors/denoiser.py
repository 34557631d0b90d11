"""What expectation propagation needs of a prior, and how to get that from any denoiser."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Protocol

import numpy as np
from array_api_compat import is_torch_array

from phaseless.backend import Array, inner, is_complex, like, namespace, normal, power
from phaseless.errors import InputError

# Under this variance, single precision cannot learn a prior, and the data need none.
LEAST_NOISE = 1e-5
_PROBE_STEP = 0.1  # in deviations of the noise


class Denoised(NamedTuple):
    """A denoised image, and each of its pixels' derivative by the same pixel of the input."""

    image: Array
    divergence: Array


class Denoiser(Protocol):
    """A prior at work on the iterates of one run."""

    @property
    def prior(self) -> object: ...

    @property
    def lessons(self) -> object:
        """For the next item of a series, or None."""

    def __call__(self, image: Array, noise: float, *, final: bool = False) -> Denoised:
        """Denoise white noise of variance `noise`. `final` asks for the best image."""


class ProbedDenoiser:
    """A user's ``denoiser(image, sigma)``, whose divergence is measured with a random probe."""

    lessons = None

    def __init__(self, denoiser: Callable[[Array, float], Array], rng: np.random.Generator) -> None:
        self.prior, self._rng = denoiser, rng

    def __call__(self, image: Array, noise: float, *, final: bool = False) -> Denoised:
        sigma = noise**0.5
        probe = _PROBE_STEP * sigma * normal(self._rng, image)
        moved = self._checked(image + probe, sigma)
        clean = self._checked(1 * image, sigma)  # a copy, should the denoiser work in place
        divergence = inner(probe, moved - clean) / inner(probe, probe)
        return Denoised(clean, 0 * power(image) + min(max(divergence, 1e-4), 1.0))

    def _checked(self, image: Array, sigma: float) -> Array:
        xp = namespace(image)
        with _without_gradients():
            clean = self.prior(image, sigma)
        # A denoiser may turn gradients back on, as those that differentiate an energy do.
        clean = like(clean.detach() if is_torch_array(clean) else clean, image)
        if clean.shape != image.shape or not xp.all(xp.isfinite(clean)):
            raise InputError("The denoiser must return a finite image of the shape it was given.")
        if is_complex(image) and not is_complex(clean):
            raise InputError("The denoiser returned a real image for a complex one. Give bounds.")
        return xp.astype(clean if is_complex(image) else clean.real, image.dtype)


def _without_gradients() -> AbstractContextManager[object]:
    """Stop PyTorch from keeping a network's activations, whatever kind of array it is given."""
    # A denoiser that uses PyTorch has imported it, and other runs should not wait for that.
    torch = sys.modules.get("torch")
    return nullcontext() if torch is None else torch.no_grad()
