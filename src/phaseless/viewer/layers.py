"""Frames and fields as napari's image layers, in true lengths.

A layer's `metadata["phaseless"]` says where it came from: an `Origin` for frames, and a `Shown` for
each part of a field.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import phaseless as pl
from phaseless.cli.frontend import Series

KEY = "phaseless"
LayerData = tuple[NDArray[Any], dict[str, Any], str]


@dataclass(frozen=True, eq=False)
class Origin:
    """The array that was given to napari, and its file and scan as far as it has them."""

    frames: NDArray[Any]
    file: str | None
    scan: pl.Scan | None


@dataclass(frozen=True, eq=False)
class Shown:
    """What the layers of one field share."""

    verdict: str
    is_trusted: bool | None = None
    """None if the field has not been judged."""
    result: pl.Result | None = None
    series: Series | None = None

    def at(self, place: NDArray[Any], shape: tuple[int, ...]) -> "Shown":
        """For a series, with the verdict of the item at this `place` in a layer of this `shape`."""
        if self.series is None:
            return self
        index = np.round(place[:-2]).astype(int)
        number = int(np.ravel_multi_index(tuple(index), shape[:-2], mode="clip"))
        item = self.series.verdicts[number]
        verdict = f"{self.series.names[number]}: {verdict_text(item.trusted, item.phase_error)}"
        return Shown("\n".join([self.verdict, verdict, *item.doubts]), item.trusted)

    @classmethod
    def of(cls, result: pl.Result) -> "Shown":
        lines = [verdict_text(result.trusted, result.phase_error), *result.doubts]
        if result.is_mostly_slow:
            lines.append(f"Mostly in slow changes; {result.detail_error:.3f} rad in the detail.")
        if result.resolution is not None:
            lines.append(f"Finest period measured: {result.resolution_text}.")
        return cls("\n".join(lines), result.trusted, result)


def verdict_text(trusted: bool, phase_error: float | None) -> str:
    verdict = "Trusted." if trusted else "NOT TRUSTED."
    if phase_error is None:
        return verdict
    caveat = "" if trusted else ", but only if the model is right"
    return f"{verdict} Expected phase error: {phase_error:.3f} rad{caveat}."


def lengths(pixel: float | None, ndim: int = 2) -> dict[str, Any]:
    """A layer's `scale` and `units`, if its `pixel` in metres is known."""
    if pixel is None:
        return {}
    counted = ndim - 2
    return {
        "scale": (1,) * counted + (pixel * 1e6,) * 2,
        "units": ("pixel",) * counted + ("um",) * 2,
    }


def scan_layer(scan: pl.Scan, name: str, file: str | None = None) -> LayerData:
    """A diffraction pattern has no length at the object, and is drawn on the object's pixels."""
    frames = scan.intensities[0] if len(scan.intensities) == 1 else scan.intensities
    data, options, kind = frames_layer(
        Origin(frames, file, scan), name, getattr(scan.optics, "pixel_size", None)
    )
    if scan.valid is not None:  # a detector may mark its bad pixels by huge values
        first = (0,) * (frames.ndim - 2)
        valid = np.broadcast_to(scan.valid, scan.intensities.shape).reshape(frames.shape)
        options["contrast_limits"] = _limits(frames[first][valid[first]])
    return data, options, kind


def frames_layer(
    origin: Origin, name: str, pixel: float | None, *, is_colour: bool = False
) -> LayerData:
    origin.frames.flags.writeable = False  # a change in place would not reach its file
    options = {"name": name, "rgb": is_colour, "metadata": {KEY: origin}}
    return origin.frames, options | lengths(pixel, origin.frames.ndim - is_colour), "image"


def _style(part: str, image: NDArray[Any]) -> dict[str, Any]:
    """A phase that nearly fills a turn gets a cyclic scale."""
    lowest, highest = _limits(image)
    if part == "phase" and highest - lowest > 1.9 * np.pi:
        return {"colormap": "twilight_shifted", "contrast_limits": (-np.pi, np.pi)}
    colours = "gray" if part in ("amplitude", "image", "object") else "cividis"
    return {"colormap": colours, "contrast_limits": (lowest, highest)}


def restyle(layer: Any) -> None:
    """Fit a field's layer to its new image. A colour map that the user chose stays."""
    style = _style(layer.metadata["part"], layer.data)
    if layer.colormap.name in ("cividis", "twilight_shifted"):
        layer.colormap = style["colormap"]
    layer.contrast_limits = style["contrast_limits"]


def field_layers(
    images: dict[str, NDArray[Any]], name: str, shown: Shown, pixel: float | None
) -> list[LayerData]:
    return [
        (
            image,
            {"name": f"{name} {part}", "rgb": False, "metadata": {KEY: shown, "part": part}}
            | _style(part, image)
            | lengths(pixel, image.ndim),
            "image",
        )
        for part, image in images.items()
    ]


def series_layers(series: Series, name: str) -> list[LayerData]:
    """One trusted item sets the contrast, so that the others need not be read."""
    trusted = [verdict.trusted for verdict in series.verdicts]
    shown = Shown(f"{sum(trusted)} of {len(trusted)} items are trusted.", series=series)
    found = []
    for part, stack in series.images.items():
        sample = np.asarray(stack[np.unravel_index(np.argmax(trusted), stack.shape[:-2])])
        ((_, options, kind),) = field_layers({part: sample}, name, shown, None)
        if part == "phase":
            options |= _style("unwrapped", sample)
        found.append((stack, options | lengths(series.pixel_size, stack.ndim), kind))
    return found


def _limits(image: NDArray[Any]) -> tuple[float, float]:
    values = image[np.isfinite(image)]
    lowest, highest = np.percentile(values, (0.05, 99.95)) if values.size else (0, 0)
    return float(lowest), float(highest if highest > lowest else lowest + 1)
