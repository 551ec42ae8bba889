"""Where jobs run: on local processes, or on a Dask cluster. Each gives a `submit` and its number of workers."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import TIMEOUT_MAX, Event, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any

from fem_flow.core.child import ChildStopped, call_in_child
from fem_flow.core.errors import FemFlowError, InputError

if TYPE_CHECKING:
    import distributed

Workers = tuple[Callable[..., Future], int]

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
LOST_SECONDS = 20  # without a scheduler or a worker. A nanny restarts its worker in far less.


class WorkersLost(FemFlowError):
    """No job can finish any more."""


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
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say what was lost, once
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    try:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start some.") from error
        jobs = _ClusterJobs(client, address)
        try:
            yield jobs.submit, sum(client.nthreads().values())
        finally:
            jobs.done.set()
    finally:
        with suppress(OSError):  # a scheduler that has hung does not answer
            client.close(timeout=CONNECT_SECONDS)  # the scheduler then cancels the jobs


class _ClusterJobs:
    """Dask waits for ever for a worker, and long for a scheduler. Here, their loss fails every unfinished job."""

    def __init__(self, client: distributed.Client, address: str) -> None:
        self.done = Event()
        self._client, self._address = client, address
        self._unfinished: dict[object, Future] = {}  # by Dask's future, if there is one
        self._loss: WorkersLost | None = None
        Thread(target=self._watch, daemon=True).start()

    def submit(self, *job: Any) -> Future:
        result: Future = Future()
        if self._client.status == "running" and not self._loss:
            self._unfinished[remote := self._client.submit(*job, pure=False)] = result
            # Dask's own thread for callbacks would keep the process alive, if it waited for a lost result.
            remote.add_done_callback(lambda _: Thread(target=self._fetch, args=[remote], daemon=True).start())
        else:
            self._unfinished[result] = result
        self._fail_if_lost()
        return result

    def _fetch(self, remote: distributed.Future) -> None:
        """At once, so that the result outlives its worker. A job that a loss has cancelled is left to `_watch`."""
        try:
            outcome = remote.result()
        except Exception as error:
            if remote.status == "error" and (result := self._unfinished.pop(remote, None)):
                result.set_exception(error)
        else:
            if result := self._unfinished.pop(remote, None):
                result.set_result(outcome)

    def _watch(self) -> None:
        last_heard = monotonic()
        while not self.done.wait(LOST_SECONDS / 30):
            try:
                workers = self._client.sync(self._client.scheduler.ncores, callback_timeout=LOST_SECONDS / 3)
                cause = None if workers else "has lost all its workers"
            except Exception:  # a lost scheduler shows in many ways
                cause = "no longer answers"
            if not cause:
                last_heard = monotonic()
            elif monotonic() - last_heard > LOST_SECONDS:
                self._loss = WorkersLost(f"The Dask scheduler at {self._address} {cause}.")
                return self._fail_if_lost()

    def _fail_if_lost(self) -> None:
        for remote in list(self._unfinished) if self._loss else []:
            if result := self._unfinished.pop(remote, None):
                result.set_exception(self._loss)
