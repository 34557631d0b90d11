"""A long scan, a tile at a time, so that its memory is that of one tile.

The first tile finds the probe and how the positions lie. The others start from those.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy import linalg

from phaseless.backend import like, workplace
from phaseless.checks.inputs import usable_frames
from phaseless.checks.verdict import TOO_LITTLE_LIGHT
from phaseless.instruments import Ptychography
from phaseless.instruments.ptychography.doubts import link_doubts
from phaseless.instruments.ptychography.gauge import in_standard_form
from phaseless.instruments.ptychography.orientation import turned
from phaseless.instruments.ptychography.pointing import (
    may_have_descan,
    pattern_centres,
    with_descan,
)
from phaseless.instruments.ptychography.report import position_findings
from phaseless.methods import Method
from phaseless.model.problem import Iterate
from phaseless.optics.orientation import snapped
from phaseless.progress import Bar
from phaseless.records import Result

from .corrections import empty_frames_note
from .mosaic import Mosaic
from .request import Request
from .solving import Callback, solved
from .tiles import Tiling

_WORST_SEAM, _WORST_MISMATCH = 0.3, 2.0  # radians, pixels; sound tiles left 0.15 and 0.5


def solved_in_tiles(
    request: Request, tiling: Tiling, method: Method, callback: Callback, bar: Bar
) -> Result:
    stated, tiles = cast(Ptychography, request.optics), tiling.tiles
    home, is_real = workplace(None, request.intensities), request.bounds is not None

    def tile(frames: np.ndarray, optics: Ptychography) -> Result:
        part = request.part(frames, optics.select(frames).compact())
        return solved(part, method, None, None).result

    if request.refine and may_have_descan(stated):
        stated = with_descan(stated, _centres(request, tiles))
    results = [tile(tiles[0], stated)]
    optics = _as_found(stated, results[0])
    if stated.is_blind:  # the probe has taken up the first tile's mean pointing
        pointing = stated.value("pointing")
        optics = optics.with_value("pointing", pointing - pointing[tiles[0]].mean(axis=0))
    mosaic = Mosaic(optics)
    for number, frames in enumerate(bar.tracked(tiles, "tiles", len(tiles)), start=1):
        if number > 1:
            # No tile may take its own bowl of phase for descan.
            results.append(tile(frames, optics.changed(radiation=None)))
        mosaic.add(frames, results[-1])
        field = mosaic.field.real if is_real else mosaic.field
        if callback is not None and callback(Iterate(like(field, home), iteration=number)):
            break

    optics = optics.with_places(mosaic.positions)
    doubts = _doubts(results, tiles, mosaic)
    if not (is_real or doubts):
        doubts = tuple(link_doubts(optics.select(np.unique(np.concatenate(tiles))), field))
    if stated.is_blind and not is_real:
        optics, field = in_standard_form(optics, field)
    return replace(
        results[0],
        field=like(field, home),
        optics=optics,
        patch_image=None,
        brightness=mosaic.brightness if np.ptp(mosaic.brightness) else None,
        notes=(*_notes(tiling), *results[0].notes),
        doubts=doubts,
        trusted=not doubts,
        **position_findings(stated, optics)[0],
        **_figures(results, mosaic),
    )


def _centres(request: Request, tiles: list[np.ndarray]) -> np.ndarray:
    optics = cast(Ptychography, request.optics)
    centres = np.full(optics.positions.shape, np.nan)
    for frames in tiles:
        part = request.part(frames, optics.select(frames))
        usable = usable_frames(part.intensities, part.optics, part.valid, part.dark)
        centres[frames] = pattern_centres(*usable)
    return centres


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


def _notes(tiling: Tiling) -> Iterator[str]:
    if tiling.empty.any():
        yield empty_frames_note(tiling.empty, None)
    if tiling.opaque:
        yield f"The field is zero in {tiling.opaque} of the scan's tiles, where no light passes."
    yield (
        f"Cut the scan into {len(tiling.tiles)} overlapping tiles. The probe, the noise, the prior "
        "and the following notes are those of the first."
    )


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
    seam, mismatch = max(mosaic.seams, default=0), max(mosaic.mismatches, default=0)
    if seam > _WORST_SEAM or mismatch > _WORST_MISMATCH:
        return (
            f"Where tiles overlap they differ by up to {seam:.2f} rad and {mismatch:.1f} pixels. "
            "The probe or the object may have changed, or little light passes there.",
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
        squares = np.square(np.array(errors, float))
        # A tile's slow error passes to all that lie beyond it.
        detail = squares[:, 1].mean()
        phase = detail + np.max(squares[:, 0] - squares[:, 1])
        # Each seam passes on about half its difference, over as many steps as the scan is wide.
        drift = np.mean(np.square(mosaic.seams or [0])) * len(results) ** 0.5 / 4
        figures |= {
            "phase_error": float(phase + drift) ** 0.5,
            "detail_error": float(detail) ** 0.5,
        }
    return figures
