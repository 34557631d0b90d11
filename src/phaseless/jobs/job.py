"""From a scan's files and options to a call of `phaseless.reconstruct`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.references import read_dark, read_flat
from phaseless.io.scans import read_scan
from phaseless.io.setup import Setup
from phaseless.jobs.settings import configured, default_method
from phaseless.methods import Method
from phaseless.pipeline import reconstruct
from phaseless.records import Result, Scan
from phaseless.unwrapping import unwrap


@dataclass(frozen=True)
class Job:
    """A scan and the files that go with it, read once and ready for any method."""

    scan: Scan
    setup: Setup
    dark: Any
    flat: Any
    support: Any

    @classmethod
    def read(
        cls, frames: str | Path, setup: Setup, report: Callable[[str], object] = lambda note: None
    ) -> Self:
        """Read `frames` and what `setup` names. `report` is told how, in sentences."""
        setup = setup.with_prior_read(report)
        scan = read_scan(
            frames,
            masks=setup.masks,
            masks_as=setup.masks_as,
            levels_per_turn=setup.levels_per_turn,
            probe=setup.probe,
            positions=setup.positions,
            geometry=setup.geometry,
            valid=setup.valid,
            frame_axis=setup.frame_axis,
            centered=setup.centered,
            real_object=setup.bounds is not None,
            report=report,
        )
        shape, axis = scan.intensities.shape, setup.frame_axis
        dark: Any = setup.dark
        if isinstance(dark, str | Path):
            dark = read_dark(dark, shape[-2:], frame_axis=axis, report=report)
        flat = None
        if setup.flat is not None:
            flat = read_flat(setup.flat, shape, frame_axis=axis, report=report)
        support = None if setup.support is None else ArrayFile(setup.support).pick("support")
        return cls(replace(scan, noise=setup.noise or scan.noise), setup, dark, flat, support)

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
        return {
            "intensities": self.scan.intensities,
            "optics": self.scan.optics,
            "method": configured(method, self.setup),
            "noise": self.scan.noise,
            "valid": self.scan.valid,
            "dark": self.dark,
            "flat": self.flat,
            "saturation": self.setup.saturation,
            "bounds": self.setup.bounds,
            "support": self.support,
            "prior": self.setup.prior,
            "seed": self.setup.seed,
        }

    def run(self, method: Method, *, progress: bool = True) -> Result:
        """Reconstruct the scan."""
        return reconstruct(**self.arguments(method), device=self.setup.device, progress=progress)


def with_unwrapped(result: Result) -> Result:
    """Add the unwrapped phase. Failing that, say why, and keep the reconstruction."""
    try:
        # A zero, as outside the support, has no phase.
        return replace(result, unwrapped=unwrap(result.field, valid=result.field != 0))
    except InputError:
        return replace(result, notes=(*result.notes, "The field is zero: no phase to unwrap."))
