"""From a command's scan options to a call of `phaseless.reconstruct`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import phaseless as pl
from phaseless.cli.scan_options import ScanOptions
from phaseless.errors import InputError

if TYPE_CHECKING:
    from phaseless.methods import Method
    from phaseless.noise import Noise


@dataclass(frozen=True)
class Job:
    """A scan and the files that go with it, read once and ready for any method."""

    scan: "pl.Scan"
    options: ScanOptions
    dark: Any
    support: Any
    prior: Any

    @classmethod
    def read(cls, frames: str, options: ScanOptions, report: Callable[[str], object]) -> Self:
        """Read `frames` and what `options` name. `report` is told how, in sentences."""
        from phaseless import io

        noise = _noise(options.gain, options.sigma)
        prior = None if options.prior is None else _load_prior(options.prior)
        scan = io.read_scan(
            frames,
            masks=options.masks,
            valid=options.valid,
            frame_axis=options.frame_axis,
            centered=options.centered,
            real_object=options.bounds is not None,
            report=report,
        )
        dark: Any = None
        if options.dark is not None and (dark := _number(options.dark)) is None:
            shape = scan.intensities.shape[-2:]
            dark = io.read_dark(options.dark, shape, frame_axis=options.frame_axis, report=report)
        support = None if options.support is None else io.ArrayFile(options.support).pick("support")
        return cls(replace(scan, noise=noise or scan.noise), options, dark, support, prior)

    @property
    def default_method(self) -> "Method":
        """The method that the prior was learned for or, without a prior, the package's default."""
        from phaseless.methods import DEFAULT_METHOD, method_from

        return method_from("dlpr" if isinstance(self.prior, pl.Dictionary) else DEFAULT_METHOD)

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


def _load_prior(path: Path) -> Any:
    prior = pl.load(path)
    if isinstance(prior, pl.Scan | pl.Result):
        raise InputError(
            f"{path} holds a {type(prior).__name__.lower()}, not a prior; "
            "make one with 'phaseless learn'."
        )
    return prior
