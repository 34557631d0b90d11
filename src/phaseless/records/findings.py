"""What a run found out about one scan, or about one of its colours."""

from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from phaseless.records.store import storable


@storable
@dataclass(frozen=True, eq=False)
class Findings:
    """Each attribute means what `Result` says of it."""

    kept_by_name: ClassVar = ("optics", "noise")

    optics: Any
    noise: Any
    misfit: float = 0.0
    offset: float = 0.0
    stray_light: float = 0.0
    brightness: NDArray[Any] | None = None
    outliers: int = 0
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    phase_error: float | None = None
    detail_error: float | None = None
    resolution: float | None = None
    scan_transform: NDArray[Any] | None = None
    position_shifts: NDArray[Any] | None = None
    beam_centre: NDArray[Any] | None = None
    aberrations: dict[str, float] | None = None
    led_array: dict[str, float] | None = None
    central_frame: NDArray[Any] | None = None
    detector: dict[str, float] | None = None
    strehl: float | None = None

    @property
    def trusted(self) -> bool:
        return not self.doubts


def listed(items: list[str], most: int = 20) -> str:
    """For a note: the first so many `items`, and how many more there are."""
    more = len(items) - most
    return ", ".join(items[:most]) + f" and {more} more" * (more > 0)
