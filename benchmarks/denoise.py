"""`denoise`, told nothing, beside total variation at its best weight and BM3D at the true noise.

BM3D is the `bm3d` package, which is for non-commercial use. Its column is left out without it.
"""

from importlib.util import find_spec

import numpy as np
from common import (
    arguments,
    chosen_parts,
    cpu_time,
    in_parallel,
    mri_slices,
    pass_time,
    print_table,
)
from scipy import ndimage
from skimage import data as pictures
from skimage import transform
from skimage.restoration import denoise_tv_chambolle

import phaseless as pl

NOISES = (0.15, 0.5)  # deviations, beside a field of unit power
WEIGHTS = np.geomspace(0.2, 4, 12)  # of total variation, times the deviation


def fields(data):
    def picture(name):
        return transform.resize(getattr(pictures, name)(), (128, 128), anti_aliasing=True)

    def surface(name):
        return np.exp(1j * pl.objects.surface(name, (128, 128)))

    rng = np.random.default_rng(0)
    rows, columns = np.indices((128, 128))
    discs = zip(*rng.uniform(0, 128, (2, 25)), rng.uniform(6, 16, 25), strict=True)
    cells = sum((1 - ((rows - y) ** 2 + (columns - x) ** 2) / r**2).clip(0) for y, x, r in discs)
    waves = ndimage.gaussian_filter(rng.normal(size=(128, 128)), 6)
    return {
        "Steep, smooth hill": surface("gaussian"),
        "Hill with cliffs": surface("truncated_gaussian"),
        "Octants": surface("octants"),
        "Wavefront": np.exp(2j * waves / waves.std()),
        "Cells that absorb": np.exp((1.5j - 0.2) * cells),
        "Photograph as phase": np.exp(3j * picture("camera")),
        "Texture as phase": np.exp(2j * picture("gravel")),
        "Coins on fringes": (0.3 + picture("coins")) * surface("quadratic"),
        "MRI phase": mri_slices(data)[4],
    }


def errors(field, sigma):
    field = field / np.mean(abs(field) ** 2) ** 0.5
    noise = np.random.default_rng(1).normal(0, sigma / 2**0.5, (*field.shape, 2))
    parts = np.dstack([field.real, field.imag]) + noise

    def error(estimate):
        return pl.metrics.phase_rmse(estimate, field)

    smoothed = (denoise_tv_chambolle(parts, one * sigma, channel_axis=-1) for one in WEIGHTS)
    found = [error(pl.denoise(parts @ [1, 1j])), min(error(one @ [1, 1j]) for one in smoothed)]
    if find_spec("bm3d"):
        from bm3d import bm3d

        real, imaginary = (bm3d(parts[..., n], sigma / 2**0.5) for n in (0, 1))
        found.append(error(real + 1j * imaginary))
    return found


def accuracy(data):
    cases = [(name, one, sigma) for name, one in fields(data).items() for sigma in NOISES]
    found = np.array(in_parallel(errors, [case[1:] for case in cases]))
    header = ["Phase RMSE", "Noise", "`denoise`", "Total variation", "BM3D"][: 2 + found.shape[1]]
    rows = [[name, sigma, *row] for (name, _, sigma), row in zip(cases, found, strict=True)]
    means = ["Mean", "", *found.mean(axis=0)]
    ratios = ["Mean ratio of `denoise` to it", "", *(found[:, :1] / found).mean(axis=0)]
    print_table(header, [*rows, means, ratios])


def speed(_):
    """In passes: a transform of the image and its inverse. Run it with one thread."""
    rng = np.random.default_rng(0)
    picture = transform.resize(pictures.camera(), (1024, 1024))
    noise = rng.normal(0, 0.2, (1024, 1024, 2)) @ [1, 1j]
    field = (np.exp(3j * picture) + noise).astype(np.complex64)

    one_pass = pass_time(field)
    rows = []
    for name, image in (("Complex field", field), ("Picture", picture + noise.real / 3)):
        pl.denoise(image[:64, :64])
        taken = cpu_time(lambda image=image: pl.denoise(image))
        rows.append([name, taken, round(taken / one_pass)])
    print_table(["1024×1024", "CPU s", "Passes"], rows)


if __name__ == "__main__":
    options, parts = chosen_parts(arguments(__doc__), accuracy, speed)
    for part in parts:
        part(options.data)
