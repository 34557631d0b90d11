"""From files and options to the public calls: what the command line and a batch share."""

from phaseless.jobs.job import Job, with_unwrapped
from phaseless.jobs.objects import read_examples, read_object
from phaseless.jobs.settings import configured, default_method
from phaseless.jobs.simulated_optics import simulated_optics

__all__ = [
    "Job",
    "configured",
    "default_method",
    "read_examples",
    "read_object",
    "simulated_optics",
    "with_unwrapped",
]
