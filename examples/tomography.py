"""
X-ray tomography under a drifting beam
======================================

180 projections go from an NXtomo file to a slice. The beam drifts, which Paganin's filter turns
into large errors of the phase. So each projection gets its own flat, which is fitted from the
principal components of the file's flats. The same filter with the mean flat is shown too.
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
    reconstruct_files(scan, stack, "paganin", material=RATIO)
    with h5py.File(stack) as file:
        fitted = -iradon(file["phase"][:, 32].T, file["angles"][()])

# The usual way: divide by the mean flat, filter, and take the logarithm.
light = frames - frames[:4].mean(axis=0)
evened = light[14:-10] / np.mean([*light[4:14], *light[-10:]], axis=0)
filtered = [pl.reconstruct(one, optics, "paganin", material=RATIO).amplitude[32] for one in evened]
slices = {"Mean flat": -iradon(RATIO * np.log(filtered).T, ANGLES), "Fitted flats": fitted}

# The slice from the true phase has the same blur as the others, which is no error of the phase.
truth = -iradon(np.transpose([projected_phase(angle)[32] for angle in ANGLES]), ANGLES)
figure = Figure((9, 3.3), layout="constrained")
first, *others = figure.subplots(1, 3, subplot_kw={"xticks": [], "yticks": []})
first.imshow(truth, "gray", vmin=-0.03, vmax=0.18)
first.set_title("From the true phase")
is_inside = np.hypot(*np.indices(truth.shape) - 48) < 46
for axes, (label, image) in zip(others, slices.items(), strict=True):
    error = np.sqrt(np.mean((image - truth)[is_inside] ** 2))
    print(f"{label}: RMSE {error:.4f} rad a pixel")
    axes.imshow(image, "gray", vmin=-0.03, vmax=0.18)
    axes.set_title(f"{label}: RMSE {error:.4f}")
figure.savefig("tomography.png")
