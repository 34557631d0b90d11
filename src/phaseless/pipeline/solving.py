"""Survey a request, run a method on it, and keep the record."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phaseless.backend import computing_on, like, workplace
from phaseless.checks.verdict import TOO_LITTLE_LIGHT
from phaseless.errors import InputError
from phaseless.methods import Method
from phaseless.model.problem import Iterate
from phaseless.progress import Bar
from phaseless.records import Result
from phaseless.unwrapping import unwrap

from .memory import check_memory
from .precedent import Precedent
from .preparation import FOUND_AGAIN, prepare
from .recording import summary
from .request import Request
from .running import Run, in_colour, mean_figures

Callback = Callable[[Iterate], bool | None] | None


class Solution(NamedTuple):
    result: Result
    precedents: tuple[Precedent, ...] = ()
    """For the next request of this kind. Only a trusted result renews them."""


def solved(request: Request, method: Method, callback: Callback, bar: Bar | None) -> Solution:
    """Under the request's precedents, and on its own if that result is in doubt."""
    with computing_on(request.workplace):
        result, runs = _solved(request, method, callback, bar)
        has_followed = any(run.scan.instrument.known for run in runs) and not method.is_preview
        # An item with no object in it is not trusted either, and a search would not change that.
        if has_followed and result.doubts not in ((), (TOO_LITTLE_LIGHT,)):
            result, runs = _solved(replace(request, precedents=()), method, callback, bar)
            result = replace(result, notes=(FOUND_AGAIN, *result.notes))
    renewed = tuple(run.precedent for run in runs)
    return Solution(result, renewed if result.trusted else request.precedents)


def _solved(
    request: Request, method: Method, callback: Callback, bar: Bar | None
) -> tuple[Result, list[Run]]:
    channels = request.channels()
    if request.optics.is_thick and (channels or not method.takes_slices):
        raise InputError(
            "Only method adaptive fits slices, and in one colour. Leave the thickness out."
        )
    check_memory(request.optics, method, len(channels) or 1, request.workplace)

    def current() -> Iterate:
        iterate = in_colour([run.iterate for run in runs]) if channels else runs[0].iterate
        home = workplace(None, request.intensities)
        patch_image = None if iterate.patch_image is None else like(iterate.patch_image, home)
        slices = None if iterate.slices is None else like(iterate.slices, home)
        return replace(
            iterate, field=like(iterate.field, home), patch_image=patch_image, slices=slices
        )

    runs = [Run(prepare(one, method), method) for one in channels or [request]]
    history, turns = defaultdict(list), range(method.iterations)
    for _ in bar.tracked(turns, method.name, len(turns)) if bar else turns:
        if not sum(run.advance() for run in runs):
            break
        for name, value in mean_figures([run.figures for run in runs]).items():
            history[name].append(value)
        if callback is not None and callback(current()):
            break
    findings, iterate = tuple(run.findings() for run in runs), current()
    # A column of atoms turns the phase too steeply to unwrap, but not in any one slice.
    phases = [] if iterate.slices is None else [unwrap(one) for one in iterate.slices]
    result = Result(
        field=iterate.field,
        method=method.name,
        settings=method,
        solver=iterate.solver,
        prior=request.prior if callable(request.prior) else iterate.prior,
        history={name: np.array(values) for name, values in history.items()},
        patch_image=iterate.patch_image,
        thick_slices=iterate.slices,
        unwrapped=sum(phases[1:], phases[0]) if phases else None,
        mean_atoms=iterate.figures.get("mean_atoms"),
        seed=request.seed,
        channels=findings if channels else (),
        **summary(findings),
    )
    return result, runs
