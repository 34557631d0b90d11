"""The figure of a series."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from phaseless.plots.panels import blank_figure, colour_bar, draw, scale_bar

_MOST_ITEMS = 5


def series_figure(
    images: Any, title: str, names: Sequence[str], trusted: Sequence[bool], pixel_size: float | None
) -> Figure:
    """Draw a few evenly spaced items on one scale. The first axes of `images` count the items."""
    numbers = np.linspace(0, len(names) - 1, min(len(names), _MOST_ITEMS)).round().astype(int)
    shown = {n: np.asarray(images[np.unravel_index(n, images.shape[:-2])]) for n in numbers}
    # An item that went wrong must not wash out the others.
    sound = [image for n, image in shown.items() if trusted[n]] or list(shown.values())
    lowest, highest = np.nanpercentile(sound, (0.05, 99.95))
    figure = blank_figure(len(shown) + 0.3, 1.3)
    axes = figure.subplots(1, len(shown), squeeze=False)[0]
    for panel, (n, image) in zip(axes, shown.items(), strict=True):
        caption = names[n] + ("" if trusted[n] else "\nNOT TRUSTED")
        picture = draw(panel, image, caption, cmap="cividis", vmin=lowest, vmax=highest)
    colour_bar(picture)
    scale_bar(axes[0], pixel_size)
    verdict = f"{sum(trusted)} of {len(names)} items trusted"
    figure.suptitle(f"{title}: {verdict}", color="black" if all(trusted) else "firebrick")
    return figure
