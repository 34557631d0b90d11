"""Where a ptychographic fit starts: which way the positions lie, and what the probe roughly is.

The shadows propose, and sweeps over a part of the scan decide, by its validation pixels.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import ndimage

from phaseless.backend import like, to_numpy
from phaseless.model.problem import Problem
from phaseless.noise import PoissonGaussian
from phaseless.optics.orientation import AXES, snapped
from phaseless.survey.trials import Trial

from .apertures import apertures
from .middle import middle_frames, part_of, within_reach
from .optics import Ptychography, mean_frame, ptychography
from .orientation import curl_free_turn, turned
from .shadows import Shadow, find_shadow
from .wavefronts import aimed_at, defocus_ladder, defocused, diverging, is_own_twin

_LEAST_BACKGROUND = 0.02
_DIM = 100.0  # photons a pixel
_LEAST_TO_TURN, _LEAST_FRAMES = 9, 36  # frames
_FEW_FRAMES = 64  # so few show a shadow poorly, and are quick to try
_FIRST_SWEEPS, _FINALISTS, _MORE_SWEEPS = 6, 3, 18
_BESIDE_SHADOW = (1, 0.8, 0.63, 0.5, 0.4, 1.25)  # times its defocus


def started(problem: Problem, *, is_blind: bool, may_turn: bool) -> Problem:
    """The problem with its positions the right way round; if it `is_blind`, with a first fit."""
    optics = ptychography(problem.model)
    is_used = to_numpy(problem.valid.any(axis=(1, 2)))
    may_turn = may_turn and int(is_used.sum()) >= _LEAST_TO_TURN
    if not (is_blind or may_turn):
        return problem
    if not problem.support_is_given:  # the windows' reach has to turn with them
        problem = problem.changed(support=None)
    frames, valid = to_numpy(problem.intensities), to_numpy(problem.valid)
    if not problem.model.noise_is_stated:
        scatter = PoissonGaussian(problem.model.noise_floor.gain or _rough_gain(frames, valid), 0.0)
        problem = problem.changed(model=replace(problem.model, scatter=scatter))
    if is_blind:  # anew, without the background and the pixels that are held out
        problem = problem if optics.is_bright_field else _with_background(problem, frames, valid)
        frames = to_numpy(problem.intensities)
        optics = replace(optics, probe=None).with_first_probe(frames, valid)
        pointing = optics.value("pointing")  # that probe has its mean
        optics = optics.with_value("pointing", pointing - pointing.mean(axis=0))
    elif not optics.is_bright_field:
        optics = aimed_at(optics, mean_frame(frames, valid))
    problem = problem.under(optics)
    shadow = find_shadow(frames, valid, optics.positions, may_turn=may_turn)
    candidates = list(_candidates(problem, shadow, is_blind=is_blind, may_turn=may_turn))
    is_settled = is_blind and _is_dim(problem) and shadow.is_clear and not _is_small(optics)
    if len(candidates) > 1 and not is_settled:
        optics = _best_of(problem, candidates, with_probe=is_blind)
    else:
        optics = candidates[0]
    problem = within_reach(problem.under(optics))
    return problem if problem.start_is_given else problem.changed(start=problem.empty_beam)


def swept(problem: Problem, count: int, *, with_probe: bool) -> Problem:
    """The problem with the field, and perhaps the probe, of that many sweeps as its start."""
    if _is_dim(problem):
        return problem
    problem = Trial(problem, with_probe=with_probe).advanced(count).problem
    if problem.support is None:
        return problem
    # Beyond the support the field only serves its prior, which would take many steps to fill it.
    nearest = ndimage.distance_transform_edt(
        ~to_numpy(problem.support), return_distances=False, return_indices=True
    )
    return problem.changed(start=like(to_numpy(problem.start)[*nearest], problem.start))


def _best_of(problem: Problem, candidates: list[Ptychography], *, with_probe: bool) -> Ptychography:
    """The first candidate that no later one clearly beats in the scan's middle, as it ended."""
    frames = middle_frames(problem, _LEAST_FRAMES, problem.optics.frames_shape[1:])
    parts = (part_of(problem.under(one), frames) for one in candidates)
    trials = [Trial(one, with_probe=with_probe).advanced(_FIRST_SWEEPS) for one in parts]
    ranked = sorted(trials, key=Trial.loss)
    # If the likeliest candidate leads already, no other needs more sweeps.
    leading = trials[:1] if ranked[0] is trials[0] else [trials[0], *ranked[:_FINALISTS]]
    finalists = [
        one.advanced(_MORE_SWEEPS) if with_probe else one for one in trials if one in leading
    ]
    best = reduce(lambda best, one: one if one.beats(best) else best, finalists)
    winner = candidates[trials.index(best)]
    return winner.with_probe(best.modes) if with_probe else winner


def _with_background(problem: Problem, frames: np.ndarray, valid: np.ndarray) -> Problem:
    """What the darkest parts of the mean pattern read, if that is a good share of its light."""
    floor = float(np.quantile(ndimage.uniform_filter(mean_frame(frames, valid), 5), 0.1))
    if not _LEAST_BACKGROUND < floor / problem.level < 1:
        return problem
    detector = replace(problem.model.detector, background=floor)
    return problem.changed(model=replace(problem.model, detector=detector))


def _rough_gain(frames: np.ndarray, valid: np.ndarray) -> float:
    """From the finest chequer in each frame's departure from the mean, which is mostly noise."""
    departure = (frames - mean_frame(frames, valid)) * valid
    chequer = np.diff(np.diff(departure, axis=1), axis=2)
    return float(np.sum(chequer**2) / 4 / abs(frames.sum(where=valid))) + 1e-12


def _is_dim(problem: Problem) -> bool:
    """Sweeps have no prior, and in low light they fit the noise."""
    return problem.photons < _DIM


def _is_small(optics: Ptychography) -> bool:
    return not optics.is_bright_field and len(optics.positions) < _FEW_FRAMES


def _candidates(
    problem: Problem, shadow: Shadow, *, is_blind: bool, may_turn: bool
) -> Iterator[Ptychography]:
    """The likeliest first."""
    optics = ptychography(problem.model)
    # Negated positions fit the object's twin as well, under the probe's twin.
    has_twin = not optics.is_bright_field and (is_blind or is_own_twin(optics))
    turns = [AXES[0]]
    if may_turn and shadow.is_clear:
        # A stated probe tells the right way round by itself, so the stated one is the first.
        turns.insert(0 if is_blind else 1, snapped(shadow.turn))
    elif may_turn:
        frames, valid = to_numpy(problem.intensities), to_numpy(problem.valid)
        turns += [*AXES, snapped(curl_free_turn(frames, valid, optics.positions))]
    if may_turn and shadow.is_clear and optics.is_bright_field and is_blind:
        turns = turns[:1]
    else:
        turns = _distinct(turns, both_signs=may_turn and not has_twin)
    placements = []
    for turn in turns:
        placed = turned(optics, turn)
        if placed.field_shape != optics.field_shape and problem.has_images:
            continue
        placements.append(placed)
        yield from _probes(placed, shadow, turn, may_turn=may_turn) if is_blind else [placed]
    if not is_blind or optics.is_bright_field:
        return
    hinted = list(_hinted(optics))
    holes = list(apertures(optics)) if _is_small(optics) or not shadow.is_clear else []
    # A hole's fringes can pass for a shadow, so here the stated axes are the likeliest.
    for placed in sorted(placements, key=lambda one: one is not optics):
        # A long scan finds its way from a rougher probe, and is spared most of these trials.
        for one in hinted + holes * (placed is optics or _is_small(optics)):
            yield placed.with_probe(one.probe_modes)


def _hinted(optics: Ptychography) -> Iterator[Ptychography]:
    """Far-field probes of any stated diameter or defocus, curved either way."""
    defocuses, pixel = [], optics.pixel_size
    if optics.defocus and optics.wavelength and pixel:
        defocuses.append(optics.defocus * optics.wavelength / pixel**2)
    if optics.probe_diameter and pixel:
        radius = optics.probe_diameter / pixel / 2
        defocuses += defocus_ladder(optics, (radius / 2**0.5 / min(optics.frames_shape[1:]),))
        yield from apertures(optics, radius)
    yield from (defocused(optics, sign * one * np.eye(2)) for one in defocuses for sign in (1, -1))


def _distinct(turns: list[np.ndarray], *, both_signs: bool) -> list[np.ndarray]:
    """Each turn once, with the sign that is nearer the stated axes; or with both."""
    kept: list[np.ndarray] = []
    for turn in turns:
        if not any(np.allclose(turn, sign * other) for other in kept for sign in (1, -1)):
            nearness = np.trace(turn) + 1e-3 * turn[0, 1] + 1e-6 * turn[0, 0]
            kept.append(turn if both_signs or nearness > 0 else -turn)
    return kept + [-turn for turn in kept] * both_signs


def _probes(
    optics: Ptychography, shadow: Shadow, turn: np.ndarray, *, may_turn: bool
) -> Iterator[Ptychography]:
    """First guesses for positions that have had this `turn`."""
    motion, even = shadow.motion @ turn.T, np.eye(2)
    if not shadow.is_skewed:
        motion = np.sign(np.trace(motion)) * abs(np.linalg.det(motion)) ** 0.5 * even
    has_shadow = shadow.is_clear and abs(np.trace(shadow.turn @ turn.T)) > 1.9
    if has_shadow and not optics.is_bright_field:
        # A focus would fit better, by giving each frame a spot of its own for the frame's errors.
        yield from (defocused(optics, one * np.linalg.inv(motion)) for one in _BESIDE_SHADOW)
    elif not optics.is_bright_field:
        yield optics
        ladder = [] if shadow.is_clear else defocus_ladder(optics)
        yield from (defocused(optics, s * one * even) for one in ladder for s in (1, -1))
    elif has_shadow and np.trace(motion) > 0:
        # A shadow that is wider one way comes from the stage, or else from an astigmatic beam.
        magnification = np.diag(optics.frames_shape[1:]) @ motion
        scale, centre = np.linalg.det(magnification) ** 0.5, optics.positions.mean(axis=0)
        places = centre + (optics.positions - centre) @ magnification.T / scale
        if may_turn and shadow.is_skewed:
            yield diverging(optics.with_places(places), scale * even)
        yield diverging(optics, magnification)
    else:
        yield optics
