"""From a command's scan options to a call of `phaseless.reconstruct`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import phaseless as pl
from phaseless.cli.scan_options import ScanOptions
from phaseless.cli.scores import lit

if TYPE_CHECKING:
    from phaseless.methods import Method
    from phaseless.noise import Noise


@dataclass(frozen=True)
class Job:
    """A scan and the files that go with it, read once and ready for any method."""

    scan: "pl.Scan"
    options: ScanOptions
    dark: Any
    flat: Any
    support: Any
    prior: Any

    @classmethod
    def read(cls, frames: str, options: ScanOptions, report: Callable[[str], object]) -> Self:
        """Read `frames` and what `options` name. `report` is told how, in sentences."""
        from phaseless import io

        noise = _noise(options.gain, options.sigma)
        prior = None if options.prior is None else io.read_prior(options.prior, report=report)
        scan = io.read_scan(
            frames,
            masks=options.masks,
            masks_as=options.masks_as.value if options.masks_as else None,
            levels_per_turn=options.levels_per_turn,
            probe=options.probe,
            positions=options.positions,
            geometry=options.geometry,
            valid=options.valid,
            frame_axis=options.frame_axis,
            centered=options.centered,
            real_object=options.bounds is not None,
            report=report,
        )
        shape, axis = scan.intensities.shape, options.frame_axis
        dark: Any = None
        if options.dark is not None and (dark := _number(options.dark)) is None:
            dark = io.read_dark(options.dark, shape[-2:], frame_axis=axis, report=report)
        flat = None
        if options.flat is not None:
            flat = io.read_flat(options.flat, shape, frame_axis=axis, report=report)
        support = None if options.support is None else io.ArrayFile(options.support).pick("support")
        if scan.truth is not None and options.bounds is None:
            scan = replace(scan, truth=lit(scan.truth, scan.optics))
        scan = replace(scan, noise=noise or scan.noise)
        return cls(scan, options, dark, flat, support, prior)

    @property
    def default_method(self) -> "Method":
        """The method that the prior was learned for or, without a prior, the package's default."""
        from phaseless.methods import DEFAULT_METHOD, method_from

        if isinstance(self.prior, pl.Dictionary):
            return method_from("dlpr" if self.prior.atoms.dtype.kind == "c" else "dolphin")
        return method_from(DEFAULT_METHOD)

    def run(self, method: "Method", *, progress: bool = True) -> "pl.Result":
        if self.options.iterations is not None:
            method = replace(method, iterations=self.options.iterations)
        return pl.reconstruct(
            self.scan.intensities,
            self.scan.optics,
            method,
            noise=self.scan.noise,
            valid=self.scan.valid,
            dark=self.dark,
            flat=self.flat,
            saturation=self.options.saturation,
            bounds=self.options.bounds,
            support=self.support,
            prior=self.prior,
            seed=self.options.seed,
            progress=progress,
        )


def _noise(gain: float | None, sigma: float | None) -> "Noise | None":
    if gain is None:
        return None if sigma is None else pl.Gaussian(sigma)
    return pl.Poisson(gain) if sigma is None else pl.PoissonGaussian(gain, sigma)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
