"""Phase retrieval from photon-starved intensities, with a prior learned from the same data."""

import lazy_loader

from phaseless._version import __version__ as __version__

# The public names are listed in __init__.pyi and imported on first use, so `--help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
