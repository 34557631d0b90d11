"""The panels that show what was found of a scan."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from skimage.util import montage

from phaseless.backend import power
from phaseless.plots.panels import colour_bar, draw

_MOST_SHOWN = 4


def zoom_to(axes: Axes, region: np.ndarray) -> None:
    """Show only the box around the pixels of `region`."""
    rows, columns = (np.flatnonzero(region.any(axis=axis)) for axis in (1, 0))
    axes.set(xlim=(columns[0] - 0.5, columns[-1] + 0.5), ylim=(rows[-1] + 0.5, rows[0] - 0.5))


def draw_probe(axes: Axes, modes: np.ndarray, name: str) -> None:
    """The strongest modes side by side, each at its own brightness, with its phase as hue."""
    shown, shares = modes[:_MOST_SHOWN], power(modes).sum(axis=(1, 2))
    strip = np.hstack(shown / abs(shown).max(axis=(1, 2), keepdims=True))
    hue = np.angle(strip) / (2 * np.pi) % 1
    axes.imshow(hsv_to_rgb(np.dstack([hue, np.full_like(hue, 0.7), abs(strip).clip(max=1)])))
    percents = ", ".join(f"{share:.0%}" for share in shares / shares.sum())
    axes.set_title(
        f"{name}, hue for phase" + f"\nModes: {percents}" * (len(modes) > 1), fontsize=11
    )
    axes.set_axis_off()


def draw_slices(axes: Axes, slices: np.ndarray, region: np.ndarray) -> None:
    """Their phases in that `region`, on one scale, in rows from the upstream face on."""
    rows, columns = np.ix_(region.any(axis=1), region.any(axis=0))
    phases = np.where(region, np.angle(slices), np.nan)[:, rows, columns]
    sheet = montage(phases, fill=np.nan, padding_width=2)
    colour_bar(draw(axes, sheet, f"Phases of {len(slices)} slices, rad"))


def draw_shifts(axes: Axes, places: np.ndarray, shifts: np.ndarray) -> None:
    """An arrow for each position, the longest drawn at a tenth of the scan."""
    longest = float(np.hypot(*shifts.T).max())
    scale = 10 * longest / np.ptp(places, axis=0).max() or 1
    axes.quiver(*places.T[::-1], *shifts.T[::-1], angles="xy", scale_units="xy", scale=scale)
    axes.set_title(f"Positions moved\nby up to {longest:.2g} pixels", fontsize=11)
    axes.set(aspect="equal", xticks=[], yticks=[])
    axes.margins(0.12)
    axes.invert_yaxis()
