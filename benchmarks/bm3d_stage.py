"""Our BM3D against the hard-threshold stage of the `bm3d` package: PSNR and time.

That package is for non-commercial use and is no dependency; install it to run this. Both run on as
many threads as OMP_NUM_THREADS allows.
"""

import time
from pathlib import Path

import bm3d as peer
import numpy as np
from common import arguments, picture, print_table
from skimage.metrics import peak_signal_noise_ratio

from phaseless.backend import thread_count
from phaseless.priors.bm3d import bm3d

SMALL = ("cameraman256", "house256", "peppers256")
LARGE = ("lena512", "barbara512", "boat512", "fingerprint512", "mandrill512")
SIGMAS = (10, 25, 50)  # grey levels of 255


def theirs(noisy: np.ndarray, sigma: float) -> np.ndarray:
    profile = peer.BM3DProfile()
    profile.num_threads = thread_count()
    return peer.bm3d(noisy, sigma, profile, stage_arg=peer.BM3DStages.HARD_THRESHOLDING)


def compare(data: Path, name: str, levels: int) -> list[object]:
    truth, sigma = picture(data / "images" / f"{name}.png"), levels / 255
    noisy = truth + np.random.default_rng(0).normal(0, sigma, truth.shape)
    scores, times = [], []
    for denoise in (bm3d, theirs):
        denoise(noisy[:64, :64], sigma)  # compiles and loads
        start = time.perf_counter()
        estimate = denoise(noisy, sigma)
        times.append(time.perf_counter() - start)
        scores.append(peak_signal_noise_ratio(truth, estimate.astype(float), data_range=1))
    return [name, levels, *scores, scores[0] - scores[1], *times, times[1] / times[0]]


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--quick", action="store_true", help="only the 256×256 pictures")
    options = parser.parse_args()
    names = SMALL if options.quick else SMALL + LARGE
    print_table(
        ["Picture", "σ", "Ours, dB", "bm3d, dB", "Gain", "Ours, s", "bm3d, s", "Times faster"],
        (compare(options.data, name, levels) for name in names for levels in SIGMAS),
    )
