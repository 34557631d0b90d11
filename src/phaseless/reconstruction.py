"""The one call: check a scan, run a method on it, and keep the record."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from phaseless.backend import Array, own_threads, power
from phaseless.methods import DEFAULT_METHOD, Iterate, Method, method_from
from phaseless.noise import Noise
from phaseless.optics import Optics
from phaseless.preparation import prepare
from phaseless.progress import tracked
from phaseless.records import Result


@own_threads()
def reconstruct(
    intensities: Array,
    optics: Optics,
    method: str | Method = DEFAULT_METHOD,
    *,
    noise: Noise | None = None,
    valid: Array | None = None,
    prior: Any = None,
    start: Array | None = None,
    seed: int = 0,
    callback: Callable[[Iterate], bool | None] | None = None,
    progress: bool = False,
) -> Result:
    """Recover the complex field of an object from the intensities that it made.

    Parameters
    ----------
    intensities : array of ``optics.frames_shape``
        In any units, such that ``intensities ≈ abs(optics.forward(field))**2``.
    optics : Optics
    method : str or settings object
        A name means that method's defaults; an object such as ``DLPR(patch=8)`` changes them.
    noise : Poisson or Gaussian, optional
        Left out, whole numbers are taken for photon counts.
    valid : bool array, optional
        True where a detector pixel is to be used; for each frame, or one for all.
    prior : optional
        From `learn`. Left out, the method learns its prior from the intensities.
    start : array of ``optics.field_shape``, optional
        A first guess of the field.
    seed : int
    callback : callable, optional
        Called with each iterate, which has `field` and `iteration`. Returning True stops the run.
    progress : bool
        Draw a progress bar on the terminal.

    Raises
    ------
    InputError
        A `ValueError` that names what is wrong with the input, before any long work.
    """
    settings = method_from(method)
    scan = prepare(
        intensities, optics, settings, noise=noise, valid=valid, prior=prior, start=start, seed=seed
    )

    history = defaultdict(list)
    last = None
    iterates = tracked(
        settings.run(scan.problem), settings.name, settings.iterations, show=progress
    )
    for number, iterate in enumerate(iterates, start=1):
        change = 1.0 if last is None else _relative_change(last.field, iterate.field)
        for name, value in {"change": change, **iterate.figures}.items():
            history[name].append(value)
        last = replace(iterate, iteration=number)
        if callback is not None and callback(scan.in_user_units(last)):
            break
    assert last is not None

    final = scan.in_user_units(last)
    return Result(
        field=final.field,
        method=settings.name,
        settings=settings,
        noise=scan.noise,
        optics=scan.optics,
        prior=final.prior,
        history={name: np.array(values) for name, values in history.items()},
        patch_image=final.patch_image,
        mean_atoms=final.figures.get("mean_atoms"),
        seed=seed,
        notes=scan.notes,
    )


def _relative_change(before: Array, after: Array) -> float:
    return (float(power(after - before).sum()) / max(float(power(after).sum()), 1e-30)) ** 0.5
