"""From a file to layers."""

from collections.abc import Callable

import phaseless as pl
from phaseless.cli import frontend
from phaseless.viewer import layers
from phaseless.viewer.layers import LayerData, Origin, Shown


def reader_for(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's question. HDF5 files that are no scan or result are left to other plug-ins."""
    return read_layers if not isinstance(path, list) and frontend.is_known(path) else None


def read_layers(source: str) -> list[LayerData]:
    """A result in any format that is written, or any frames that are read."""
    name = pl.io.Source.parse(source).path.stem
    match found := frontend.read(source):
        case pl.Scan():
            return [layers.scan_layer(found, name, source)]
        case frontend.Frames():
            origin = Origin(found.array, source, None)
            return [layers.frames_layer(origin, name, found.pixel_size, is_colour=found.is_colour)]
        case frontend.Series():
            return layers.series_layers(found, name)
        case pl.Result():
            images, shown = frontend.images_of(found), Shown.of(found)
        case frontend.Output():
            images, verdict = found.images, found.verdict
            text = layers.verdict_text(verdict.trusted, verdict.phase_error)
            shown = Shown(text, verdict.trusted)
    return layers.field_layers(images, name, shown, found.pixel_size)
