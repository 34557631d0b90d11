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
from phaseless.preparation import Request, prepare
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
    dark: Array | None = None,
    bounds: tuple[float, float] | None = None,
    support: Array | None = None,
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
    noise : Poisson, Gaussian or PoissonGaussian, optional
        Left out, the gain, the read noise and any offset are estimated from the intensities.
    valid : bool array, optional
        True where a detector pixel is to be used; for each frame, or one for all.
    dark : number or array, optional
        What the detector reads without light: an offset, one frame, or one for each frame.
    bounds : (lowest, highest), optional
        The object is real and lies in this range, in the square root of the intensities' units.
    support : bool array of ``optics.field_shape``, optional
        False where the object is known to be zero.
    prior : optional
        From `learn` or, for "adaptive", your own ``denoiser(image, sigma)``. Left out, the method
        learns its prior from the intensities.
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
    request = Request(intensities, optics, noise, valid, dark, bounds, support, prior, start, seed)
    scan = prepare(request, settings)
    problem, held_out = scan.problem, scan.held_out

    history = defaultdict(list)
    last = doubts = None
    iterates = tracked(settings.run(problem), settings.name, settings.iterations, show=progress)
    for number, iterate in enumerate(iterates, start=1):
        change = 1.0 if last is None else _relative_change(last.field, iterate.field)
        for name, value in {"change": change, **iterate.figures}.items():
            history[name].append(value)
        last = replace(iterate, iteration=number)
        if callback is not None and callback(scan.in_user_units(last)):
            break
        if doubts is None and (last.settled or number >= settings.judged_at * settings.iterations):
            doubts = held_out.doubts(problem, last.field)
            held_out.reveal(problem)
    assert last is not None
    if doubts is None:
        doubts = held_out.doubts(problem, last.field)

    final = scan.in_user_units(last)
    return Result(
        field=final.field,
        method=settings.name,
        settings=settings,
        noise=scan.noise,
        optics=scan.optics,
        prior=prior if callable(prior) else final.prior,
        history={name: np.array(values) for name, values in history.items()},
        patch_image=final.patch_image,
        mean_atoms=final.figures.get("mean_atoms"),
        seed=seed,
        notes=scan.notes,
        trusted=not doubts and not scan.doubts,
        doubts=(*doubts, *scan.doubts),
        phase_error=final.figures.get("phase_error"),
        outliers=scan.outliers,
        offset=scan.offset,
    )


def _relative_change(before: Array, after: Array) -> float:
    return (float(power(after - before).sum()) / max(float(power(after).sum()), 1e-30)) ** 0.5
