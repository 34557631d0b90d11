"""A long scan, a tile at a time, so that its memory is that of one tile.

The first tile finds the probe and how the positions lie. The others start from those.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy import linalg

from phaseless.backend import like, to_numpy, workplace
from phaseless.checks.inputs import checked_frames
from phaseless.checks.verdict import TOO_LITTLE_LIGHT
from phaseless.errors import InputError
from phaseless.methods import Method
from phaseless.optics import Ptychography
from phaseless.optics.gauge import in_standard_form
from phaseless.optics.orientation import snapped, turned
from phaseless.problem import Iterate
from phaseless.progress import Bar
from phaseless.records import Result

from .corrections import EMPTY_FRAME
from .mosaic import Mosaic
from .request import Request
from .scan_findings import position_findings
from .solving import Callback, solved

_WORST_SEAM, _WORST_STRAY = 0.3, 2.0  # radians and pixels; sound tiles left a tenth of these


def solved_in_tiles(
    request: Request, tiles: list[np.ndarray], method: Method, callback: Callback, bar: Bar
) -> Result:
    stated = optics = cast(Ptychography, request.optics)
    tiles = _with_light(request, tiles)
    home, results = workplace(None, request.intensities), list[Result]()

    def field() -> np.ndarray:
        return mosaic.field.real if request.bounds is not None else mosaic.field

    for number, frames in enumerate(bar.tracked(tiles, "tiles", len(tiles)), start=1):
        results.append(
            solved(request.part(frames, optics.select(frames).compact()), method, None, None)
        )
        if number == 1:
            optics = _as_found(stated, results[0])
            mosaic = Mosaic(optics)
        mosaic.add(frames, results[-1])
        if callback is not None and callback(Iterate(like(field(), home), iteration=number)):
            break

    optics, whole = optics.with_places(mosaic.positions), field()
    if stated.is_blind and request.bounds is None:
        optics, whole = in_standard_form(optics, whole)
    doubts = _doubts(results, tiles, mosaic)
    return replace(
        results[0],
        field=like(whole, home),
        optics=optics,
        patch_image=None,
        brightness=mosaic.brightness if np.ptp(mosaic.brightness) else None,
        notes=_notes(results),
        doubts=doubts,
        trusted=not doubts,
        **position_findings(stated, optics)[0],
        **_figures(results, mosaic),
    )


def _with_light(request: Request, tiles: list[np.ndarray]) -> list[np.ndarray]:
    """Those that are not wholly dark or masked. All are checked before any is solved."""
    kept, optics = [], cast(Ptychography, request.optics)
    for frames in tiles:
        part = request.part(frames, optics.select(frames))
        is_dark = to_numpy(part.intensities) <= (0 if part.dark is None else to_numpy(part.dark))
        if not (is_dark | (part.valid is not None and to_numpy(part.valid) == 0)).all():
            checked_frames(part.intensities, part.optics, part.valid, part.dark)
            kept.append(frames)
    if not kept:
        raise InputError("The valid pixels are all zero or negative: there is no light.")
    return kept


def _as_found(stated: Ptychography, first: Result) -> Ptychography:
    """The whole scan with the `first` tile's probe, and with its turn and scale."""
    found = {name: getattr(first.optics, name) for name in ("probe", "centered", "stray_light")}
    optics = replace(stated, **found)
    if (transform := first.scan_transform) is None:
        return optics
    turn = snapped(linalg.polar(transform)[0])
    optics = turned(optics, turn)
    centre = optics.positions.mean(axis=0)
    places = centre + (optics.positions - centre) @ (transform @ turn.T).T
    if abs(places - optics.positions).max() < min(optics.frames_shape[1:]) / 8:
        return optics.with_places(places)
    return replace(optics, positions=places - places.min(axis=0), shape=None)


def _notes(results: list[Result]) -> tuple[str, ...]:
    empty = (note for one in results for note in one.notes if note.startswith(EMPTY_FRAME))
    tiled = (
        f"Solved the scan in {len(results)} overlapping tiles. The probe, the noise, the prior and "
        "the other notes are those of the first."
    )
    return tuple(dict.fromkeys([tiled, *results[0].notes, *empty]))


def _doubts(results: list[Result], tiles: list[np.ndarray], mosaic: Mosaic) -> tuple[str, ...]:
    """A tile may well be empty, unless it is the first, which shows most."""
    failed = [
        (frames, own)
        for frames, one in zip(tiles, results, strict=False)
        if (own := [d for d in one.doubts if d != TOO_LITTLE_LIGHT or one is results[0]])
    ]
    if failed:
        frames, own = failed[0]
        row, column = mosaic.positions[frames].mean(axis=0)
        where = (
            f"{len(failed)} of the tiles are not trusted. The first has its windows' corners "
            f"around row {row:.0f}, column {column:.0f}."
        )
        return (*own, where)
    if len(results) < len(tiles):
        return (f"The run was stopped after {len(results)} of {len(tiles)} tiles.",)
    seam, stray = max(mosaic.seams, default=0), max(mosaic.strays, default=0)
    if seam > _WORST_SEAM or stray > _WORST_STRAY:
        return (
            f"Where tiles overlap they differ by up to {seam:.2f} rad and {stray:.1f} pixels. The "
            "probe or the object may have changed during the scan.",
        )
    return ()


def _figures(results: list[Result], mosaic: Mosaic) -> dict[str, Any]:
    """A tile's last figures are one step of the history."""
    names = (name for name in results[0].history if all(name in one.history for one in results))
    figures: dict[str, Any] = {
        "history": {name: np.array([one.history[name][-1] for one in results]) for name in names},
        "outliers": sum(one.outliers for one in results),
        "misfit": max(one.misfit for one in results),
    }
    if results[0].phase_error is not None:
        errors = [(one.phase_error, one.detail_error) for one in results]
        phase, detail = np.mean(np.square(np.array(errors, float)), axis=0)
        # Each seam passes on about half its difference, over as many steps as the scan is wide.
        drift = np.mean(np.square(mosaic.seams or [0])) * len(results) ** 0.5 / 4
        figures |= {
            "phase_error": float(phase + drift) ** 0.5,
            "detail_error": float(detail) ** 0.5,
        }
    return figures
