"""NeXus's NXtomo: projections, darks and flats in one array, told apart by `image_key`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.items import ANGLE, Items, Layout, check_is_series, part_of
from phaseless.io.stored import Stored
from phaseless.io.units import RADIANS, in_metres, photon_wavelength

_PROJECTION, _FLAT, _DARK = 0, 1, 2
# Below the entry, likeliest first. ESRF's files have the lengths at the sample too.
_ENERGIES = (
    *("instrument/beam/incident_energy", "beam/incident_energy", "sample/beam/incident_energy"),
    "instrument/monochromator/energy",
)
_LENGTHS = {
    "distances": ("sample/propagation_distance", "{detector}/distance"),
    "pixel_size": ("sample/x_pixel_size", "{detector}/x_pixel_size"),
}


def nxtomo_frames(file: ArrayFile) -> str | None:
    """The detector's data that have an `image_key`, if those are meant."""
    keyed = [
        frames
        for name in file.arrays
        if name.endswith("/image_key")
        and (frames := name.removesuffix("image_key") + "data") in file.arrays
    ]
    if file.name is not None:
        meant = file.arrays[file.choose()].identity
        keyed = [name for name in keyed if file.arrays[name].identity == meant]
    # The entry's NXdata group links to the detector's arrays.
    distinct = {file.arrays[n].identity: n for n in sorted(keyed, key=lambda n: n.count("/"))}
    if len(distinct) > 1:
        names = " or ".join(f"{file.path}:{name}" for name in distinct.values())
        raise InputError(f"{file.path} holds several tomograms; name one as {names}.")
    return next(iter(distinct.values()), None)


def nxtomo_items(file: ArrayFile, frames: str) -> Items:
    """The projections, with the entry's lengths beside each."""
    entry, detector = frames.partition("/")[0], frames.rpartition("/")[0]
    if file.arrays[frames].is_missing:
        file.load(frames)
    check_is_series(shape := file.arrays[frames].shape, file.path)
    # It differs in marking, as −1, the projections that are only for alignment.
    keys = _first(file, [f"{detector}/image_key_control", f"{detector}/image_key"])
    assert keys is not None
    kinds = _for_each_frame(file, keys, shape[0])
    if not (projections := np.flatnonzero(kinds == _PROJECTION)).size:
        raise InputError(f"By {keys}, {file.path} holds no projections.")
    angles = None
    if name := _first(file, [f"{entry}/sample/rotation_angle", f"{entry}/data/rotation_angle"]):
        if (scale := RADIANS.get((file.unit(name) or "degree").strip().lower())) is None:
            raise InputError(f"{file.path}:{name} is in {file.unit(name)!r}, which is no angle.")
        angles = _for_each_frame(file, name, shape[0])[projections] * (scale / RADIANS["degree"])
    own = {name: one for name, one in file.arrays.items() if name.startswith(f"{entry}/")}
    lengths = _lengths(file, entry, detector)
    own = {name: one for name, one in own.items() if name.rpartition("/")[2] not in lengths}
    whole = ArrayFile.of(file.path, own | lengths, frames)

    def frame(number: Any) -> ArrayFile:
        return part_of(whole, 0, int(number))

    return Items(
        Layout.of({ANGLE: len(projections)}, angles=angles),
        lambda number: frame(projections[number]),
        darks=list(map(frame, np.flatnonzero(kinds == _DARK))),
        flats=list(map(frame, np.flatnonzero(kinds == _FLAT))),
    )


def _lengths(file: ArrayFile, entry: str, detector: str) -> dict[str, Stored]:
    """In metres, under the names that `read_scan` looks for."""
    found = {}
    if name := _stated(file, (f"{entry}/{place}" for place in _ENERGIES)):
        unit, where = file.unit(name) or "keV", f"{file.path}:{name}"
        found["wavelength"] = photon_wavelength(_number(file, name), unit, where)
    below = detector.removeprefix(f"{entry}/")
    for role, places in _LENGTHS.items():
        if name := _stated(file, (f"{entry}/{one.format(detector=below)}" for one in places)):
            found[role] = in_metres(_number(file, name), file.unit(name), f"{file.path}:{name}")
    return {role: Stored.of(np.array(value), unit="m") for role, value in found.items()}


def _first(file: ArrayFile, names: Iterable[str]) -> str | None:
    return next((name for name in names if name in file.arrays), None)


def _stated(file: ArrayFile, names: Iterable[str]) -> str | None:
    """A field that was never filled in holds zero or NaN."""
    return _first(file, (n for n in names if n in file.arrays and _number(file, n) > 0))


def _number(file: ArrayFile, name: str) -> float:
    return float(np.median(file.load(name)))


def _for_each_frame(file: ArrayFile, name: str, count: int) -> NDArray[Any]:
    if (values := file.load(name).ravel()).size != count:
        raise InputError(f"{file.path}:{name} has {values.size} values for {count} frames.")
    return values
