"""The default method, with nothing told but the optics, against DLPR, GS-F and published scores."""

from itertools import product
from pathlib import Path

import numpy as np
from common import (
    AUTHORS_DLPR,
    arguments,
    chosen_parts,
    coded_scan,
    error,
    in_parallel,
    mri_slices,
    picture,
    print_table,
)
from scipy.stats import gmean

import phaseless as pl

LIGHTS = [{"photons": n} for n in (1.2, 12, 120, 1200)] + [{"snr": n} for n in (1, 3, 7, 10)]


def blind(scan: pl.Scan, **options: object) -> tuple[float, bool, float]:
    """The error where the object is lit, the verdict and the expected error."""
    result = pl.reconstruct(scan.intensities, scan.optics, **options)
    if "bounds" in options:
        return pl.metrics.psnr(result.field, scan.truth, options["bounds"][1]), result.trusted, 0
    rmse = pl.metrics.phase_rmse(result.field, scan.truth, abs(scan.truth) > 0)
    return rmse, result.trusted, result.phase_error


def contest(field: np.ndarray, light: dict, seed: int) -> tuple[float, ...]:
    scan = coded_scan(field, seed, **light)
    return *blind(scan), error(scan, AUTHORS_DLPR), error(scan, "gs-f")


def against_dlpr(data: Path) -> None:
    fields = [pl.objects.signal(n) for n in range(1, 10)]
    fields += [np.exp(1j * pl.objects.surface("octants")), mri_slices(data)[8]]
    jobs = [(*job, seed) for seed, job in enumerate(product(fields, LIGHTS))]
    outcomes = np.reshape(in_parallel(contest, jobs), (len(fields), len(LIGHTS), -1))
    ours, trusted, expected, dlpr, gsf = outcomes.T
    rows = [
        [
            " ".join(f"{key} {value}" for key, value in light.items()),
            *map(gmean, (ours[n], dlpr[n], gsf[n], ours[n] / dlpr[n])),
        ]
        for n, light in enumerate(LIGHTS)
    ]
    print_table(["Light", "adaptive", "dlpr", "gs-f", "adaptive / dlpr"], rows)
    print(f"\nGeometric mean of adaptive / dlpr: {gmean(ours / dlpr, axis=None):.3f}")
    print(f"Worst ratio to the better of the two: {np.max(ours / np.minimum(dlpr, gsf)):.3f}")
    close = np.sum(abs(np.log(expected / ours)) < np.log(1.5))
    print(f"Of {ours.size}: {trusted.sum():.0f} trusted, {close} with phase_error within 1.5")


def without_background(_: Path) -> None:
    rows, columns = np.indices((100, 100)) - 49.5
    quadratic = np.exp(1j * pl.objects.surface("quadratic"))
    cases = {
        "quadratic, 1.2 photons": (quadratic, 1.2, 10),
        "vortex, 12 photons": (np.exp(1j * np.arctan2(rows, columns)), 12, 2),
        "tilt of 1.7 rad a pixel, 12 photons": (np.exp(1.7j * columns), 12, 2),
        "dark surround, 12 photons": (quadratic * (np.hypot(rows, columns) < 30), 12, 2),
    }
    table = []
    for name, (field, photons, seeds) in cases.items():
        scans = [(coded_scan(field, seed, photons=photons),) for seed in range(seeds)]
        errors, trusted, _ = zip(*in_parallel(blind, scans), strict=True)
        table.append([name, seeds, max(errors), all(trusted)])
    print_table(["Object", "Seeds", "Worst RMSE", "Trusted"], table)


def prdeep_scan(image: np.ndarray, alpha: float, seed: int) -> pl.Scan:
    rng = np.random.default_rng(seed)
    optics = pl.CodedDiffraction(np.exp(2j * np.pi * rng.random((4, *image.shape))), centered=False)
    modulus = abs(optics.forward(image))
    noisy = modulus**2 + alpha * modulus * rng.standard_normal(modulus.shape)
    return pl.Scan(np.maximum(noisy, 0), optics, truth=image)


def bounded(scan: pl.Scan, peak: float) -> tuple[float, bool, float]:
    return blind(scan, bounds=(0, peak))


def pictures(data: Path) -> None:
    small = [255 * picture(path) for path in sorted(data.glob("prdeep/*.png"))]
    cases = {}
    for alpha in (9, 27, 81):
        cases[f"prDeep, α = {alpha}"] = [
            (prdeep_scan(x, alpha, n), 255) for n, x in enumerate(small)
        ]
    table = []
    for name, jobs in cases.items():
        scores, trusted, _ = zip(*in_parallel(bounded, jobs), strict=True)
        table.append([name, np.mean(scores), all(trusted)])
    print_table(["Real pictures", "Mean PSNR", "Trusted"], table)


def calibration(_: Path) -> None:
    field, rng = pl.objects.signal(1), np.random.default_rng(0)
    counts, gaussian = coded_scan(field, photons=120), coded_scan(field, snr=3)
    optics, photons = counts.optics, np.rint(counts.intensities / counts.noise.gain)
    camera = np.rint(3.7 * rng.normal(photons, 2) + 100)
    hot = photons.copy()
    hot.flat[rng.choice(hot.size, 5)] = 4095

    def rmse(frames: np.ndarray, **options: object) -> float:
        return blind(pl.Scan(frames, optics, truth=field), **options)[0]

    told = rmse(photons, noise=pl.Poisson())
    told_camera = rmse(camera, noise=pl.PoissonGaussian(3.7, 7.4), dark=100)
    rows = [
        ["counts", told, rmse(photons)],
        ["counts with five hot pixels", told, rmse(hot)],
        ["Gaussian, 3 dB", error(gaussian, "adaptive"), rmse(gaussian.intensities)],
        ["camera, offset given", told_camera, rmse(camera, dark=100)],
        ["camera, offset not given", told_camera, rmse(camera)],
        ["no noise", "", f"{rmse(pl.simulate(field, optics)):.0e}"],
    ]
    print_table(["Frames", "Clean, noise given", "Noise estimated"], rows)


def class_prior(data: Path) -> None:
    slices = mri_slices(data)
    prior = pl.learn(slices[:6])
    scans = [coded_scan(slices[8], seed, photons=1.2) for seed in range(5)]
    row = [np.mean([blind(scan, prior=given)[0] for scan in scans]) for given in (None, prior)]
    print_table(["MRI slice 8 alone", "With a prior from slices 0 to 5"], [row])


if __name__ == "__main__":
    experiments = (against_dlpr, without_background, pictures, calibration, class_prior)
    options, parts = chosen_parts(arguments(__doc__), *experiments)
    for part in parts:
        part(options.data)
