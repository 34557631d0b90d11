"""Start or join a Dask cluster, and run scans on it."""

import logging
import os
import signal
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any
from uuid import uuid4

from phaseless.backend import thread_count
from phaseless.batching.task import Outcome, Plan, calibrated_on, failure, process
from phaseless.errors import InputError
from phaseless.io.setup import Setup

try:
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, KilledWorker, LocalCluster, as_completed
    from distributed.comm.addressing import get_address_host
except ImportError as error:
    raise InputError(
        'Workers need Dask. In the folder of phaseless, run: pip install ".[cluster]"'
    ) from error

# Whoever reaches a Dask port can run code through it.
_LOOPBACK = "127.0.0.1"
# Ctrl-C reaches every process on the terminal. The batch stops its workers, without tracebacks.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Dask's setting makes glibc ask the system anew for each large array, which slows NumPy down.
_USUAL_ALLOCATOR = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
_LOST = (
    "The scheduler was lost, or cancelled the work. Finished results are kept; run the same "
    "command again to resume."
)
WORKERS_DIED = "Its workers died, perhaps for lack of memory; try fewer workers."


def core_count() -> int:
    """The cores that a local cluster may use, under any quota and `OMP_NUM_THREADS`."""
    return min(thread_count(), CPU_COUNT)


def connected(
    scheduler: str | None,
    workers: int | None,
    tasks: int,
    setup: Setup,
    report: Callable[[str], object],
) -> AbstractContextManager[Client]:
    """The cluster of the `scheduler`, or else a local one with no more workers than `tasks`."""
    if scheduler is not None:
        return given_cluster(scheduler, report)
    cores = core_count()
    workers = min(workers or (cores if setup.device in (None, "cpu") else 1), tasks)
    return local_cluster(workers, max(cores // workers, 1), report)


@contextmanager
def local_cluster(workers: int, threads: int, report: Callable[[str], object]) -> Iterator[Client]:
    """Worker processes on this computer, which restart if killed.

    Each takes one scan at a time, on that many `threads`.
    """
    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
        with _ctrl_c_deferred(), dask.config.set(_USUAL_ALLOCATOR):
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_LOOPBACK,  # the workers' HTTP ports follow it
                dashboard_address=f"{_LOOPBACK}:0",
                memory_limit=None,  # Dask holds no data here that pausing or spilling would free
                preload=[_IGNORE_CTRL_C],
                silence_logs=logging.CRITICAL,
            )
            client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        dashboard = f" Dashboard: {cluster.dashboard_link}" if find_spec("bokeh") else ""
        report(f"Started {workers} local worker{'s' * (workers > 1)}.{dashboard}")
        yield client


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Hold Ctrl-C back to the end. Processes that start meanwhile inherit the block."""
    if os.name != "posix" or current_thread() is not main_thread():
        yield
        return
    pressed: list[object] = []
    resource_tracker.ensure_running()  # its start would lift the block
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def given_cluster(address: str, report: Callable[[str], object]) -> Iterator[Client]:
    """The cluster of the scheduler at `address`, which is left running."""
    try:
        get_address_host(address)  # a client with a malformed address hangs as it closes
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check the address, or leave "
            "it out to work on this computer."
        ) from error
    with client:
        slots = sum(client.nthreads().values())
        state = f"it runs {slots} at a time" if slots else "waiting for it to have workers"
        report(f"Sending the work to {address}; {state}.")
        yield client


def sent_once(client: Client, value: object) -> Any:
    """A future of `value`. As a task, unlike scattered data, it outlives its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(lambda: value, key=f"shared-{uuid4().hex}")


def result_of(future: Any) -> Any:
    """Wait for it. Raises what its task raised, or `KilledWorker`."""
    try:
        return future.result()
    except CancelledError as error:
        raise InputError(_LOST) from error


def calibrated_plan(client: Client, scan: str, plan: Plan) -> Plan:
    """The `plan` with the calibration that a worker finds on `scan`."""
    try:
        return result_of(client.submit(calibrated_on, scan, plan, pure=False))
    except KilledWorker as error:
        raise InputError(f"Cannot take a calibration from {scan}. {WORKERS_DIED}") from error


def outcomes(client: Client, outputs: dict[str, Path], plan: Plan) -> Iterator[Outcome]:
    """Process each scan into its output, and yield the outcomes as they come."""
    shared = sent_once(client, plan)
    scans = {
        client.submit(process, scan, output, shared, key=f"scan-{uuid4().hex}"): scan
        for scan, output in outputs.items()
    }
    suspects = []
    for future in as_completed(scans, loop=client.loop):
        scan = scans.pop(future)
        try:
            yield future.result()
        except KilledWorker:
            suspects.append(scan)
        except CancelledError as error:
            raise InputError(_LOST) from error
        except Exception as error:
            yield failure(scan, outputs[scan], error)

    # Dask blames every task that was queued on a dying worker, so each gets a trial of its own.
    for scan in suspects:
        if len(outputs) > 1 and client.nthreads():
            yield from outcomes(client, {scan: outputs[scan]}, plan)
        else:
            yield Outcome(scan, outputs[scan], "failed", reason=WORKERS_DIED)


def _restore_environment(before: dict[str, str]) -> None:
    """Workers inherit their settings, so Dask too makes them in the caller's process."""
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)
