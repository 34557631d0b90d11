"""The default method on X-ray ptychography, a point-spread stack and simulated holograms."""

from pathlib import Path

import h5py
import numpy as np
import tifffile
from common import arguments, chosen_parts, print_table
from matplotlib.figure import Figure

import phaseless as pl


def star_scan(data: Path, dose: float) -> pl.Scan:
    """The Siemens star with its counts thinned to `dose`. Its truth is the full-dose reference."""
    folder = data / "measured" / "xray-ptychography"
    known = np.load(folder / "reference.npz")
    with h5py.File(folder / "PETRAIII_P25_Near_Field_Ptycho.cxi") as file:
        valid = file["entry_1/instrument_1/detector_1/mask"][()] == 0
        counts = np.where(valid, file["entry_1/data_1/data"], 0).astype(int)
        wavelength = float(file["entry_1/instrument_1/source_1/wavelength"][()])
    # The distance and the pixel are the cone beam's, after Fresnel scaling.
    lengths, truth = (3.638e-3, wavelength, 178.66e-9), known["object"]
    optics = pl.Ptychography(known["probe"][0], known["positions"], *lengths, shape=truth.shape)
    return pl.Scan(
        np.random.default_rng(0).binomial(counts, dose), optics, valid=valid, truth=truth
    )


def star_error(field: np.ndarray, scan: pl.Scan) -> float:
    coverage = scan.optics.coverage
    return pl.metrics.phase_rmse(field, scan.truth, coverage > 0.2 * coverage.max())


def draw_star(scan: pl.Scan, field: np.ndarray, path: Path) -> None:
    lit = scan.optics.coverage > 0.2 * scan.optics.coverage.max()
    plain = pl.reconstruct(scan.intensities, scan.optics, "gs-f", valid=scan.valid).field
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    frame, *panels = figure.subplots(1, 4)
    frame.imshow(scan.intensities[0], cmap="gray", vmax=np.quantile(scan.intensities[0], 0.995))
    frame.set_title(f"One of 200 frames\n{scan.intensities.mean():.1f} photons per pixel")
    fields = {"Without a prior": plain, "phaseless": field, "Reference\nfull dose": scan.truth}
    for panel, (name, shown) in zip(panels, fields.items(), strict=True):
        phase = np.where(lit, np.angle(shown * np.sum(shown[lit]).conj()), np.nan)
        panel.imshow(phase[np.ix_(lit.any(1), lit.any(0))], cmap="gray", vmin=-0.4, vmax=0.4)
        error = star_error(shown, scan)
        panel.set_title(name if shown is scan.truth else f"{name}\nRMSE {error:.2f} rad")
    for panel in figure.axes:
        panel.set_axis_off()
    figure.savefig(path, dpi=100, bbox_inches="tight")


def star(data: Path, figure: Path | None = None) -> None:
    rows = []
    for share in (1000, 10_000):
        scan = star_scan(data, 1 / share)
        result = pl.reconstruct(scan.intensities, scan.optics, valid=scan.valid)
        rows.append(
            [f"1/{share}", star_error(result.field, scan), result.phase_error, result.trusted]
        )
        if figure and share == 1000:
            draw_star(scan, result.field, figure)
    print_table(["Siemens star, dose", "RMSE", "Expected", "Trusted"], rows)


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


def point_spread_scan(data: Path) -> pl.Scan:
    """All 25 planes. The object is the conjugate pupil."""
    path = data / "measured" / "psf-stack" / "psf_wl520nm_z300nm_x130nm_na0.85_n1.0.tif"
    frames = tifffile.imread(path)[:, 128 - 64 : 128 + 64, 131 - 64 : 131 + 64]
    axis = np.fft.fftshift(np.fft.fftfreq(128, 130e-9))
    radius = np.hypot(axis[:, None], axis)
    depths = 300e-9 * (np.arange(25) - 12)[:, None, None]
    axial = np.sqrt(np.maximum(520e-9**-2 - radius**2, 0))
    masks = (radius <= 0.85 / 520e-9) * np.exp(-2j * np.pi * depths * axial)
    return pl.Scan(frames, pl.CodedDiffraction(masks, centered=True))


def pupil_scores(pupil: np.ndarray, scan: pl.Scan) -> tuple[float, float]:
    """The mean correlation with the odd planes, and the RMS phase step between pupil pixels."""
    pairs = zip(pl.simulate(pupil, scan.optics)[1::2], scan.intensities[1::2], strict=True)
    score = np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairs])
    inside = np.where(scan.optics.coverage > 0, pupil, np.nan)
    steps = [np.angle(one[1:] * one[:-1].conj()).ravel() for one in (inside, inside.T)]
    return float(score), float(np.sqrt(np.nanmean(np.concatenate(steps) ** 2)))


def point_spread(data: Path) -> None:
    scan = point_spread_scan(data)
    optics = scan.optics.select(slice(None, None, 2))
    rows = []
    for method, dark in (("gs", 215), ("adaptive", 215), ("adaptive", None)):
        result = pl.reconstruct(scan.intensities[::2], optics, method, dark=dark)
        rows.append([method, dark, *pupil_scores(result.field, scan), result.trusted])
    print_table(["Point-spread stack", "Dark", "Score", "Phase step", "Trusted"], rows)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--figure", type=Path, help="where to draw the star")
    options, parts = chosen_parts(parser, star, holograms, x_rays, point_spread)
    for part in parts:
        part(options.data, *[options.figure] * (part is star))
