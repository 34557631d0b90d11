"""What the survey found of a stack's planes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phaseless.model import Model
from phaseless.records.findings import listed
from phaseless.stacks.planes import drift_notes
from phaseless.survey.instrument import Report

from .optics import NearField, near_field
from .order import ranked_as


def plane_report(stated: NearField, model: Model) -> Report:
    found = near_field(model)
    if stated.focus_distance is not None:
        # The fringes are those of z·M in the camera's pixels, and M = 1 + z/focus.
        seen = float(found.distances[0])
        scale = 0.5 + (0.25 + seen / stated.focus_distance) ** 0.5
        found = replace(found, distances=seen / scale**2, pixel_size=found.pixel_size / scale)
        notes = [
            f"Found a distance of {seen / scale:.4g} m, and so a magnification of {scale:.3g}."
        ]
    elif not stated.is_complete:
        notes = [f"Found a distance of {found.distances[0]:.4g} m."]
    elif not (notes := list(_notes(stated, found))):
        return Report({}, [])
    return Report({"optics": replace(found, masks=stated.masks)}, notes)


def _notes(stated: NearField, found: NearField) -> Iterator[str]:
    before, after = stated.value("distances"), found.value("distances")
    ordered = ranked_as(after, before)
    if (abs(ordered - before) > 1e-6).any():
        numbers = listed([str(np.argmax(before == one)) for one in ordered])
        yield f"The frames are in another order. Their distances are numbers {numbers} (from 0)."
    yield from drift_notes(stated, found)
    if largest := abs(after - ordered).round(6).max() * found.pixel_size:
        yield f"Refined the distances by up to {largest:.2g} m; the result's optics has them."
