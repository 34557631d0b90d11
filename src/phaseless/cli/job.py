"""From a command's scan options to a job."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import phaseless as pl
from phaseless.cli.crop import parsed_crop
from phaseless.cli.messages import say
from phaseless.cli.scan_options import ScanOptions

if TYPE_CHECKING:
    from phaseless.jobs import Job
    from phaseless.noise import Noise


def read_job(frames: str, options: ScanOptions) -> "Job":
    """Read `frames` and what `options` name, and print how."""
    from phaseless.io.setup import Setup
    from phaseless.jobs import Job

    return Job.read(frames, Setup(**setup_keywords(options)), report=say)


def setup_keywords(options: ScanOptions) -> dict[str, Any]:
    """The options as `Setup` takes them. Most have the same name and value."""
    from phaseless.io.setup import Setup

    parsed = options.keywords | {
        "noise": _noise(options.gain, options.sigma),
        "crop": None if options.crop is None else parsed_crop(options.crop),
        "dark": None if options.dark is None else _number_or_text(options.dark),
        "material": None if options.material is None else _number_or_text(options.material),
    }
    names = (field.name for field in fields(Setup) if field.name not in parsed)
    return {name: getattr(options, name) for name in names} | parsed


def _noise(gain: float | None, sigma: float | None) -> "Noise | None":
    if gain is None:
        return None if sigma is None else pl.Gaussian(sigma)
    return pl.Poisson(gain) if sigma is None else pl.PoissonGaussian(gain, sigma)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
