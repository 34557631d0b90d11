"""The findings of a result's channels as the result's own."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from phaseless.records import Findings


def summary(channels: Sequence[Findings]) -> dict[str, Any]:
    """The attributes of a `Result`: the first channel's instrument, and the worst one's errors."""
    values = {field.name: getattr(channels[0], field.name) for field in fields(Findings)}
    for name in ("misfit", "phase_error", "detail_error", "resolution"):
        known = [value for one in channels if (value := getattr(one, name)) is not None]
        values[name] = max(known, default=None)
    return values | {
        "outliers": sum(one.outliers for one in channels),
        "notes": _by_channel([one.notes for one in channels]),
        "doubts": _by_channel([one.doubts for one in channels]),
        "trusted": all(one.trusted for one in channels),
    }


def _by_channel(sentences: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Each sentence once, under its channel's number unless all channels have it."""
    labelled = (
        text if all(text in other for other in sentences) else f"Channel {number}: {text}"
        for number, own in enumerate(sentences)
        for text in own
    )
    return tuple(dict.fromkeys(labelled))
