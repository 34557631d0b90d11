"""Draw the README's measured cells, hologram and point-spread stack: `python measured.py DATA`.

DATA is the benchmarks' folder of data. `benchmarks/ptychography.py --figure` draws the star.
"""

import sys
from pathlib import Path
from subprocess import run
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

import phaseless as pl
from phaseless.plots import panels, save


def draw(name: str, frame: np.ndarray, title: str, fields: dict, pixel: float | None) -> None:
    """One frame, and each field's phase on the scale of the last."""
    figure = panels.blank_figure(1.2 + len(fields), 1.18)
    first, *others = figure.subplots(1, 1 + len(fields))
    panels.draw(first, frame, title, cmap="gray")
    panels.scale_bar(first, pixel)
    last = list(fields.values())[-1]
    for axes, (caption, field) in zip(others, fields.items(), strict=True):
        aligned = pl.metrics.align(field, last)
        phase = panels.draw_phase(axes, aligned, caption, panels.phase_range(last))
    panels.phase_bar(phase)
    save(figure, Path(__file__).with_name(name), overwrite=True)


def beads(data: Path) -> None:
    held = np.load(data / "holograms" / "beads.npz")
    lengths = {name: float(held[name]) for name in ("wavelength", "pixel_size")}
    frames, optics = held["intensities"][1:2], pl.NearField(held["distances"][1], **lengths)
    reference = held["reference"] * np.exp(-1j * np.angle(held["reference"].sum()))
    fields = {
        "Back-propagation": pl.reconstruct(frames, optics, "backpropagation").field,
        "phaseless": pl.reconstruct(frames, optics).field,
        "Off-axis measurement": reference,
    }
    draw("beads.png", frames[0], "The hologram", fields, optics.pixel_size)


def pupil(data: Path) -> None:
    """From every second plane."""
    frames = tifffile.imread(next((data / "psf-stack").glob("*.tif")))[::2]
    lens = {"wavelength": 520e-9, "pixel_size": 130e-9, "numerical_aperture": 0.85}
    optics = pl.BeadStack(600e-9 * np.arange(13), **lens)
    fields = {
        caption: pl.reconstruct(frames, optics, method).field
        for caption, method in (("Gerchberg–Saxton", "gs"), ("phaseless", "adaptive"))
    }
    draw("pupil.png", frames[2, 98:159, 101:162], "One of 13 planes", fields, 130e-9)


def hela(data: Path) -> None:
    """By the README's command."""
    with TemporaryDirectory() as folder:
        stack, picture = Path(folder, "hela.tif"), Path(__file__).with_name("hela.png")
        tifffile.imwrite(stack, np.load(data / "bright-field" / "hela.npz")["intensities"])
        lengths = ["--distances", "0um,2.5um", "--wavelength", "550nm", "--pixel-size", "1.395um"]
        run(["phaseless", "reconstruct", stack, *lengths, "-o", picture, "--force"], check=True)


if __name__ == "__main__":
    for picture in (pupil, beads, hela):
        picture(Path(sys.argv[1]) / "measured")
