"""The peak memory of a 16-bit scan of 128×128 frames, with no probe given."""

import resource
import time

import numpy as np
from common import arguments, on_reference, pass_time, print_table
from scipy import ndimage

import phaseless as pl

WINDOW, STEP, PHOTONS = 128, 14, 5


def simulated(side: int) -> pl.Scan:
    """`side`×`side` positions, each up to two pixels off a raster, over hills of two sizes."""
    rng = np.random.default_rng(0)
    squares = np.sum((np.indices((WINDOW, WINDOW)) - WINDOW / 2) ** 2, axis=0)
    probe = (squares < (WINDOW / 4) ** 2) * np.exp(50j * squares / WINDOW**2)
    corners = STEP * np.argwhere(np.ones((side, side))) + rng.uniform(0, 2, (side**2, 2))
    optics = pl.Ptychography(probe, corners, centered=False)
    fine, coarse = (
        ndimage.gaussian_filter(rng.standard_normal(optics.field_shape), width) for width in (2, 25)
    )
    field = np.exp(1j * (0.5 * fine / fine.std() + coarse / coarse.std())).astype(np.complex64)
    counts = np.empty(optics.frames_shape, np.uint16)
    for row in range(side):  # so that simulating does not set the peak
        frames = slice(row * side, (row + 1) * side)
        counts[frames] = rng.poisson(PHOTONS * abs(optics.select(frames).forward(field)) ** 2)
    return pl.Scan(counts, pl.Ptychography(None, corners), truth=field)


if __name__ == "__main__":
    parser = arguments(__doc__, data=False)
    parser.add_argument("--side", type=int, default=128, help="positions each way")
    scan = simulated(parser.parse_args().side)
    start = time.process_time()
    result = pl.reconstruct(scan.intensities, scan.optics, progress=True)
    passes = (time.process_time() - start) / pass_time(scan.intensities)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    lit = np.pad(np.ones(np.subtract(scan.truth.shape, WINDOW), bool), WINDOW // 2)
    error = pl.metrics.phase_rmse(on_reference(result.field, scan.truth, lit), scan.truth, lit)
    row = [len(scan.intensities), round(passes), peak, error, result.phase_error, result.trusted]
    print_table(["Frames", "Passes", "Peak GB", "RMSE", "Expected", "Trusted"], [row])
