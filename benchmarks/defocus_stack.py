"""A measured defocus stack from raw counts, its flat frame and the stage's distances."""

import time
from pathlib import Path

import numpy as np
from common import arguments, print_table
from scipy import ndimage

import phaseless as pl

# The stage's positions in µm, and what alternating projections score given the fitted geometry.
CHOICES = (((20, -50, 100, -140, 200, -300, 400, -500), 0.86), ((50, -100, 300, -500), 0.75))
CELL = np.s_[128:384, 96:416]

Stack = dict[str, np.ndarray]


def optics_at(stack: Stack, micrometres: np.ndarray) -> pl.NearField:
    wavelength, pixel = (1e-6 * float(stack[name]) for name in ("wavelength_um", "pixel_um"))
    return pl.NearField(1e-6 * micrometres, wavelength=wavelength, pixel_size=pixel)


def score(field: np.ndarray, stack: Stack, planes: np.ndarray) -> float:
    """The mean correlation of predicted and measured amplitude. Only this reads fitted values."""
    correlations = []
    for plane in np.flatnonzero(planes):
        frame = stack["counts"][plane] / stack["flat"]
        placed = ndimage.shift(frame, stack["shift_px"][plane], order=1, mode="nearest")
        predicted = abs(optics_at(stack, stack["z_um"][plane]).forward(field))[0]
        correlations.append(np.corrcoef(predicted[CELL].flat, np.sqrt(placed[CELL]).flat)[0, 1])
    return float(np.mean(correlations))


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
    for stages, baseline in CHOICES:
        used = np.isin(stack["stage_z_um"], stages)
        optics, began = optics_at(stack, -stack["stage_z_um"][used]), time.perf_counter()
        result = pl.reconstruct(stack["counts"][used], optics, method, flat=stack["flat"])
        seconds, field = time.perf_counter() - began, result.field
        print(f"{len(stages)} planes:", *result.notes, *result.doubts, sep="\n  ", flush=True)
        if save:
            result.save(save / f"defocus_{len(stages)}.h5")
        figures = [score(field, stack, ~used), baseline, result.trusted, cell_phase(field)]
        rows.append([len(stages), *figures, vortices(field[CELL]), round(seconds)])
    print_table(["Planes", "Score", "Baseline", "Trusted", "Cell's phase", "Vortices", "s"], rows)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--method", default="adaptive")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep the results here")
    options = parser.parse_args()
    main(options.data, options.method, options.save)
