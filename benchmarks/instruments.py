"""The default method on simulated holograms and a measured point-spread stack."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from common import arguments, chosen_parts, print_table
from scipy import ndimage

import phaseless as pl


def hologram_scan(data: Path, photons: float) -> pl.Scan:
    """A cell in a wide empty field, of which the sensor sees the middle."""
    cell = np.load(data / "phase" / "hl60_14views.npz")
    field = np.pad(cell["amplitude"][0] * np.exp(1j * cell["phase"][0]), 186, constant_values=1)
    optics = pl.NearField([10e-6, 25e-6, 60e-6, 150e-6], wavelength=647e-9, pixel_size=0.139e-6)
    middle = np.s_[..., 128:384, 128:384]
    frames = pl.simulate(field, optics, pl.Poisson(4 / photons))
    return pl.Scan(frames[middle], optics, truth=field[middle])


def holograms(data: Path) -> None:
    rows = []
    for photons in (10, 100):
        scan = hologram_scan(data, photons)
        result = pl.reconstruct(scan.intensities, scan.optics)
        error = pl.metrics.phase_rmse(result.field, scan.truth)
        plain = pl.reconstruct(scan.intensities, scan.optics, "ctf").field
        baseline = pl.metrics.phase_rmse(plain, scan.truth)
        rows.append([photons, error, result.phase_error, result.trusted, baseline])
    print_table(["Holograms, photons", "RMSE", "Expected", "Trusted", "ctf"], rows)


def x_rays(_: Path) -> None:
    """Smooth bumps of one material with δ/β = 100, up to 4 rad thick, in one frame."""
    rows, columns = np.indices((288, 288)) - 96
    bumps = ((4, 40, 38, 8), (2.5, 60, 58, 6), (3, 34, 64, 5))
    delay = sum(
        h * np.exp(-((rows - r) ** 2 + (columns - c) ** 2) / (2 * w**2)) for h, r, c, w in bumps
    )
    field, middle = np.exp(-(1j + 0.01) * delay), np.s_[..., 96:192, 96:192]
    optics = pl.NearField(0.3, wavelength=0.0954e-9, pixel_size=2.667e-6)
    table = []
    for method, material in (("paganin", 100), ("ctf", 100), ("adaptive", 100), ("adaptive", None)):
        frames = (pl.simulate(field, optics, pl.Poisson(1e-4), seed)[middle] for seed in range(4))
        results = [pl.reconstruct(one, optics, method, material=material) for one in frames]
        error = np.mean([pl.metrics.phase_rmse(one.field, field[middle]) for one in results])
        table.append([method, material, error, all(one.trusted for one in results)])
    print_table(["X-ray bumps", "δ/β", "Mean RMSE", "Trusted"], table)


def phase_step(pupil: np.ndarray, aperture: np.ndarray) -> float:
    """The RMS step of the phase between neighbouring pixels."""
    inside = np.where(aperture, pupil, np.nan)
    steps = [np.angle(one[1:] * one[:-1].conj()).ravel() for one in (inside, inside.T)]
    return float(np.sqrt(np.nanmean(np.concatenate(steps) ** 2)))


def correlation(predicted: np.ndarray, measured: np.ndarray) -> float:
    """The mean over the planes."""
    pairs = zip(predicted, measured, strict=True)
    return float(np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairs]))


def point_spread(data: Path) -> None:
    """A pupil from the even planes of the raw stack, and its correlation with the odd ones."""
    frames = tifffile.imread(next((data / "measured" / "psf-stack").glob("*.tif")))
    lens = {"wavelength": 520e-9, "pixel_size": 130e-9, "numerical_aperture": 0.85}
    near_bead, rows = np.s_[:, 128 - 64 : 128 + 64, 131 - 64 : 131 + 64], []
    for method in ("gs", "adaptive"):
        result = pl.reconstruct(frames[::2], pl.BeadStack(600e-9 * np.arange(13), **lens), method)
        between = replace(result.optics, distances=result.optics.distances[:-1] + 300e-9)
        point, blur = pl.simulate(result.field, between), (result.detector or {}).get("blur", 0)
        spots = point, ndimage.gaussian_filter(point, blur, axes=(1, 2))
        scores = (correlation(one[near_bead], frames[1::2][near_bead]) for one in spots)
        inner = ndimage.binary_erosion(between.aperture, iterations=2)
        steps = (phase_step(result.field, one) for one in (between.aperture, inner))
        rows.append([method, *scores, *steps, result.trusted])
    columns = ["Score", "With the bead's blur", "Phase step", "Without the rim", "Trusted"]
    print_table(["Point-spread stack", *columns], rows)


if __name__ == "__main__":
    options, parts = chosen_parts(arguments(__doc__), holograms, x_rays, point_spread)
    for part in parts:
        part(options.data)
