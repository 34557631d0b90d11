"""Which method a job runs, and with which settings."""

from dataclasses import replace

from phaseless.catalogue import DEFAULT_METHOD, method_from
from phaseless.io.setup import Setup
from phaseless.methods import Method
from phaseless.priors import Dictionary


def default_method(setup: Setup) -> Method:
    """The method that the prior, once read, was learned for; else the package's default."""
    if isinstance(setup.prior, Dictionary):
        return method_from("dlpr" if setup.prior.atoms.dtype.kind == "c" else "dolphin")
    return method_from(DEFAULT_METHOD)


def configured(method: Method, setup: Setup) -> Method:
    """`method` with the number of iterations that `setup` asks for."""
    return method if setup.iterations is None else replace(method, iterations=setup.iterations)
