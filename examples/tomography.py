"""
X-ray tomography under a drifting beam
======================================

180 projections go from an NXtomo file to a slice. The beam drifts, which Paganin's filter turns
into large errors of the phase. So each projection gets its own flat, which is fitted from the
principal components of the file's flats. The mean flat is shown beside that.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
from matplotlib.figure import Figure
from skimage.transform import iradon

import phaseless as pl
from phaseless.series.files import reconstruct_files

RATIO, ANGLES = 300, np.arange(180.0)  # the sample's δ/β, and degrees
# Each ball's place, radius and phase a pixel. Those of a positive phase are pores.
BALLS = [
    (0, 0, 34, -0.1),
    (-14, 8, 9, 0.1),
    (12, 14, 5, 0.1),
    (8, -15, 8, -0.06),
    (-9, -12, 3, 0.1),
]
rows, columns = np.indices((64, 96)) - np.array([32, 48])[:, None, None]
rng = np.random.default_rng(0)


def projected_phase(angle: float) -> np.ndarray:
    cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return sum(
        2 * phase * np.maximum(r**2 - rows**2 - (columns - x * cosine + y * sine) ** 2, 0) ** 0.5
        for y, x, r, phase in BALLS
    )


def beam(time: float) -> np.ndarray:
    """It sinks, sways and fades, and has a monochromator's stripes."""
    down, across = 1.5 * time + 0.4 * rng.normal(), 2 * np.sin(9 * time) + rng.normal()
    profile = np.exp(-(((rows - down) / 60) ** 2) - ((columns - across) / 110) ** 2)
    return 3e4 * (1 - 0.05 * time) * profile * (1 + 0.04 * np.sin((rows - down) / 2 + columns / 30))


optics = pl.NearField([0.03], wavelength=6.1992e-11, pixel_size=2e-6)
fields = (np.exp(projected_phase(angle) * (1 / RATIO + 1j)) for angle in ANGLES)
projections = [beam(n / 180) * pl.simulate(field, optics)[0] for n, field in enumerate(fields)]
flats = [beam(time) for time in [0] * 10 + [1] * 10]
frames = 100 + rng.poisson([0 * flats[0]] * 4 + flats[:10] + projections + flats[10:])

slices = {}
with TemporaryDirectory() as folder:
    scan, stack = Path(folder, "scan.nx"), Path(folder, "phase.h5")
    with h5py.File(scan, "w") as file:
        file["entry/definition"] = "NXtomo"
        file["entry/instrument/detector/data"] = frames.astype(np.uint16)
        file["entry/instrument/detector/image_key"] = np.repeat([2, 1, 0, 1], [4, 10, 180, 10])
        for name, value, unit in [
            ("sample/rotation_angle", np.pad(ANGLES, (14, 10)), "degree"),
            ("instrument/beam/incident_energy", 20, "keV"),
            ("instrument/detector/distance", 30, "mm"),
            ("instrument/detector/x_pixel_size", 2, "um"),
        ]:
            file.create_dataset(f"entry/{name}", data=value).attrs["units"] = unit

    # phaseless reconstruct --series scan.nx --method paganin --material 300 -o phase.h5
    for label, flat in {"Mean flat": "mean", "Fitted flats": None}.items():
        reconstruct_files(scan, stack, "paganin", material=RATIO, flat=flat, force=True)
        with h5py.File(stack) as file:
            slices[label] = -iradon(file["phase"][:, 32].T, file["angles"][()])

down, across = np.indices((96, 96)) - 48
truth = -sum(
    phase * np.clip(r + 0.5 - np.hypot(down - y, across - x), 0, 1) for y, x, r, phase in BALLS
)
figure = Figure((9, 3.3), layout="constrained")
for axes, (label, image) in zip(
    figure.subplots(1, 3), {"Truth": truth, **slices}.items(), strict=True
):
    error = np.sqrt(np.mean((image - truth)[np.hypot(down, across) < 46] ** 2))
    title = f"{label}: RMSE {error:.4f} rad a pixel" if error else label
    axes.imshow(image, "gray", vmin=-0.03, vmax=0.18)
    axes.set(title=title, xticks=[], yticks=[])
    if error:
        print(title)
figure.savefig("tomography.png")
