"""The tiles of a long scan.

The first tile finds the probe and how the positions lie. The others start from those.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import linalg

from phaseless.checks.inputs import usable_frames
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
from phaseless.optics.orientation import snapped
from phaseless.pipeline.corrections import empty_frames_note
from phaseless.pipeline.request import Request
from phaseless.pipeline.solving import Solution, solved
from phaseless.records import Result

from .scan_mosaic import Mosaic
from .scan_tiles import Tiles
from .solving import Tiling

_WORST_SEAM, _WORST_MISMATCH = 0.3, 2.0  # radians, pixels; sound tiles left 0.15 and 0.5


class ScanTiling(Tiling):
    _mosaic: Mosaic

    def __init__(self, request: Request, tiles: Tiles) -> None:
        self.request, self.count, self._tiles = request, len(tiles.frames), tiles
        self._stated = stated = cast(Ptychography, request.optics)
        if request.refine and may_have_descan(stated):
            self._stated = with_descan(stated, _centres(request, tiles.frames))
        self._optics = self._stated

    def solve(self, number: int, method: Method) -> Result:
        frames, optics = self._tiles.frames[number], self._optics
        # No later tile may take its own bowl of phase for descan.
        optics = optics.changed(radiation=None) if number else optics
        part = self.request.part(frames, optics.select(frames).compact())
        result = solved(part, method, None, None).result
        if not number:
            optics = _as_found(optics, result)
            if self._stated.is_blind:  # the probe has taken up the first tile's mean pointing
                pointing = self._stated.value("pointing")
                optics = optics.with_value("pointing", pointing - pointing[frames].mean(axis=0))
            self._optics, self._mosaic = optics, Mosaic(optics)
        self._mosaic.add(frames, result)
        return result

    def place(self, number: int) -> str:
        row, column = self._mosaic.positions[self._tiles.frames[number]].mean(axis=0)
        return f"has its windows' corners around row {row:.0f}, column {column:.0f}"

    @property
    def field(self) -> np.ndarray:
        return self._mosaic.field

    def joined(self) -> list[float]:
        return self._mosaic.seams

    def finished(self, result: Result) -> Solution:
        mosaic, field, is_real = self._mosaic, self.field, self.request.bounds is not None
        optics = self._optics.with_places(mosaic.positions)
        doubts = result.doubts or _seam_doubts(mosaic)
        if not (is_real or doubts):
            used = np.unique(np.concatenate(self._tiles.frames))
            doubts = tuple(link_doubts(optics.select(used), field))
        if self._stated.is_blind and not is_real:
            optics, field = in_standard_form(optics, field)
        return Solution(
            replace(
                result,
                field=field,
                optics=optics,
                brightness=mosaic.brightness if np.ptp(mosaic.brightness) else None,
                notes=(*_notes(self._tiles), *result.notes),
                doubts=doubts,
                **position_findings(self._stated, optics)[0],
            )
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


def _notes(tiles: Tiles) -> Iterator[str]:
    if tiles.empty.any():
        yield empty_frames_note(tiles.empty, None)
    if tiles.opaque:
        yield f"The field is zero in {tiles.opaque} of the scan's tiles, where no light passes."
    yield (
        f"Cut the scan into {len(tiles.frames)} overlapping tiles. The probe, the noise, the prior "
        "and the following notes are those of the first."
    )


def _seam_doubts(mosaic: Mosaic) -> tuple[str, ...]:
    seam, mismatch = max(mosaic.seams, default=0), max(mosaic.mismatches, default=0)
    if seam > _WORST_SEAM or mismatch > _WORST_MISMATCH:
        return (
            f"Where tiles overlap they differ by up to {seam:.2f} rad and {mismatch:.1f} pixels. "
            "The probe or the object may have changed, or little light passes there.",
        )
    return ()
