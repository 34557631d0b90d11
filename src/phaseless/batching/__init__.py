"""Many scans on a Dask cluster. Only `cluster` imports Dask, and only when a batch starts."""

from phaseless.batching.run import batch
from phaseless.batching.task import Outcome

__all__ = ["Outcome", "batch"]
