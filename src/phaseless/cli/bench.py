"""The optics that `simulate` measures with. It imports NumPy, so it is imported late."""

from dataclasses import replace
from typing import Any

from phaseless.cli.messages import say
from phaseless.cli.optics_options import OpticsOptions
from phaseless.errors import InputError
from phaseless.io import ArrayFile
from phaseless.io.axes import Stack
from phaseless.io.instruments import Instrument, read_positions, read_probe
from phaseless.io.masks import as_transmissions
from phaseless.optics import CodedDiffraction, NearField, Ptychography, random_masks
from phaseless.records.sizes import check_size

_DEFAULT_FRAMES = 12


def bench(
    options: OpticsOptions,
    shape: tuple[int, int],
    *,
    frames: int | None,
    detector: tuple[int, int] | None,
    centered: bool,
    seed: int,
) -> Any:
    """The optics for an object of `shape`. Masks are random unless the options name some."""
    geometry = options.geometry.parallel()
    is_near = geometry.distances is not None
    is_scanned = options.probe is not None or options.positions is not None
    if detector is not None and (is_near or is_scanned):
        raise InputError("--detector-shape is for coded diffraction in the far field.")
    if frames is not None and (options.masks or is_scanned):
        raise InputError("--frames counts random masks; leave it out with --masks or --probe.")
    instrument = Instrument(geometry, centered=centered or (None if is_near else False))

    if options.masks is not None:
        file, values = ArrayFile(options.masks), options.masks_as
        masks = as_transmissions(
            Stack.of(file.pick("masks"), file),
            values.value if values else None,
            options.levels_per_turn,
            say,
        )
        instrument = replace(instrument, masks=masks)
    if is_scanned:
        return _scanned(instrument, options, shape)

    count = len(geometry.distances or ())
    if instrument.masks:
        shapes = list(map(instrument.masks.shape, instrument.masks.axes))
        count = max(count, next((s for s in shapes if s[1:] == shape), shapes[0])[0])
    if instrument.masks or (is_near and frames is None):
        optics = instrument.optics((count, *shape))
        if optics.field_shape != shape:
            raise InputError(f"The masks are {optics.field_shape}, but the object is {shape}.")
    else:
        optics = _randomly_masked(instrument, frames or _DEFAULT_FRAMES, shape, seed)
    if detector is not None and isinstance(optics, CodedDiffraction):
        optics = replace(optics, detector_shape=detector)
        check_size("The frames", optics.frames_shape, itemsize=8)
    return optics


def _randomly_masked(
    instrument: Instrument, count: int, shape: tuple[int, int], seed: int
) -> CodedDiffraction | NearField:
    check_size("The masks", (count, *shape), itemsize=8)
    masks, geometry = random_masks(count, shape, seed=seed), instrument.geometry
    if geometry.distances is None and geometry.wavelength is None:
        return CodedDiffraction(masks, instrument.centered, pixel_size=geometry.pixel_size)
    distances, wavelength, pixel_size = geometry.near_field()
    return NearField(distances, wavelength=wavelength, pixel_size=pixel_size, masks=masks)


def _scanned(instrument: Instrument, options: OpticsOptions, shape: tuple[int, int]) -> Any:
    if options.probe is None:
        raise InputError("Ptychography needs --probe as well as --positions.")
    file = ArrayFile(options.probe)
    if options.positions is None and not file.names("positions"):
        raise InputError("Ptychography needs --positions as well as --probe.")
    moves = (
        ArrayFile(options.positions) if options.positions else file.at(file.names("positions")[0])
    )
    probe, positions = read_probe(file), read_positions(moves)
    instrument = replace(instrument, probe=probe, positions=positions)
    optics = instrument.optics((len(positions), *probe.shape))
    assert isinstance(optics, Ptychography)
    return replace(optics, shape=shape)
