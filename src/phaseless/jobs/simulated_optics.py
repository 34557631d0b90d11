"""From an instrument's files and options to the optics that a simulation measures with."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from phaseless.errors import InputError
from phaseless.instruments import CodedDiffraction, NearField, random_masks
from phaseless.io import ArrayFile, Geometry
from phaseless.io.axes import Stack
from phaseless.io.beside import with_distances
from phaseless.io.coordinates import read_directions, read_positions
from phaseless.io.instruments import Instrument, read_probe
from phaseless.io.masks import as_transmissions
from phaseless.io.setup import Setup
from phaseless.jobs.probes import check_probe_source
from phaseless.records.sizes import check_size

_DEFAULT_FRAMES, _DEFAULT_PLANES = 12, 5


def simulated_optics(
    setup: Setup,
    shape: tuple[int, int],
    *,
    frames: int | None,
    detector_shape: tuple[int, int] | None,
    report: Callable[[str], object],
) -> Any:
    """The optics for an object of `shape`. Masks are random unless `setup` names some."""
    geometry = with_distances(
        setup.geometry or Geometry(), setup.distances, setup.unit, None
    ).parallel()
    is_near = geometry.stated_distances() is not None or geometry.is_of_microscope
    is_scanned = setup.probe is not None or setup.positions is not None
    if geometry.bead or geometry.focal_length or geometry.detector_pixel:
        raise InputError("A bead's stack and a camera's own frames are simulated only in Python.")
    if detector_shape is not None and (is_near or is_scanned):
        raise InputError("`detector_shape=...` is for coded diffraction in the far field.")
    if frames is not None and (setup.masks or is_scanned):
        raise InputError(
            "`frames=...` counts random masks; leave it out with `masks=...` or `probe=...`."
        )
    instrument = Instrument(geometry, centered=setup.centered or (None if is_near else False))

    if setup.masks is not None:
        file = ArrayFile(setup.masks)
        stored = Stack.of(file.pick("masks"), file)
        masks = as_transmissions(stored, setup.masks_as, setup.levels_per_turn, report)
        instrument = replace(instrument, masks=masks)
    if setup.directions is not None:
        instrument = replace(instrument, directions=read_directions(ArrayFile(setup.directions)))
    if instrument.is_microscope:
        optics = _through_focus(instrument, shape, frames)
    elif instrument.is_fourier:
        optics = _through_a_lens(instrument, shape, frames, detector_shape)
    elif is_scanned:
        optics = _scanned(instrument, setup, shape)
    elif instrument.masks or (is_near and frames is None):
        optics = _as_stated(instrument, shape)
    else:
        optics = _randomly_masked(instrument, frames or _DEFAULT_FRAMES, shape, setup.seed)
    if detector_shape is not None and not (is_near or is_scanned):
        optics = replace(optics, detector_shape=detector_shape)
        check_size("The frames", optics.frames_shape, itemsize=8)
    optics.check()
    return optics


def _as_stated(instrument: Instrument, shape: tuple[int, int]) -> Any:
    count = len(instrument.geometry.distances or ())
    if instrument.masks:
        shapes = list(map(instrument.masks.shape, instrument.masks.axes))
        count = max(count, next((s for s in shapes if s[1:] == shape), shapes[0])[0])
    optics = instrument.optics((count, *shape))
    if optics.field_shape != shape:
        raise InputError(f"The masks are {optics.field_shape}, but the object is {shape}.")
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


def _through_focus(instrument: Instrument, shape: tuple[int, int], frames: int | None) -> Any:
    """Planes that are stated by their step lie on both sides of the focus."""
    geometry = instrument.geometry
    count = frames or len(geometry.sources or geometry.distances or ()) or _DEFAULT_PLANES
    optics: Any = instrument.optics((count, *shape))
    middle = optics.distances.mean() if geometry.z_step else 0
    return replace(optics, distances=optics.distances - middle)


def _through_a_lens(instrument: Instrument, shape: tuple[int, int], *of_masks: Any) -> Any:
    """The object has the result's pixels, so the frames are smaller."""
    if any(one is not None for one in of_masks):
        raise InputError("`frames=...` and `detector_shape=...` are not for Fourier ptychography.")
    directions = instrument.directions
    if directions is None:
        directions = instrument.geometry.led_directions()
    optics: Any = instrument.optics((0 if directions is None else len(directions), *shape))
    if any(side % optics.upsampling for side in shape):
        raise InputError(
            f"The object's pixels are {optics.upsampling} times smaller than the camera's, so its "
            f"sides must be multiples of that, and they are {shape[0]} and {shape[1]}."
        )
    return replace(optics, shape=tuple(side // optics.upsampling for side in shape))


def _scanned(instrument: Instrument, setup: Setup, shape: tuple[int, int]) -> Any:
    if setup.probe is None:
        raise InputError("Ptychography needs `probe=...` as well as `positions=...`.")
    check_probe_source(setup.probe)
    file = ArrayFile(setup.probe)
    if setup.positions is None and not file.names("positions"):
        raise InputError("Ptychography needs `positions=...` as well as `probe=...`.")
    moves = ArrayFile(setup.positions) if setup.positions else file.at(file.names("positions")[0])
    probe, (positions, has_lengths) = read_probe(file), read_positions(moves, setup.unit)
    instrument = replace(instrument, probe=probe, positions=positions, has_lengths=has_lengths)
    optics: Any = instrument.optics((len(positions), *probe.shape[-2:]))
    return replace(optics, shape=shape)
