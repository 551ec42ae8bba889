"""Where jobs run: on local processes, or on a Dask cluster. Each gives a `submit` and its number of workers."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import TIMEOUT_MAX
from typing import Any

from fem_flow.core.child import ChildStopped, call_in_child
from fem_flow.core.errors import InputError

Workers = tuple[Callable[..., Any], int]

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@contextmanager
def local_processes(count: int) -> Iterator[Workers]:
    """Unlike in a ProcessPoolExecutor, a process that dies takes only its own job with it."""

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call_in_child(function.__module__, function.__name__, *arguments, seconds=TIMEOUT_MAX)
        except ChildStopped as error:
            raise ChildStopped("Its process died, perhaps for lack of memory.") from error

    threads = ThreadPoolExecutor(count)
    try:
        yield lambda *job: threads.submit(call, *job), count
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask. In the clone, run: pip install ".[dask]"') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:  # the scheduler cancels the jobs of a client that has gone
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start some.") from error
        yield partial(client.submit, pure=False), sum(client.nthreads().values())
