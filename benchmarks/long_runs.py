"""The time that measured data take, and how it grows with the length of a scan.

Run it without OMP_NUM_THREADS, on an idle machine.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import arguments, chosen_parts, pass_time, print_table
from scipy import ndimage
from threadpoolctl import threadpool_limits

import phaseless as pl

Scans = Iterator[tuple[str, np.ndarray, object]]


def hologram(data: Path) -> Scans:
    held = np.load(data / "measured" / "holograms" / "usaf.npz")
    lengths = {name: float(held[name]) for name in ("wavelength", "pixel_size")}
    yield "One hologram, 1000×1000", held["intensities"], pl.NearField(held["distances"], **lengths)


def star(data: Path) -> Scans:
    held = np.load(data / "measured" / "xray-far-field" / "scan.npz")
    optics = pl.Ptychography(None, held["positions"])
    for dose in (1, 0.001):
        counts = np.random.default_rng(0).binomial(held["intensities"], dose)
        yield f"Far-field star, no probe, {dose} of the dose", counts, optics


def smear(data: Path) -> Scans:
    held = np.load(data / "measured" / "fourier-ptychography" / "scan.npz")
    lens = {name: float(held[name]) for name in ("wavelength", "pixel_size", "numerical_aperture")}
    optics = pl.FourierPtychography(held["directions"], **lens)
    yield "Blood smear, 225 LEDs", held["intensities"], optics


def positions(_: Path) -> Scans:
    """Patterns of 32×32 under a stated probe, over ever more of one kind of object."""
    rng, squares = np.random.default_rng(0), np.sum((np.indices((32, 32)) - 15.5) ** 2, axis=0)
    probe = (squares < 64) * np.exp(1j * squares / 20)
    for side in (10, 32):
        corners = 5 * np.argwhere(np.ones((side, side))) + rng.integers(3, size=(side**2, 2))
        optics = pl.Ptychography(probe, corners, centered=False)
        texture = ndimage.gaussian_filter(rng.standard_normal(optics.field_shape), 2)
        field = np.exp(0.5j * texture / texture.std())
        yield f"{side**2} positions", pl.simulate(field, optics, pl.Poisson(0.01)), optics


def timed(name: str, frames: np.ndarray, optics: object) -> list[object]:
    def seconds(threads: int) -> float:
        with threadpool_limits(threads):
            start = time.perf_counter()
            assert pl.reconstruct(frames, optics).trusted, name
            return time.perf_counter() - start

    one, two = np.min([[seconds(1), seconds(2)] for _ in range(2)], axis=0)
    return [name, f"{one:.1f}", round(one / pass_time(frames)), f"{one / two:.2f}"]


if __name__ == "__main__":
    options, parts = chosen_parts(arguments(__doc__), hologram, star, smear, positions)
    timed(*next(positions(options.data)))  # compiles
    rows = (timed(*scan) for part in parts for scan in part(options.data))
    print_table(["Data", "Seconds on one core", "Passes", "Gain from a second"], rows)
