"""Where jobs run: on local processes, or on a Dask cluster. Each gives a `submit` and its number of workers."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from fem_flow.cli.stopping import exit_after
from fem_flow.core.errors import FemFlowError, InputError
from fem_flow.core.threads import thread_count

Workers = tuple[Callable[..., Any], int]

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@contextmanager
def local_processes(count: int) -> Iterator[Workers]:
    """Unlike in a ProcessPoolExecutor, a process that dies takes only its own job with it."""
    workers, idle = [_Worker(max(thread_count() // count, 1)) for _ in range(count)], SimpleQueue[_Worker]()
    for worker in workers:
        idle.put(worker)

    def call(*job: Any) -> Any:
        worker = idle.get()
        try:
            return worker.call(job)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as threads:
        try:
            yield partial(threads.submit, call), count
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.stop()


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


class _Worker:
    """A process that is started for the first job, and again after it has died."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._process: Any = None
        self._stopped = False

    def call(self, job: tuple) -> Any:
        if self._process is None:
            context = multiprocessing.get_context("spawn")  # this process has threads, so fork is unsafe
            self._line, theirs = context.Pipe()
            process = context.Process(target=_serve, args=[theirs, self._threads], daemon=True)
            with theirs:
                process.start()
            self._process = process
        try:
            if self._stopped:
                self._process.kill()
            self._line.send(job)
            return self._line.recv()
        except (EOFError, OSError) as error:
            self._process = None
            raise FemFlowError("Its process died, perhaps for lack of memory.") from error

    def stop(self) -> None:
        self._stopped = True
        if process := self._process:
            process.kill()


def _serve(line: Connection, threads: int) -> None:
    os.environ["FEM_FLOW_THREADS"] = str(threads)
    parent: Any = multiprocessing.parent_process()
    exit_after(parent.join)
    with suppress(EOFError, ConnectionError):
        while True:
            function, *arguments = line.recv()
            line.send(function(*arguments))
