"""The one call: check a scan, run a method on it, and keep the record."""

from collections.abc import Callable
from typing import Any

import numpy as np

from phaseless.backend import Array, own_threads, workplace
from phaseless.catalogue import DEFAULT_METHOD, method_from
from phaseless.methods import Method
from phaseless.model.problem import Iterate
from phaseless.noise import Noise
from phaseless.optics import as_optics
from phaseless.progress import progress_bar
from phaseless.records import Result

from .request import Request
from .solving import Callback, Solution, solved
from .tiling import solved_in_tiles, tiling_of


@own_threads()
def reconstruct(
    intensities: Array,
    optics: Any,
    method: str | Method = DEFAULT_METHOD,
    *,
    noise: Noise | None = None,
    valid: Array | None = None,
    dark: Array | None = None,
    flat: Array | None = None,
    saturation: float | None = None,
    bounds: tuple[float, float] | None = None,
    support: Array | None = None,
    empty: Array | None = None,
    material: str | float | None = None,
    refine: bool = True,
    prior: Any = None,
    start: Array | None = None,
    seed: int = 0,
    callback: Callable[[Iterate], bool | None] | None = None,
    progress: bool = False,
    device: Any = None,
) -> Result:
    """Recover the complex field of an object from the intensities that it made.

    Parameters
    ----------
    intensities : array of ``optics.frames_shape``
        In any units, such that ``intensities ≈ abs(optics.forward(field))**2``. One more axis
        in front counts colour channels, which are solved separately.
    optics : Optics
        The instrument, such as a `Microscope` or a `Ptychography`, or a class of your own.
    method : str or settings object
        A name means that method's defaults; an object such as ``DLPR(patch=8)`` changes them.
    noise : Poisson, Gaussian or PoissonGaussian, optional
        Left out, the gain, the read noise and any offset are estimated from the intensities.
    valid : bool array, optional
        True where a detector pixel is to be used; for each frame, or one for all.
    dark : number or array, optional
        What the detector reads without light: an offset, one frame, or one for each frame.
    flat : array, optional
        What the detector reads in the empty beam, `dark` included; for each frame, or one for all.
        It evens out the frames and leaves their scale. Pixels without light in it are not used.
    saturation : number, optional
        Pixels that read this much or more are not used. Left out, it is found from the frames.
    bounds : (lowest, highest), optional
        The object is real and lies in this range, in the square root of the intensities' units.
    support : bool array of ``optics.field_shape``, optional
        False where the object is known to be zero.
    empty : bool array of ``optics.field_shape``, optional
        True where the beam passes untouched. It pins the slow changes of phase.
    material : "phase", "absorbing" or number, optional
        The object only delays light, only absorbs it, or is of one material with this δ/β. For
        X-rays δ/β is positive, and the phase is negative where the object absorbs.
    refine : bool
        Whether the optics is a first guess, which the frames may correct. If not, it is kept
        exactly as stated, only what was left out is found, and the detector is taken to be sharp.
    prior : optional
        From `learn` or, for "adaptive", your own ``denoiser(image, sigma)``. Left out, the method
        learns its prior from the intensities.
    start : array of ``optics.field_shape``, optional
        A first guess of the field.
    seed : int
    callback : callable, optional
        Called with each iterate, which has `field` and `iteration`. Returning True stops the run.
        For frames so large or so many that they are solved in tiles, each tile is one iteration.
    progress : bool
        Draw a progress bar on the terminal, from the survey to the verdict.
    device : str, optional
        Where to compute, such as "cuda"; this needs PyTorch. Left out, it is where the intensities
        are. The field comes back as the kind of array that they are.

    Returns
    -------
    Result
        Check its `trusted` before you use its `field`.

    Raises
    ------
    InputError
        A `ValueError` that names what is wrong with the input, before any long work.
    """
    settings = method_from(method)
    optics = as_optics(optics, np.shape(intensities))
    request = Request(
        intensities,
        optics,
        workplace(device, intensities),
        noise,
        valid,
        dark,
        flat,
        saturation,
        bounds,
        support,
        empty,
        material,
        refine,
        prior,
        start,
        seed,
    )
    return solution_of(request, settings, callback, progress=progress).result


def solution_of(
    request: Request, method: Method, callback: Callback, *, progress: bool
) -> Solution:
    """Whole, or in tiles."""
    request.optics.check()
    with progress_bar("survey", show=progress) as bar:
        if tiling := tiling_of(request, method):
            return solved_in_tiles(request, tiling, method, callback, bar)
        return solved(request, method, callback, bar)
