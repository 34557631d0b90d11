"""A measured defocus stack from raw counts, its flat frame and the stage's distances."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import arguments, print_table
from scipy import ndimage
from skimage.registration import phase_cross_correlation

import phaseless as pl

CHOICES = ((20, -50, 100, -140, 200, -300, 400, -500), (50, -100, 300, -500))  # the stage, in µm
CELL = np.s_[128:384, 96:416]

Stack = dict[str, np.ndarray]


def optics_at(stack: Stack, micrometres: np.ndarray) -> pl.NearField:
    wavelength, pixel = (1e-6 * float(stack[name]) for name in ("wavelength_um", "pixel_um"))
    return pl.NearField(1e-6 * micrometres, wavelength=wavelength, pixel_size=pixel)


def score(field: np.ndarray, stack: Stack, planes: np.ndarray) -> float:
    """The mean correlation of predicted and measured amplitude, each plane where it fits best.

    A drift that grows with the distance is the same as a tilt of the field, so no one list of
    shifts would be fair to every method.
    """
    correlations = []
    for plane in np.flatnonzero(planes):
        measured = np.sqrt(stack["counts"][plane] / stack["flat"])
        predicted = abs(optics_at(stack, stack["z_um"][plane]).forward(field))[0]
        shift = phase_cross_correlation(predicted, measured, upsample_factor=4, normalization=None)[
            0
        ]
        placed = ndimage.shift(measured, shift, order=1, mode="nearest")
        correlations.append(np.corrcoef(predicted[CELL].flat, placed[CELL].flat)[0, 1])
    return float(np.mean(correlations))


def projections(stack: Stack, used: np.ndarray) -> np.ndarray:
    """Sixty steps of alternating projections from an empty beam, given the fitted geometry."""
    optics = replace(optics_at(stack, stack["z_um"][used]), drift=-stack["shift_px"][used])
    frames = stack["counts"][used] / stack["flat"]
    amplitudes = np.sqrt(frames / np.median(frames, axis=(1, 2), keepdims=True), dtype=np.float32)
    optics, field = optics.sized(frames.shape), np.ones(frames.shape[1:], np.complex64)
    for _ in range(60):
        waves = optics.forward(field)
        field += optics.adjoint(waves * (amplitudes / abs(waves) - 1)) / len(frames)
    return field


def vortices(field: np.ndarray) -> int:
    """The squares of four pixels around which the phase turns once."""
    down, across = (
        np.angle(field[1:] * field[:-1].conj()),
        np.angle(field[:, 1:] * field[:, :-1].conj()),
    )
    return np.count_nonzero(abs(np.diff(down, axis=1) - np.diff(across, axis=0)) > np.pi)


def cell_phase(field: np.ndarray) -> float:
    """The unwrapped phase in the middle of the cell, over that of its surroundings."""
    phase = pl.unwrap(np.angle(field[CELL]), weights=abs(field[CELL]))
    return float(np.median(phase[96:160, 96:192]) - np.median(phase[[0, -1]]))


def main(data: Path, method: str, save: Path | None) -> None:
    stack = dict(np.load(data / "measured" / "defocus-stack" / "cell_19planes.npz"))
    rows = []
    for stages in CHOICES:
        used = np.isin(stack["stage_z_um"], stages)
        optics, began = optics_at(stack, -stack["stage_z_um"][used]), time.perf_counter()
        result = pl.reconstruct(stack["counts"][used], optics, method, flat=stack["flat"])
        seconds, field = time.perf_counter() - began, result.field
        print(f"{len(stages)} planes:", *result.notes, *result.doubts, sep="\n  ", flush=True)
        if save:
            result.save(save / f"defocus_{len(stages)}.h5")
        baseline = score(projections(stack, used), stack, ~used)
        figures = [score(field, stack, ~used), baseline, result.trusted, cell_phase(field)]
        rows.append([len(stages), *figures, vortices(field[CELL]), round(seconds)])
    print_table(["Planes", "Score", "Baseline", "Trusted", "Cell's phase", "Vortices", "s"], rows)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--method", default="adaptive")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep the results here")
    options = parser.parse_args()
    main(options.data, options.method, options.save)
