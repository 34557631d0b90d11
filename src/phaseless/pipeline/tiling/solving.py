"""What all tilings share: the first tile finds the instrument, and each has its own verdict."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from phaseless.backend import like, workplace
from phaseless.checks.verdict import LARGEST_ERROR, TOO_LITTLE_LIGHT
from phaseless.methods import Method
from phaseless.model.problem import Iterate
from phaseless.pipeline.request import Request
from phaseless.pipeline.solving import Callback, Solution
from phaseless.progress import Bar
from phaseless.records import Result


class Tiling(ABC):
    """The tiles of one request, and the field that those solved so far make."""

    count: int

    @abstractmethod
    def solve(self, number: int, method: Method) -> Result | None:
        """Solve a tile and lay it on the others. None if it has no light."""

    @abstractmethod
    def place(self, number: int) -> str:
        """Where that tile lies, for a message."""

    @property
    @abstractmethod
    def field(self) -> np.ndarray: ...

    @abstractmethod
    def joined(self) -> list[float]:
        """After the last tile: the RMS of the slow phase by which each seam's sides differ."""

    @abstractmethod
    def finished(self, result: Result) -> Solution:
        """From the first tile's `result`, which has the doubts and the errors of all."""


def solved_in_tiles(
    request: Request, tiling: Tiling, method: Method, callback: Callback, bar: Bar
) -> Solution:
    home, is_real = workplace(None, request.intensities), request.bounds is not None
    results: dict[int, Result] = {}

    def shown(field: np.ndarray) -> Any:
        return like(field.real if is_real else field, home)

    for number in bar.tracked(range(tiling.count), "tiles", tiling.count):
        if (result := tiling.solve(number, method)) is not None:
            # Of later tiles only the figures are needed, and their arrays would add up.
            light: dict[str, Any] = {
                "field": np.zeros(()),
                "optics": None,
                "prior": None,
                "central_frame": None,
            }
            results[number] = replace(result, patch_image=None, **(light if results else {}))
        if callback is not None and callback(Iterate(shown(tiling.field), iteration=number + 1)):
            break
    doubts, tiles = _doubts(tiling, results), list(results.values())
    if number + 1 < tiling.count and not doubts:
        doubts = (f"The run was stopped after {number + 1} of {tiling.count} tiles.",)
    first = replace(tiles[0], doubts=doubts, **_figures(tiles, tiling.joined()))
    if (first.phase_error or 0) > LARGEST_ERROR and not doubts:
        doubt = "The tiles differ so much where they overlap that the slow phase is not known."
        first = replace(first, doubts=(doubt,))
    result, precedents = tiling.finished(first)
    return Solution(
        replace(result, field=shown(result.field), trusted=not result.doubts), precedents
    )


def _doubts(tiling: Tiling, results: dict[int, Result]) -> tuple[str, ...]:
    """A tile may well be empty, unless it is the first, which shows most."""
    failed = [
        (number, own)
        for number, one in results.items()
        if (own := [d for d in one.doubts if d != TOO_LITTLE_LIGHT or number == min(results)])
    ]
    if not failed:
        return ()
    number, own = failed[0]
    return (*own, f"{len(failed)} of the tiles are not trusted. The first {tiling.place(number)}.")


def _figures(results: list[Result], seams: list[float]) -> dict[str, Any]:
    """A tile's last figures are one step of the history."""
    names = (name for name in results[0].history if all(name in one.history for one in results))
    figures: dict[str, Any] = {
        "history": {name: np.array([one.history[name][-1] for one in results]) for name in names},
        "outliers": sum(one.outliers for one in results),
        "misfit": max(one.misfit for one in results),
    }
    if results[0].phase_error is not None:
        errors = [(one.phase_error, one.detail_error) for one in results]
        squares = np.square(np.array(errors, float))
        # A tile's slow error passes to all that lie beyond it.
        detail = squares[:, 1].mean()
        phase = detail + np.max(squares[:, 0] - squares[:, 1])
        # Each seam passes on about half its difference, over as many steps as the scan is wide.
        drift = np.mean(np.square(seams or [0])) * len(results) ** 0.5 / 4
        figures |= {
            "phase_error": float(phase + drift) ** 0.5,
            "detail_error": float(detail) ** 0.5,
        }
    return figures
