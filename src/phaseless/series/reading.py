"""From an item's file to its job. What all items share is read once."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.batching.finding import for_workers
from phaseless.errors import InputError
from phaseless.io import ArrayFile, read_dark, read_flat
from phaseless.io.items import Items
from phaseless.io.response import stated_gamma
from phaseless.io.setup import Setup
from phaseless.jobs import Job
from phaseless.jobs.measurement import Measurement
from phaseless.jobs.reading import reduced_measurement, stored_measurement
from phaseless.records.sizes import shape_text
from phaseless.series.flats import MEAN, MEDIAN, FittedFlat, median_flat
from phaseless.series.sources import find_sources, opened

Report = Callable[[str], object]

_MOST_TRIED = 10  # items, before a fault is taken to lie in the options
_SHARED = ("dark", "flat", "support", "empty", "start")


@dataclass(frozen=True)
class Reader:
    """The first item that could be read, with all that goes with it, as they are stored."""

    setup: Setup
    first: Measurement
    fitted: FittedFlat | None = None

    @classmethod
    def of(cls, items: Items, setup: Setup, report: Report) -> tuple[Self, Job]:
        """A reader, and that item's job. `report` is told how the files were read."""
        file, first = _first_readable(items, replace(setup, flat=None), report)
        plain = for_workers(replace(setup, **dict.fromkeys(_SHARED)))  # type: ignore[arg-type]
        reader = cls(plain, first)._with_dark(items, file, report)
        reader = reader._with_flat(setup.flat, items, file, report)
        return reader, Job(reduced_measurement(reader.first, file, plain, report), plain)

    def stored(self, file: ArrayFile) -> Measurement:
        """An item as it is stored, with the images that all share."""
        own = stored_measurement(file, self.setup, _unheard)
        shapes = [shape_text(one.scan.intensities.shape[-2:]) for one in (own, self.first)]
        if shapes[0] != shapes[1]:
            raise InputError(f"Its frames are {shapes[0]}, but those of the series {shapes[1]}.")
        return replace(self.first, scan=own.scan, saturation=own.saturation)

    def job(self, stored: Measurement, file: ArrayFile) -> Job:
        """With its own flat, which is fitted before a crop takes the air away."""
        if self.fitted is not None:
            flat = self.fitted.under(stored.scan.intensities, stored.scan.valid)
            stored = replace(stored, flat=flat)
        return Job(reduced_measurement(stored, file, self.setup, _unheard), self.setup)

    def _with_dark(self, items: Items, frames: ArrayFile, report: Report) -> Self:
        if self.first.dark is not None or not items.darks:
            return self
        darks = (read_dark(one, self.first.shape, **self._how(frames)) for one in items.darks)
        dark = np.divide(sum(darks), len(items.darks), dtype=np.float32)
        report(f"Averaged {len(items.darks)} dark frames from {frames.path}.")
        return replace(self, first=replace(self.first, dark=dark))

    def _with_flat(self, source: Any, items: Items, frames: ArrayFile, report: Report) -> Self:
        if source == MEDIAN:
            flat = median_flat(lambda n: self._frames(items, n), len(items), self.first.dark)
            report("Took the series' median as the flat.")
            return replace(self, first=replace(self.first, flat=flat))
        if source in (None, MEAN):
            if source and not items.flats:
                raise InputError("`flat='mean'` is for a file with flats of its own, as in NXtomo.")
            if not items.flats:
                return self
            count, is_fitted = len(items.flats), source is None
            return self._with_flats(items.flats.__getitem__, count, frames, report, is_fitted)
        shape = self.first.scan.intensities.shape
        if self.first.scan.optics.is_bright_field and _is_stack_of(shape, source):
            with opened(find_sources(source), None, "flat") as flats:
                return self._with_flats(flats.read, len(flats), frames, report, is_fitted=True)
        flat = read_flat(source, shape, **self._how(frames), report=report)
        return replace(self, first=replace(self.first, flat=flat))

    def _with_flats(
        self,
        flat: Callable[[int], ArrayFile],
        count: int,
        frames: ArrayFile,
        report: Report,
        is_fitted: bool,
    ) -> Self:
        shape = self.first.scan.intensities.shape

        def light(number: int) -> NDArray[Any]:
            return read_flat(flat(number), shape, **self._how(frames)).reshape(-1, *shape[-2:])

        fitted = FittedFlat.of(light, count, self.first.dark)
        first, source = replace(self.first, flat=fitted.mean), flat(0).path
        if not (is_fitted and fitted.components):
            report(f"Averaged {count} flats from {source}.")
            return replace(self, first=first)
        report(
            f"Fitting the beam to each item, from {fitted.components} principal components of the "
            f"{count} flats in {source}."
        )
        return replace(self, first=first, fitted=fitted)

    def _frames(self, items: Items, number: int) -> NDArray[Any] | None:
        with suppress(InputError):  # the item's own turn will say why
            return self.stored(items.read(number)).scan.intensities
        return None

    def _how(self, frames: ArrayFile) -> dict[str, Any]:
        gamma = stated_gamma(self.setup.gamma, self.setup.amplitudes)
        return {"frame_axis": self.setup.frame_axis, "gamma": gamma, "frames": frames}


def _first_readable(items: Items, setup: Setup, report: Report) -> tuple[ArrayFile, Measurement]:
    errors = []
    for number in range(min(len(items), _MOST_TRIED)):
        notes: list[str] = []
        try:
            first = stored_measurement(file := items.read(number), setup, notes.append)
        except InputError as error:
            errors.append(error)
            continue
        for note in notes:
            report(note)
        return file, first
    raise InputError(f"In the first item of the series: {errors[0]}") from errors[0]


def _is_stack_of(shape: tuple[int, ...], source: str) -> bool:
    """Whether `source` holds several flats, each with as many pixels as an item of this `shape`."""
    with suppress(InputError), opened(find_sources(source), None, "flat") as flats:
        first = flats.read(0)
        return len(flats) > 1 and prod(first.arrays[first.choose("flat")].grey_shape) == prod(shape)
    return False  # `read_flat` takes one flat, and says what is wrong with any other file


def _unheard(note: str) -> None:
    """The first item has said how all are read."""
