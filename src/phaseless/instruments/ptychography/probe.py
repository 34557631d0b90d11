"""The probe of a ptychographic scan, in all its modes."""

from dataclasses import replace
from functools import partial

import numpy as np

from phaseless.backend import blur, fft2, ifft2, like, phasor, power, single, to_numpy
from phaseless.model import State
from phaseless.model.basis import Basis, Map
from phaseless.model.likelihood import likelihood
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.survey.choices import Choice

from .gauge import gauge_directions
from .optics import Ptychography, ptychography
from .wavefronts import spherical_wavefront

_LEAST_CONTRAST = 0.02  # of the frames, as a relative variance; fainter would call for wild steps
_AROUND = 0.04  # of the window
_DARK = 1e-3  # of the beam's mean light
_DIFFUSE = 0.02  # of the light, which rough optics may spread evenly around the focus
# The limits of that, in the noise of the beam's amplitude. Learned anew each round, the prior comes
# near Wiener's filter. With more, the probe keeps noise, which the slow phase then aligns to.
_DIFFUSE_LIMITS = (0.1, 0.7)


def _basis(problem: Problem, state: State) -> Basis:
    """Each frame measures the bare beam's power on the detector, but the rest only by contrast.

    So the moves are changes of that beam, long ones where they leave its power as it is. Its prior
    is normal in its focus, where it is compact, with the variance that it has around each pixel.
    It keeps its scale, tilt and place, which the field could undo.
    """
    optics = ptychography(problem.model)
    beam = optics.propagated(optics.probe_modes)
    light, wavefront = power(beam).sum(axis=0), spherical_wavefront(beam[0])
    radial = beam / (light**0.5 + 1e-20)

    def focused(modes: np.ndarray) -> np.ndarray:
        return np.asarray(fft2(optics.propagated(modes) * wavefront.conj()))

    def unfocused(focus: np.ndarray) -> np.ndarray:
        return optics.propagated(wavefront * ifft2(focus), backward=True)

    mean, square = (to_numpy(one.mean(axis=0)) for one in (state.light, state.light**2))
    contrast = np.average(square / (mean**2 + 1e-30) - 1, weights=mean) / 2
    information = 4 * len(state.light) * problem.power / problem.deviance.gain
    faint = float(np.clip(contrast, _LEAST_CONTRAST, 1)) * information
    # A change is unlikely to outshine the light that is there.
    damping = 1 / (mean / problem.power + 1e-12 * light.max())
    stiff, soft = (single((one + damping) ** -0.5) for one in (information, faint))

    in_beam, focus = float(np.mean(1 - damping * soft**2)), power(focused(optics.probe_modes))
    diffuse = _DIFFUSE * focus.mean(axis=(1, 2), keepdims=True)
    least = diffuse.clip(*(one * 2 / (information * in_beam) for one in _DIFFUSE_LIMITS))
    variance = single(blur(focus, _AROUND * min(light.shape)).clip(min=0) + least)
    gain = (variance / (variance + 2 / (faint * in_beam))) ** 0.5
    gauge = np.stack([_real(focused(one)).ravel() for one in gauge_directions(optics)])
    gauge = np.linalg.qr(gauge.T)[0]

    def scaled(change: np.ndarray) -> np.ndarray:
        along = radial * (radial.conj() * change).real.sum(axis=0)
        return np.asarray(soft * change + (stiff - soft) * along)

    def off_gauge(change: np.ndarray) -> np.ndarray:
        parts = _real(change).ravel()
        return np.asarray((parts - gauge @ (parts @ gauge)).view(np.complex64).reshape(beam.shape))

    def spread(moves: np.ndarray) -> np.ndarray:
        change = scaled(single(moves).view(np.complex64).reshape(beam.shape))
        return unfocused(off_gauge(gain * fft2(change * wavefront.conj())))

    def gather(by_probe: np.ndarray) -> np.ndarray:
        return _real(scaled(wavefront * ifft2(gain * off_gauge(focused(by_probe))))).ravel()

    return Basis(
        2 * beam.size,
        spread,
        gather,
        freedom=2 * in_beam * float(np.sum(gain**2)),
        precision=lambda modes: unfocused(2 * focused(modes) / variance),
        applied=partial(_turning, optics, beam),
    )


def _turning(
    optics: Ptychography, beam: np.ndarray, _: np.ndarray, change: np.ndarray
) -> tuple[np.ndarray, Map]:
    """The probe of that `beam` plus a `change`, whose smooth phase φ goes in as exp(iφ).

    As 1 + iφ it would brighten the beam, which the frames forbid, and a defocus would only creep.
    """
    width, added = _AROUND * min(beam.shape[1:]), optics.propagated(change)
    across, light = blur((beam.conj() * np.stack([-1j * added, beam])).real.sum(axis=1), width)
    light = light.clip(min=0) + _DARK * light.mean()
    turn, rest = phasor(across / light), added - 1j * (across / light) * beam

    def by_change(by_modes: np.ndarray) -> np.ndarray:
        by_rest = optics.propagated(by_modes) * turn.conj()
        by_across = (by_rest * rest.conj()).imag.sum(axis=0) / light
        return optics.propagated(by_rest + 1j * beam * blur(by_across, width), backward=True)

    return optics.propagated((beam + rest) * turn, backward=True), by_change


def _halves_agree(problem: Problem, state: State) -> bool:
    """Whether two halves of the pixels would change the probe in the same way."""
    basis, modes, gradients = _basis(problem, state), problem.model.value("probe"), []
    is_black = like(np.indices(modes.shape[1:]).sum(axis=0) % 2 == 0, state.field)
    for half in (is_black, ~is_black):
        part = problem.changed(data=replace(problem.data, fitted=problem.valid & half))
        slopes = likelihood(part, state.field, {"probe": modes})
        gradients.append(basis.gather(slopes.by_values["probe"]))
    first, second = gradients
    return bool(first @ second > 3 * np.linalg.norm(first * second))


PROBE = Parameter(
    "probe",
    _basis,
    least=0.003,  # of its amplitude
    distance=lambda stated, found: probe_distance(stated.value("probe"), found.value("probe")),
    comes_to_rest=False,
    follows_the_prior=True,
)
FOR_PROBE = Choice(PROBE, test=_halves_agree)


def probe_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between the mutual intensities, which no mixing of modes changes, as a share of amplitude."""
    one, other = (modes.reshape(len(modes), -1).astype(complex) for modes in (first, second))
    own, its, shared = (
        power(a.conj() @ b.T).sum() for a, b in ((one, one), (other, other), (one, other))
    )
    return float(max(own + its - 2 * shared, 0) / (2 * own)) ** 0.5


def _real(values: np.ndarray) -> np.ndarray:
    return single(values).view(np.float32)
