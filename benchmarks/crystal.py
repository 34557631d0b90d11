"""7.8 nm of SrTiO₃ in slices, beside Pty-Chi's multislice LSQ-ML from the true defocus.

Needs `pip install ptychi`. Pty-Chi is scored after each ten passes, and its best counts.
"""

import itertools
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import ptychi.api as api
from common import arguments, print_table
from ptychi.api.task import PtychographyTask
from scipy import ndimage

import phaseless as pl

PAD, SLICES, PASSES = 4, 10, 100
LIT = np.s_[32:-32, 32:-32]


def lost_share(phase: np.ndarray, truth: np.ndarray) -> float:
    """Of the projected phase, both being blurred by a pixel, less a shift and a plane."""
    common = tuple(map(slice, np.minimum(phase.shape, truth.shape)))
    phase, truth = (ndimage.gaussian_filter(one[common], 1) for one in (phase, truth))
    # Only what is lit is compared, and the shift is far less than the lattice's period.
    shifts = itertools.product(np.arange(-1, 1.01, 0.1), repeat=2)
    plane = np.column_stack(
        [np.ones(truth[LIT].size), *np.indices(truth[LIT].shape).reshape(2, -1)]
    )
    left = ((ndimage.shift(phase, one) - truth)[LIT].ravel() for one in shifts)
    least = min(np.linalg.lstsq(plane, one)[1][0] for one in left)
    return float(least / truth[LIT].size) ** 0.5 / float(truth[LIT].std())


def by_ptychi(
    counts: np.ndarray, held: Mapping[str, Any], batch: int, step: float, smoothing: float
) -> Iterator[tuple[np.ndarray, float]]:
    """The projected phase, and the CPU seconds so far. The probe starts as the true one."""
    options, shape = api.LSQMLOptions(), np.add(held["projected_phase"].shape, 2 * PAD)
    options.data_options.wavelength_m = float(held["wavelength"])
    sample, solver = options.object_options, options.reconstructor_options
    sample.pixel_size_m, sample.optimal_step_size_scaler = float(held["pixel_size"]), step
    sample.slice_spacings_m = [float(held["thickness"]) / (SLICES - 1)] * (SLICES - 1)
    sample.multislice_regularization.enabled = smoothing > 0
    sample.multislice_regularization.weight = smoothing
    sample.multislice_regularization.unwrap_phase = False
    sample.determine_position_origin_coords_by = api.ObjectPosOriginCoordsMethods.SPECIFIED
    sample.position_origin_coords = [PAD + (counts.shape[-1] - 1) / 2] * 2
    solver.default_device, solver.batch_size, solver.random_seed = api.Devices.CPU, batch, 0
    scale = (counts.sum(axis=(1, 2)).mean() / np.sum(abs(np.fft.fft2(held["probe"])) ** 2)) ** 0.5
    task = PtychographyTask(
        options,
        diffraction_data=counts.astype(np.float32),
        object_data=np.ones((SLICES, *shape), np.complex64),
        probe_data=(scale * held["probe"][None, None]).astype(np.complex64),
        probe_position_y_px=held["positions"][:, 0].astype(np.float32),
        probe_position_x_px=held["positions"][:, 1].astype(np.float32),
    )
    seconds = 0.0
    for _ in range(PASSES // 10):
        start = time.process_time()
        task.run(10)
        seconds += time.process_time() - start
        slices = task.get_data_to_cpu("object", as_numpy=True)[:, PAD:-PAD, PAD:-PAD]
        yield np.angle(slices * slices.sum(axis=(1, 2), keepdims=True).conj()).sum(axis=0), seconds


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--doses", nargs="+", type=float, default=[1, 0.01])
    parser.add_argument("--batch", type=int, default=30, help="Pty-Chi's frames in a step")
    parser.add_argument("--step", type=float, default=1.3, help="its share of the best step")
    parser.add_argument("--smoothing", type=float, default=1.0, help="its weight between slices")
    options, rows = parser.parse_args(), []
    held = dict(np.load(options.data / "crystals" / "thick.npz"))
    lengths = {name: float(held[name]) for name in ("wavelength", "pixel_size", "thickness")}
    optics = pl.Ptychography(None, held["positions"], radiation="electrons", **lengths)
    for dose in options.doses:
        counts, truth = (
            np.random.default_rng(0).binomial(held["intensities"], dose),
            held["projected_phase"],
        )
        start = time.process_time()
        phase = pl.reconstruct(counts, optics).unwrapped
        seconds = time.process_time() - start
        rows.append([dose, "phaseless", lost_share(phase, truth), round(seconds)])
        steps = by_ptychi(counts, held, options.batch, options.step, options.smoothing)
        lost, seconds = min((lost_share(phase, truth), seconds) for phase, seconds in steps)
        rows.append([dose, "Pty-Chi", lost, round(seconds)])
    print_table(["Dose", "Program", "Share lost", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
