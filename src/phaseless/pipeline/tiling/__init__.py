"""Long scans and large views, a tile at a time, so that their memory is that of one tile."""

from phaseless.methods import Method
from phaseless.pipeline.request import Request

from .scan import ScanTiling
from .scan_tiles import tiles_of
from .solving import Tiling, solved_in_tiles
from .view import ViewTiling, is_too_large


def tiling_of(request: Request, method: Method) -> Tiling | None:
    """None for a request that is solved whole."""
    if tiles := tiles_of(request):
        return ScanTiling(request, tiles)
    return ViewTiling(request, method) if is_too_large(request, method) else None


__all__ = ["solved_in_tiles", "tiling_of"]
