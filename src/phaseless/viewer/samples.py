"""The scans of `phaseless demo`, as napari's sample data."""

from functools import partial

from phaseless.cli.frontend import demo_scan
from phaseless.viewer.layers import LayerData, scan_layer


def _sample(name: str) -> list[LayerData]:
    return [scan_layer(demo_scan(name), name)]


coded_diffraction = partial(_sample, "coded-diffraction")
hologram = partial(_sample, "hologram")
microscope = partial(_sample, "microscope")
ptychography = partial(_sample, "ptychography")
fourier_ptychography = partial(_sample, "fourier-ptychography")
