"""Ctrl-C, heard on a thread of its own.

Python raises KeyboardInterrupt only between compiled loops, and loses it inside numba's compiler. This thread needs
no help from the main one: it tidies up, and ends the process.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

_tidying: list[Callable[[], object]] = []
_stopping = threading.Lock()


def stop_on_signals() -> None:
    heard, rung = socket.socketpair()
    rung.setblocking(False)
    signal.set_wakeup_fd(rung.fileno())
    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: None)
    threading.Thread(target=_stop, args=[heard, rung], daemon=True).start()


@contextmanager
def on_stop(tidy: Callable[[], object]) -> Iterator[None]:
    """Call `tidy` if the process is stopped during the block."""
    _tidying.append(tidy)
    try:
        yield
    finally:
        _tidying.remove(tidy)


def yield_to_stop() -> None:
    """Never return if a stop is under way: an error that its tidying caused is not worth reporting."""
    with _stopping:
        pass


def _stop(heard: socket.socket, kept_open: socket.socket) -> None:
    while (number := heard.recv(1)[0]) not in SIGNALS:
        pass
    _stopping.acquire()
    try:
        from fem_flow.core.files import abandon_drafts

        abandon_drafts()
        for tidy in _tidying[::-1]:
            tidy()
        print("Stopped.", file=sys.stderr, flush=True)
    finally:
        os._exit(128 + number)
