"""A scan of pictures in larger pixels, and a fit to it brought back to the small ones."""

from dataclasses import replace

from phaseless.backend import Array, dct2, like, namespace, zeros
from phaseless.model import UNKNOWN_NOISE, Data
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit

_SIDE = 128  # pixels; a cell and its fringes still show, and a round takes a fraction of a second


def binned(problem: Problem, least: int = 3) -> Problem | None:
    """The problem at about `_SIDE` pixels; None if it is under `least` times that, or unfit."""
    factor = min(problem.optics.field_shape) // _SIDE
    if (
        factor < least
        or problem.support is not None
        or (optics := problem.optics.binned(factor)) is None
    ):
        return None
    data, xp = problem.data, namespace(problem.valid)

    def mean(values: Array) -> Array:
        height, width = (length // factor for length in values.shape[-2:])
        blocks = values[..., : height * factor, : width * factor].reshape(
            -1, height, factor, width, factor
        )
        return blocks.mean(axis=(2, 4))

    share = mean(xp.astype(data.fitted, xp.float32))
    readings = mean(data.readings * data.fitted) / share.clip(min=0.01)
    validation = like(problem.rng.random(tuple(share.shape)) < 0.04, share) & (share > 0.5)
    none = validation & ~validation
    coarse = Data(readings, (share > 0.5) & ~validation, validation, none, none, none)
    empty = None if problem.empty is None else mean(xp.astype(problem.empty, xp.float32))[0] == 1
    model = replace(problem.model, optics=optics, noise=UNKNOWN_NOISE, noise_is_stated=False)
    return replace(problem, model=model, data=coarse, start=mean(problem.start)[0], empty=empty)


def enlarged(fit: SmoothFit, problem: Problem) -> SmoothFit:
    """A fit to the `binned` problem as a start for the whole one, with the model that it found."""
    view, model = fit.problem.optics.view, problem.model
    coarse = dct2(dct2(fit.polar.coefficients, inverse=True)[..., *view])
    factor = problem.optics.field_shape[0] // coarse.shape[1]
    coefficients = zeros((3, *problem.optics.field_shape), coarse)
    coefficients[:, : coarse.shape[1], : coarse.shape[2]] = factor * coarse
    for name in ("drift", "distances"):
        # Rounded, so that planes which have not moved stay to the last bit.
        change = (factor * fit.problem.model.value(name) - model.value(name)).round(6)
        model = model.with_value(name, model.value(name) + change) if change.any() else model
    model = replace(model, detector=fit.problem.model.detector)
    return SmoothFit.resuming(problem.changed(model=model), fit.polar.moved(coefficients))
