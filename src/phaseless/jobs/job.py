"""From a scan's files and options to a call of `phaseless.reconstruct`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from phaseless.errors import InputError
from phaseless.io.setup import Setup
from phaseless.jobs.measurement import Measurement
from phaseless.jobs.reading import read_measurement
from phaseless.jobs.settings import configured, default_method
from phaseless.methods import Method
from phaseless.pipeline import reconstruct
from phaseless.pipeline.solving import Callback
from phaseless.records import Result, Scan
from phaseless.unwrapping import unwrap


@dataclass(frozen=True)
class Job:
    """A scan and the files that go with it, read once and ready for any method."""

    measurement: Measurement
    setup: Setup

    @classmethod
    def read(
        cls, frames: str | Path, setup: Setup, report: Callable[[str], object] = lambda note: None
    ) -> Self:
        """Read `frames` and what `setup` names. `report` is told how, in sentences."""
        setup = setup.with_prior_read(report)
        return cls(read_measurement(frames, setup, report), setup)

    @property
    def scan(self) -> Scan:
        """As it is reconstructed: linear in the light, cropped and binned."""
        return self.measurement.scan

    @property
    def default_method(self) -> Method:
        """The method that the prior was learned for; else the package's default."""
        return default_method(self.setup)

    def for_comparison(self, method: Method) -> Self:
        """The same, but without a prior that was learned for another method."""
        if method == self.default_method:
            return self
        return replace(self, setup=replace(self.setup, prior=None))

    def arguments(self, method: Method) -> dict[str, Any]:
        """The arguments of `phaseless.reconstruct` that decide the result."""
        known = self.measurement
        # Only those that are stated, so that results made without them keep their fingerprint.
        optional = {"empty": known.empty, "material": self.setup.material, "start": known.start}
        optional["refine"] = None if self.setup.refine else False
        return {name: value for name, value in optional.items() if value is not None} | {
            "intensities": self.scan.intensities,
            "optics": self.scan.optics,
            "method": configured(method, self.setup),
            "noise": self.scan.noise,
            "valid": self.scan.valid,
            "dark": known.dark,
            "flat": known.flat,
            "saturation": known.saturation,
            "bounds": self.setup.bounds,
            "support": known.support,
            "prior": self.setup.prior,
            "seed": self.setup.seed,
        }

    def run(self, method: Method, *, progress: bool = True, callback: Callback = None) -> Result:
        """Reconstruct the scan."""
        how: dict[str, Any] = {
            "device": self.setup.device,
            "progress": progress,
            "callback": callback,
        }
        result = reconstruct(**self.arguments(method) | how)
        return replace(result, notes=(*self.measurement.notes, *result.notes))


def with_unwrapped(result: Result) -> Result:
    """Add the unwrapped phase. Failing that, say why, and keep the reconstruction."""
    if result.unwrapped is not None:
        return result
    try:
        return replace(result, unwrapped=unwrap(result.field))
    except InputError:
        return replace(result, notes=(*result.notes, "The field is zero: no phase to unwrap."))
