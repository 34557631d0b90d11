"""Step a method through a prepared scan, and judge it on the way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phaseless.backend import inner, namespace
from phaseless.calibrate import verdict
from phaseless.methods import Iterate, Method
from phaseless.preparation import Prepared


class Run:
    """One method on one channel of a scan."""

    figures: dict[str, float]
    """The latest iterate's."""

    def __init__(self, scan: Prepared, method: Method) -> None:
        self.scan = scan
        self._iterates = enumerate(method.run(scan.problem), start=1)
        self._due = method.judged_at * method.iterations
        self._last: Iterate | None = None
        self._doubts: list[str] | None = None

    def advance(self) -> bool:
        """Take one iteration, unless the method has finished."""
        if (step := next(self._iterates, None)) is None:
            return False
        number, iterate = step
        field = iterate.field
        change = field if self._last is None else field - self._last.field
        size = (inner(change, change) / max(inner(field, field), 1e-30)) ** 0.5
        self.figures = {"change": size, **iterate.figures}
        self._last = replace(iterate, iteration=number, figures=self.figures)
        if iterate.settled or number >= self._due:
            self.doubts()
        return True

    @property
    def iterate(self) -> Iterate:
        """The latest, in the user's units."""
        assert self._last is not None
        return self.scan.in_user_units(self._last)

    def doubts(self) -> list[str]:
        """The verdict. It is reached once, and then the method gets the held-out pixels."""
        assert self._last is not None
        if self._doubts is None:
            problem, held_out = self.scan.problem, self.scan.held_out
            self._doubts = [*verdict.doubts(problem, held_out, self._last.field), *self.scan.doubts]
            held_out.reveal(problem)
        return self._doubts


def in_colour(channels: Sequence[Iterate]) -> Iterate:
    """The channels' iterates as one: images stacked, figures averaged, and the first's prior."""
    first, xp = channels[0], namespace(channels[0].field)
    patch_images = [channel.patch_image for channel in channels]
    return replace(
        first,
        field=xp.stack([channel.field for channel in channels]),
        patch_image=None if first.patch_image is None else xp.stack(patch_images),
        figures={
            name: float(np.mean([channel.figures[name] for channel in channels]))
            for name in first.figures
        },
        iteration=max(channel.iteration for channel in channels),
    )
