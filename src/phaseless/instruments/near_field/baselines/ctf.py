"""The contrast transfer function (Guigay 1977; Cloetens and others 1999), for weak objects."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phaseless.backend import dct2
from phaseless.model.problem import Problem
from phaseless.records import storable
from phaseless.stacks.stack import Stack

from .direct import Direct


@storable
@dataclass(frozen=True, kw_only=True)
class CTF(Direct):
    """Regularised least squares for frames that are linear in the logarithm of the field.

    With the transfer function H, a frame's contrast is ``2·Re H·ln amplitude − 2·Im H·phase``.
    `material` ties the two together. Without it, frames at several distances give both, and one
    distance is taken to show a pure phase object.

    Parameters
    ----------
    slow_regularisation, fine_regularisation : float
        Tikhonov's weights, below and above the first maximum of the phase's contrast in the
        farthest frame. They are added to the mean squared transfer, which is at most 4.
    """

    name: ClassVar[str] = "ctf"
    above_zero: ClassVar[tuple[str, ...]] = ("slow_regularisation", "fine_regularisation")
    # At 10⁴ photons, X-ray bumps with δ/β = 100 come back 0.38, 0.093 and 0.034 rad off for 10⁻³,
    # 10⁻⁴ and 10⁻⁵. Of 0.01, 0.1 and 1 for the fine weight, 0.1 suits sharp edges in three planes.
    slow_regularisation: float = 1e-5
    fine_regularisation: float = 0.1

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self.refuse_bounds(problem)

    def field(self, stack: Stack, problem: Problem) -> np.ndarray:
        level = stack.frames.mean()
        contrast = dct2(stack.frames / level - 1)
        transfer = np.stack([stack.transfer(distance) for distance in stack.distances])
        parts = _parts(problem, stack)
        # For each cosine, how each frame responds to each part.
        response = 2 * (transfer[..., None] * parts).real
        delay = np.pi * stack.wavelength * abs(stack.distances).max() * stack.squared_frequencies
        weight = np.where(delay < np.pi / 2, self.slow_regularisation, self.fine_regularisation)
        normal = np.einsum("shwi,shwj->hwij", response, response) / len(response)
        right_side = np.einsum("shwi,shw->hwi", response, contrast) / len(response)
        normal += weight[..., None, None] * np.eye(len(parts))
        cosines = np.linalg.solve(normal, right_side[..., None])[..., 0] @ parts
        return np.asarray(level**0.5 * np.exp(dct2(cosines, inverse=True)))


def _parts(problem: Problem, stack: Stack) -> np.ndarray:
    """What each unknown real image is multiplied by in the logarithm of the field."""
    if (material := problem.material) is None:
        return np.array([1j, 1] if np.ptp(stack.distances) else [1j])
    part = 1 + 0j if material.is_absorbing else material.absorption + 1j
    return np.array([part / abs(part)])
