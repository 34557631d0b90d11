"""Fourier ptychography: simulations with an unstated aberration and shift, and a measured smear."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from common import arguments, chosen_parts, print_table
from scipy import fft, ndimage

import phaseless as pl

SIDE, FACTOR, LEDS, PITCH = 48, 3, 9, 0.05
LENGTHS = {"wavelength": 5e-7, "pixel_size": 1.6e-6, "numerical_aperture": 0.1}
WIDE = 2 * SIDE * FACTOR
VIEW = (slice(WIDE // 4, 3 * WIDE // 4),) * 2
IN_APERTURES = LENGTHS["wavelength"] / LENGTHS["pixel_size"] / LENGTHS["numerical_aperture"]
BARS = 0.8 * (1 + np.sin(np.arctan(PITCH * (LEDS // 2))) / 0.1) / IN_APERTURES / FACTOR


def sines(tangents: np.ndarray) -> np.ndarray:
    return tangents / np.sqrt(1 + np.sum(tangents**2, axis=1, keepdims=True))


def lens(down: np.ndarray, across: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Defocus, astigmatism and coma, at frequencies in units of the aperture."""
    squared = down**2 + across**2
    phase = terms[0] * 3**0.5 * (2 * squared - 1)
    phase += 6**0.5 * (terms[1] * (across**2 - down**2) + terms[2] * 2 * across * down)
    phase += 8**0.5 * (3 * squared - 2) * (terms[3] * across + terms[4] * down)
    return (squared <= 1) * np.exp(1j * phase)


def simulated(photons: float, seed: int, pitch: float = PITCH) -> tuple[pl.Scan, np.ndarray]:
    """Tissue with bars at 0.8 of the synthetic limit, and the true pupil, of 1 rad RMS.

    The object is twice as wide as the view, and the array lies a third of its pitch off.
    """
    rng = np.random.default_rng(seed)
    noises = rng.standard_normal((3, WIDE, WIDE))
    hills = [
        ndimage.gaussian_filter(n, s, mode="wrap") for n, s in zip(noises, (7, 2.5, 4), strict=True)
    ]
    coarse, fine, stain = (one / one.std() for one in hills)
    down, across = np.indices((WIDE, WIDE)) - WIDE // 2
    bars = np.cos(2 * np.pi * BARS * across) * (np.maximum(abs(down), abs(across)) < 20)
    field = np.exp(1j * (0.5 * coarse + 0.25 * fine + 0.3 * bars) - 0.08 * stain)
    terms = (draw := rng.standard_normal(5)) / np.linalg.norm(draw)
    tangents = pitch * (np.argwhere(np.ones((LEDS, LEDS))) - LEDS // 2)
    axis, spectrum = fft.fftfreq(WIDE) * FACTOR * IN_APERTURES, fft.fft2(field)
    frames = [
        abs(fft.ifft2(spectrum * lens(axis[:, None] + d, axis + a, terms)))[VIEW][
            ::FACTOR, ::FACTOR
        ]
        for d, a in sines(tangents + pitch / 3 * np.array([0.8, -0.6])) / 0.1
    ]
    optics = pl.FourierPtychography(sines(tangents), **LENGTHS, upsampling=FACTOR)
    small = fft.fftshift(fft.fftfreq(SIDE)) * IN_APERTURES
    counts = rng.poisson(photons * np.square(frames))
    return pl.Scan(counts, optics, truth=field[VIEW]), lens(small[:, None], small, terms)


def error(field: np.ndarray, truth: np.ndarray) -> float:
    """The phase RMSE where neither is zero, less a tilt."""
    where, ratio = field * truth != 0, field * truth.conj()
    places = np.dstack([*np.indices(where.shape), np.ones(where.shape)])
    steps = (ratio[1:] * ratio[:-1].conj(), ratio[:, 1:] * ratio[:, :-1].conj())
    ratio = ratio * np.exp(-1j * places[..., :2] @ [np.angle(one.sum()) for one in steps])
    phase = np.angle(ratio * ratio.sum().conj())[where]
    return float(
        np.std(phase - places[where] @ np.linalg.lstsq(places[where], phase, rcond=None)[0])
    )


def bar_contrast(field: np.ndarray) -> float:
    """As a share of the truth's."""
    middle = field[SIDE * FACTOR // 2 - 16 :, SIDE * FACTOR // 2 - 16 :][:32, :32]
    steps = np.angle(middle[:, 1:] * middle[:, :-1].conj())
    wave = np.exp(2j * np.pi * BARS * np.arange(31))
    return float(abs(np.mean(steps * wave)) / (0.3 * np.sin(np.pi * BARS)))


def least_error_of_rpie(scan: pl.Scan) -> float:
    errors: list[float] = []
    pl.reconstruct(
        scan.intensities,
        scan.optics,
        "rpie",
        callback=lambda one: errors.append(error(one.field, scan.truth)),
    )
    return min(errors)


def accuracy(_: Path) -> None:
    rows = []
    for photons in (10, 100, 1000):
        scan, pupil = simulated(photons, seed=0)
        result = pl.reconstruct(scan.intensities, scan.optics)
        scores = error(result.field, scan.truth), least_error_of_rpie(scan)
        rows.append(
            [photons, *scores, error(result.optics.pupil, pupil), bar_contrast(result.field)]
        )
    print_table(["Photons", "adaptive", "rpie at its best", "Pupil", "Bars"], rows)


def verdict(_: Path) -> None:
    changes = {
        "as stated": lambda optics: optics,
        "too little overlap": lambda optics: replace(optics, upsampling=None),
        "wrong order": lambda o: replace(
            o, directions=pl.led_directions((9, 9), PITCH, 1, "spiral")
        ),
        "wrong aperture": lambda optics: replace(optics, numerical_aperture=0.08),
        "transposed": lambda optics: replace(optics, directions=optics.directions[:, ::-1]),
    }
    rows = []
    for number, (name, change) in enumerate(changes.items()):
        for seed, photons in enumerate((10, 30, 100, 1000), start=4 * number + 1):
            scan, _ = simulated(photons, seed, 0.13 if "overlap" in name else PITCH)
            result = pl.reconstruct(scan.intensities, change(scan.optics))
            found = error(result.field, scan.truth) if result.trusted else ""
            rows.append([name, photons, found, result.phase_error, result.trusted])
    print_table(["Directions", "Photons", "RMSE", "Expected", "Trusted"], rows)


def left_out(data: Path) -> None:
    """The mean correlation of every seventh frame of the smear with its prediction."""
    held = np.load(data / "measured" / "fourier-ptychography" / "scan.npz")
    frames = held["intensities"]
    optics = pl.FourierPtychography(
        held["directions"], **{key: float(held[key]) for key in LENGTHS}
    )
    is_used, rows = np.arange(len(frames)) % 7 != 3, []
    for method in ("adaptive", "rpie"):
        valid = np.broadcast_to(is_used[:, None, None], frames.shape)
        result = pl.reconstruct(frames, optics, method, valid=valid)
        inner = np.s_[~is_used, 12:-12, 12:-12]
        pairs = zip(pl.simulate(result.field, result.optics)[inner], frames[inner], strict=True)
        rows.append(
            [method, float(np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairs]))]
        )
    print_table(["Blood smear", "Correlation with the frames left out"], rows)


if __name__ == "__main__":
    options, parts = chosen_parts(arguments(__doc__), accuracy, verdict, left_out)
    for part in parts:
        part(options.data)
