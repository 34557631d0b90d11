"""How the files beside this one were written, with the source of commit 185f864 on PYTHONPATH.

They stand for files that users hold, so never write them again with later source. Settings differ
from their defaults, or a value that is not read back would go unnoticed.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

import phaseless as pl

HERE = Path(__file__).parent
SHAPE = (16, 20)
LENGTHS = {"wavelength": 532e-9, "pixel_size": 2e-6}
ADAPTIVE = pl.Adaptive(iterations=40, patches=(3, 4), gaussians=2)
DLPR = pl.DLPR(iterations=4, patch=4, atoms=24, batches=5, training_batches=20)
OTHERS = [
    pl.SPAR(iterations=3, data_weight=2.0, threshold=3.0, exponent=0.7),
    pl.GS(iterations=4),
    pl.GSF(iterations=5, data_weight=2.0),
    pl.HIO(iterations=6, feedback=0.8),
    pl.WF(iterations=7, step=0.2, ramp=100.0),
    pl.TWF(iterations=8, step=0.1, lowest=0.2, highest=4.0, residual_limit=6.0, start_limit=4.0),
]


def bump(shape):
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    return np.exp(-6 * (rows**2 + columns**2))


def scan_of(optics, noise, truth=None, valid=None):
    if truth is None:
        truth = np.exp(1j * bump(optics.field_shape)).astype(np.complex64)
    return pl.Scan(pl.simulate(truth, optics, noise), optics, valid, noise, truth)


def solve(scan, method, **options):
    return pl.reconstruct(
        scan.intensities, scan.optics, method, noise=scan.noise, valid=scan.valid, **options
    )


def save(name, record):
    record.save(HERE / f"{name}.h5")


rng = np.random.default_rng(0)
valid = np.ones(SHAPE, bool)
valid[3, 5] = False
probe = bump((12, 12)) ** 0.3 * pl.random_masks(1, (12, 12))[0]
positions = [(row, column) for row in (0, 2.25, 5, 8) for column in (0, 3, 5.5, 8)]
left = (rng.normal(size=(64, 16)) + 1j * rng.normal(size=(64, 16))) / np.sqrt(128)
scans = {
    "coded": scan_of(
        pl.CodedDiffraction(pl.random_masks(6, SHAPE), True, pixel_size=2e-6),
        pl.Poisson(0.01),
        valid=valid,
    ),
    "near-field": scan_of(
        pl.NearField([20e-6, 60e-6, 150e-6], shape=SHAPE, **LENGTHS),
        pl.PoissonGaussian(0.001, 0.002),
    ),
    "ptychography": scan_of(
        pl.Ptychography(probe, np.array(positions), centered=True, **LENGTHS), pl.Poisson(0.001)
    ),
    "matrix": scan_of(
        pl.MatrixOptics(left, width=20), pl.Gaussian(0.002), (0.2 + 0.7 * bump(SHAPE)).astype("f4")
    ),
}
for name, scan in scans.items():
    save(f"scan-{name}", scan)
    result = solve(scan, ADAPTIVE, seed=3, bounds=(0, 1) if name == "matrix" else None)
    if name == "coded":
        result = replace(result, unwrapped=pl.unwrap(result.field), fingerprint="0123abcd" * 8)
    save(f"result-{name}", result)

small = scan_of(pl.CodedDiffraction(pl.random_masks(3, (10, 12)), False, (12, 14)), pl.Poisson(0.1))
save("result-dlpr", solve(small, DLPR))
dolphin = pl.DOLPHIn(iterations=4, fixed_iterations=2, patch=4, stride=2, max_atoms=3)
save("result-dolphin", solve(scans["matrix"], dolphin, bounds=(0, 1)))
for method in OTHERS:
    save(f"result-{method.name}", solve(small, method, support=bump((10, 12)) > 1e-4))

examples = [np.exp(1j * height * bump((24, 24))) for height in (0.5, 1, 2)]
save("prior-dictionary", pl.learn(examples, DLPR))
save("prior-mixtures", pl.learn(examples, ADAPTIVE))
