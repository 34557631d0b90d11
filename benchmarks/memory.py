"""The peak memory of whole runs, beside the estimate by which a job is refused."""

import tracemalloc
import weakref
from collections.abc import Callable
from functools import partial

import numpy as np
from common import arguments, print_table

import phaseless as pl
from phaseless.backend import workplace
from phaseless.catalogue import method_from
from phaseless.optics import Optics
from phaseless.pipeline.memory import needed_memory

LIGHT = {"wavelength": 532e-9, "pixel_size": 0.5e-6}


def masks(count: int, side: int) -> Optics:
    return pl.CodedDiffraction(pl.random_masks(count, (side, side)), centered=False)


def planes(count: int, side: int, farthest: float = 90e-6) -> Optics:
    return pl.NearField(np.linspace(farthest, 20e-6, count), shape=(side, side), **LIGHT)


def leds(across: int, side: int) -> Optics:
    directions = pl.led_directions((across, across), 4e-3, 70e-3)
    lens = {"wavelength": 532e-9, "pixel_size": 1.6e-6, "numerical_aperture": 0.1}
    return pl.FourierPtychography(directions, shape=(side, side), **lens)


def raster(across: int, side: int, modes: int = 1) -> Optics:
    radii = np.hypot(*(np.indices((side, side)) - side / 2)) / side
    probes = [np.exp(25j * n * radii**2 - (radii / 0.3) ** 4) / n for n in range(1, modes + 1)]
    steps = np.argwhere(np.ones((across, across)))
    steps = steps + np.random.default_rng(0).uniform(0, 0.3, steps.shape)
    return pl.Ptychography(probes, side / 8 * steps, centered=False)


def unknown_probe(optics: pl.Ptychography) -> Optics:
    return pl.Ptychography(None, optics.positions).sized(optics.frames_shape)


CASES: dict[str, Callable[[], Optics]] = {
    "4 masks, 96²": partial(masks, 4, 96),
    "4 masks, 512²": partial(masks, 4, 512),
    "24 masks, 256²": partial(masks, 24, 256),
    "1 plane, 256²": partial(planes, 1, 256),
    "4 planes, 256²": partial(planes, 4, 256),
    "3 planes, 640²": partial(planes, 3, 640),
    "12 planes, 80²": partial(planes, 12, 80),
    "4 far planes, 128²": partial(planes, 4, 128, 400e-6),
    "169 LEDs, 32²": partial(leds, 13, 32),
    "49 LEDs, 96²": partial(leds, 7, 96),
    "100 positions, 64²": partial(raster, 10, 64),
    "100 positions, 32², 3 modes": partial(raster, 10, 32, 3),
    "144 positions, 32², no probe": partial(raster, 12, 32),
}


def peak_of_arrays(run: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def peak_of_tensors(run: Callable[[], object]) -> int:
    """The most bytes that live tensors held at once. Work space inside a call is not seen."""
    import torch

    held, total, peak = set(), 0, 0

    def release(key: int, size: int) -> None:
        nonlocal total
        held.remove(key)
        total -= size

    class Tally(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            nonlocal total, peak
            made = function(*args, **kwargs or {})
            if torch.is_tensor(made) and id(storage := made.untyped_storage()) not in held:
                held.add(id(storage))
                total += storage.nbytes()
                peak = max(peak, total)
                weakref.finalize(storage, release, id(storage), storage.nbytes())
            return made

    with Tally():
        run()
    return peak


def row(name: str, method: str, device: str | None, *, refine: bool) -> list[object]:
    optics = CASES[name]()
    truth = np.exp(0.04j * pl.objects.surface("mountain", optics.field_shape))
    frames = pl.simulate(truth, optics, pl.noise_for(truth, optics, photons=1000))
    optics = unknown_probe(optics) if name.endswith("no probe") else optics
    run = partial(pl.reconstruct, frames, optics, method, refine=refine, device=device)
    peak = peak_of_tensors(run) if device else peak_of_arrays(run)
    estimate = needed_memory(optics, method_from(method), workplace(device, None))
    return [name, method, f"{peak / 1e6:.1f}", f"{estimate / 1e6:.1f}", estimate / peak]


if __name__ == "__main__":
    parser = arguments(__doc__, data=False)
    parser.add_argument("--only", nargs="+", default=[""], help="words in the cases' names")
    parser.add_argument("--methods", nargs="+", default=["adaptive"])
    parser.add_argument("--device", help="cpu:0 for tensors without a GPU")
    parser.add_argument("--no-refine", action="store_true")
    options = parser.parse_args()
    for small in (masks(8, 32), planes(2, 32)):  # modules and kernels are no part of a job
        pl.reconstruct(pl.simulate(np.ones((32, 32)), small, pl.Poisson(0.01)), small)
    rows = (
        row(name, method, options.device, refine=not options.no_refine)
        for name in CASES
        for method in options.methods
        if any(word in name for word in options.only)
    )
    print_table(["Scan", "Method", "Peak MB", "Estimate MB", "Ratio"], rows)
