"""Calls into unruly libraries, each made in a child process that is kept for the next one.

gmsh is global, prints, takes over Ctrl-C and can crash. In a child, none of that reaches the caller, and stopping it
is a kill. The child is a plain subprocess, so that scripts need no `__main__` guard.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from queue import LifoQueue
from typing import Any

from fem_flow.core.errors import FemFlowError
from fem_flow.core.threads import thread_count


class ChildStopped(FemFlowError):
    """The child crashed, or ran out of time."""


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fem_flow.core.child_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C goes to the caller alone
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: tuple, seconds: float) -> Any:
        assert self._process.stdin and self._process.stdout
        timer = threading.Timer(seconds, self._process.kill)
        timer.daemon = True
        timer.start()
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.stop()
            raise ChildStopped(f"It crashed, or did not finish in {seconds:.0f} s.") from error
        except BaseException:
            self.stop()
            raise
        finally:
            timer.cancel()

    def stop(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()


# Idle children, and None for each that may yet be started. A forked process must not share its parent's.
_pools: dict[int, LifoQueue[_Child | None]] = {}


def call_in_child(module: str, function: str, *arguments: Any, seconds: float) -> Any:
    """What the function returns or raises, if it does so within `seconds`."""
    pool = _pool()
    child = pool.get()
    try:
        if child is None or not child.alive:
            child = _Child()
        outcome = child.ask((module, function, arguments), seconds)
        if isinstance(outcome, Exception):
            child.stop()  # after an error, gmsh keeps state that would spoil the next job
            raise outcome
        return outcome
    finally:
        pool.put(child)


def _pool() -> LifoQueue[_Child | None]:
    if os.getpid() not in _pools:
        pool: LifoQueue[_Child | None] = LifoQueue()
        for _ in range(thread_count()):
            pool.put(None)
        _pools.setdefault(os.getpid(), pool)
    return _pools[os.getpid()]


@atexit.register
def _stop_children() -> None:
    pool = _pools.pop(os.getpid(), None)
    while pool and not pool.empty():
        if child := pool.get():
            child.stop()
