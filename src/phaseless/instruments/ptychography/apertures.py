"""First guesses of a far-field probe that a round hole in the object's plane makes."""

from collections.abc import Iterator

import numpy as np

from phaseless.backend import fft2, power, single

from .optics import Ptychography
from .wavefronts import beam_centre

_RADII = np.geomspace(0.06, 0.42, 18)  # windows
_MOST_PIXELS = 128  # of a pattern's side, about its beam, by which the hole is found
_BENDS = 12  # from a flat wave to one whose pattern is about twice as wide as the measured one


def apertures(optics: Ptychography, radius: float | None = None) -> Iterator[Ptychography]:
    """Holes whose pattern is most like that of the `optics`' probe, of any `radius` in pixels.

    A pattern's rings tell the radius, and how much the wave curves in it; but not which way.
    """
    whole = power(fft2(optics.probe_modes[0]))
    centre, side = beam_centre(whole), min(whole.shape)
    kept = [
        np.rint(np.fft.fftfreq(m := min(n, _MOST_PIXELS), 1 / m)).astype(int) for n in whole.shape
    ]
    pattern = np.roll(whole, -np.rint(centre).astype(int), (0, 1))[np.ix_(*kept)]
    beam = (pattern - np.median(pattern)).clip(min=0)
    spread = np.average(np.add.outer(kept[0] ** 2, kept[1] ** 2), weights=beam**2 + 1e-30) ** 0.5

    def likeness(hole: tuple[float, float]) -> float:
        made = abs(fft2(_hole(beam.shape, centre - np.rint(centre), *hole)))
        return float(np.sum(made * beam**0.5) / np.linalg.norm(made))

    radii = _RADII if radius is None else [min(radius / side, 0.5)]
    holes = [(one, edge) for one in radii for edge in np.linspace(0, 3 * spread, _BENDS)]
    size, edge = max(holes, key=likeness)
    for bend in (edge, -edge) if edge else (0,):
        probe = _hole(whole.shape, centre, size, bend)
        yield optics.with_probe(probe[None] * (whole.sum() / power(probe).sum()) ** 0.5)


def _hole(shape: tuple[int, ...], centre: np.ndarray, radius: float, edge: float) -> np.ndarray:
    """Of a `radius` in windows. Its pattern is at `centre`; its rim's light, `edge` further."""
    down, across = np.ix_(*((np.arange(n) - n // 2) / n for n in shape))
    reach = np.hypot(down, across)
    turns = centre[0] * down + centre[1] * across + edge * reach**2 / (2 * radius)
    return single(((radius - reach) * min(shape) + 0.5).clip(0, 1) * np.exp(2j * np.pi * turns), 1j)
