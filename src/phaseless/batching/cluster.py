"""Start or join a Dask cluster, and run scans on it."""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from threading import current_thread, main_thread
from uuid import uuid4

from phaseless.backend import thread_count
from phaseless.batching.task import Outcome, Plan, failure, process
from phaseless.errors import InputError

try:
    from dask.system import CPU_COUNT
    from distributed import Client, KilledWorker, LocalCluster, as_completed
    from distributed.comm.addressing import get_address_host
except ImportError as error:
    raise InputError(
        'A batch needs Dask. In the folder of phaseless, run: pip install ".[cluster]"'
    ) from error

# Whoever reaches a Dask port can run code through it.
_LOOPBACK = "127.0.0.1"
# Ctrl-C reaches every process on the terminal. The batch stops its workers, without tracebacks.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def core_count() -> int:
    """The cores that a local cluster may use, under any quota and `OMP_NUM_THREADS`."""
    return min(thread_count(), CPU_COUNT)


@contextmanager
def local_cluster(workers: int, threads: int, report: Callable[[str], object]) -> Iterator[Client]:
    """Worker processes on this computer, which restart if killed.

    Each takes one scan at a time, on that many `threads`.
    """
    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
        with _ctrl_c_deferred():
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
        report(f"Sending the scans to {address}; {state}.")
        yield client


def outcomes(client: Client, outputs: dict[str, Path], plan: Plan) -> Iterator[Outcome]:
    """Process each scan into its output, and yield the outcomes as they come."""
    # Sent once. As a task, unlike scattered data, it outlives the workers that hold it.
    shared = client.submit(lambda: plan, key=f"plan-{uuid4().hex}")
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
            raise InputError(
                "The scheduler was lost, or cancelled the work. Finished results are kept; run "
                "the same command again to resume."
            ) from error
        except Exception as error:
            yield failure(scan, outputs[scan], error)

    # Dask blames every task that was queued on a dying worker, so each gets a trial of its own.
    for scan in suspects:
        if len(outputs) > 1 and client.nthreads():
            yield from outcomes(client, {scan: outputs[scan]}, plan)
        else:
            reason = "Its workers died, perhaps for lack of memory; try fewer workers."
            yield Outcome(scan, outputs[scan], "failed", reason=reason)


def _restore_environment(before: dict[str, str]) -> None:
    """Workers inherit their settings, so Dask too makes them in the caller's process."""
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)
