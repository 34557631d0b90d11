"""Find the material of which one picture's object could be made.

With its amplitude free, a thick object's slow phase passes for absorption. Tied to the phase in the
right ratio, the amplitude cannot take it up, and the fit has more evidence.
"""

from dataclasses import replace
from functools import cache
from math import hypot, log

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, dct2, like, power, to_numpy
from phaseless.model.problem import Problem
from phaseless.priors import Material
from phaseless.solvers.polar import phase_difference
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.geometry import outer_eighth
from phaseless.stacks.halos import halos_of, height_of

# Of absorption to delay. The evidence has a well around the right ratio, about a factor 2 wide.
_LEAST_RATIO, _FACTOR, _RUNGS = 0.012, 1.7, 11
# Nats for each degree of freedom, by which a rung may trail after each round but the last. In 35
# simulations the winner trailed by up to 0.4 and then 0.1, and a well between two rungs by 0.2.
_TRAILING = (1.0, 0.4, 0.3)
_ROUNDS = len(_TRAILING) + 1
# A beam has no shorter period, in pixels. With a finer one, it took up a bead's slow phase.
_BEAM_PERIOD, _MOST_COSINES = 48, 5
_OVER_OBJECT = 3  # nor one under so many radii of the widest object, whose middle it would take up
# Nats for each degree of freedom. In simulations the true material fell this far behind a false
# field, and behind one that amplifies.
_BEHIND = (0.1, 0.3)
_HALO_CHARGE = 0.3  # in simulations 0.2 found the right ratio, and more did no harm
_ONE_SIGN = 0.25  # noise leaves that share beside cells; less rewards phase that has run away
_BLUR = 1.5  # pixels, against the noise
_BY_NOISE = 0.5  # radians for each part of relative noise, over sixty simulated holograms
_OVER_FALSE_SIGN = 3.0  # over ninety of them
_DEEPEST = 0.25  # of the object's height; what lies deeper is an object too, such as a bubble
_DARK, _EDGE = 0.1, 5  # of the mean brightness, and pixels
_LEVEL = 0.1  # radians RMS


def in_uneven_beam(problem: Problem, ratio: float = 0.0) -> Material:
    """A material with that `ratio`. A beam that is taken to be even would pass for slow phase."""
    period = _BEAM_PERIOD
    if problem.empty is not None:
        depth = ndimage.distance_transform_edt(~to_numpy(problem.empty)[problem.optics.view])
        period = max(period, round(_OVER_OBJECT * depth.max()))
    count = 1 + 2 * min(problem.optics.frames_shape[1:]) // period
    return Material(ratio, beam_cosines=min(count, _MOST_COSINES))


def likeliest_material(problem: Problem, least: float = 0.0, sign: float = 0.0) -> Material:
    """A pure delay, or one that absorbs by at `least` that ratio of its delay.

    Left out, the ratio's `sign` is that of cells downstream. X-rays' opposite one fits any frame.
    """
    sign = sign or -np.sign(problem.model.value("distances")[0])
    # A fit whose scatter fell under the noise by chance would have another curvature and evidence.
    problem = problem.changed(model=replace(problem.model, noise_is_stated=True))
    delay = in_uneven_beam(problem)

    def material(rung: float) -> Material:
        return replace(delay, absorption=float(sign * _LEAST_RATIO * _FACTOR**rung) * (rung > -1))

    @cache
    def fitted(rung: float, rounds: int) -> SmoothFit:
        if not rounds:
            return SmoothFit.starting(problem.changed(material=material(rung)), problem.empty_beam)
        fit = fitted(rung, rounds - 1)
        return fit if fit.has_converged else fit.advanced()

    freedom = fitted(-1, _ROUNDS).freedom

    @cache
    def cost(rung: float, rounds: int = _ROUNDS, least_share: float = _ONE_SIGN) -> float:
        return cost_of(fitted(rung, rounds), freedom, least_share)

    offered = [n for n in range(_RUNGS) if abs(material(n).absorption) >= least]
    rungs = [-1, *offered]
    for rounds, allowed in enumerate(_TRAILING, start=1):
        most = min(cost(n, rounds) for n in rungs) + allowed * freedom
        rungs = [n for n in rungs if cost(n, rounds) <= most]
    # A well's own rung may have been slow to start, and have dropped out.
    while (lead := min(rungs, key=cost)) >= 0 and (
        lower := [n for n in (lead - 1, lead + 1) if n in offered and cost(n) < cost(lead)]
    ):
        rungs += lower
    wells = [n for n in rungs if n >= 0 and cost(n) < min(cost(n - 1), cost(n + 1))]
    wells = [n for n in wells if not least or cost(n) < cost(-1)]
    spans = [(-1,), *((n - 0.5, n, n + 0.5) for n in sorted(wells, key=cost)[:2])]
    best = min(spans, key=lambda span: min(map(cost, span)))
    if len(best) == 1:
        return delay
    # Within one well no phase runs away, so the faintest halo still tells.
    return material(_lowest({one: cost(one, least_share=0.0) for one in best}))


def _lowest(costs: dict[float, float]) -> float:
    """Where the parabola through three `costs` is lowest, within their span."""
    places = list(costs)
    bend, slope, _ = np.polyfit(places, list(costs.values()), 2)
    if bend <= 0:
        return min(places, key=costs.__getitem__)
    return float(np.clip(-slope / (2 * bend), min(places), max(places)))


def cost_of(fit: SmoothFit, freedom: float, least_share: float = _ONE_SIGN) -> float:
    """Minus the log of the evidence, and a charge on so many numbers for phase of both signs.

    A power law prefers a ratio that leaves less slow phase, and with it a halo.
    """
    height, sign = height_of(fit, _BLUR)
    height = height[fit.problem.optics.view]
    if sign * fit.polar.absorption > 0:  # most of it would amplify
        height = -height
    share = max(_share(height, height < 0), least_share)
    return fit.negative_log_evidence + _HALO_CHARGE * freedom * log(share)


def halo_share(fit: SmoothFit) -> float:
    """Of the phase's root mean square, that which has the other sign than most."""
    height = height_of(fit, _BLUR)[0][fit.problem.optics.view]
    return _share(height, height < 0)


def _share(height: np.ndarray, where: np.ndarray) -> float:
    """Of its root mean square. At most that of noise, which has both signs alike."""
    return (
        min(float((np.sum(height[where] ** 2) + 1e-20) / (np.sum(height**2) + 1e-20)), 0.5) ** 0.5
    )


def rules_out(fit: SmoothFit, other: SmoothFit, *, by_halo: bool = False) -> bool:
    """Between materials, the evidence is rougher than between two fits of one."""
    own, others = (
        cost_of(one, fit.freedom) if by_halo else one.negative_log_evidence for one in (fit, other)
    )
    return others - own > _BEHIND[fit.amplifies] * fit.freedom


def material_error(fit: SmoothFit) -> float:
    """Of a ratio that was found: noise leaves it open, and a wrong one leaves a halo."""
    problem, field = fit.problem, fit.polar.field[fit.problem.optics.view]
    noise = float(problem.scatter.variance(problem.level)) ** 0.5 / problem.level
    height = height_of(fit, _BLUR)[0][problem.optics.view]
    # The larger the halo, the less of the phase is left to measure it by.
    halo = _share(height, halos_of(height))
    return hypot(_BY_NOISE * noise, halo / (1 - halo) * phase_difference(field, 1 + 0 * field))


def error_by_false_sign(fit: SmoothFit) -> float:
    """Over an empty beam that is held, phase of the other sign than the object's shows the error.

    Half of the noise has that sign, and is in the posterior already.
    """
    view, brightness = fit.problem.optics.view, to_numpy(power(fit.polar.field))
    is_bright = ndimage.minimum_filter(brightness, _EDGE) > _DARK * brightness.mean()
    height = (height_of(fit, _BLUR)[0] * is_bright)[view]
    below = float(np.mean(height.clip(-_DEEPEST * height.max(), 0) ** 2))
    return _OVER_FALSE_SIGN * max(below - fit.variances[1] / 2, 0) ** 0.5


def has_level_rim(fit: SmoothFit) -> bool:
    """If not, slow phase may stand in for an uneven beam: one material then fits any frame."""
    return bool(dct2(fit.polar.phase, inverse=True)[level_rim(fit)].std() < _LEVEL)


def level_rim(fit: SmoothFit) -> Array:
    """Where the phase of an isolated object is level: any empty beam, or else the frame's rim."""
    optics, rim = fit.problem.optics, np.zeros(fit.polar.phase.shape, bool)
    empty, shape = fit.problem.empty, rim[optics.view].shape
    rim[optics.view] = outer_eighth(shape) if empty is None else to_numpy(empty)[optics.view]
    return like(rim, fit.polar.phase)
