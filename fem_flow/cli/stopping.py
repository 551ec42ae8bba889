"""Ctrl-C, heard by a supervising process.

Python cannot act on a signal while a compiled loop or a factorisation runs, and loses it inside numba's compiler. So
the work runs in a child, which the parent kills. The child's journal tells the parent which files to tidy up.
"""

import json
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from fem_flow.core import files

RESTORE_TERMINAL = "\r\x1b[2K\x1b[?25h"  # wipe the line of progress, and show the cursor


def supervise() -> None:
    """Return in a child, which goes on to do the work. Call this before any thread is started."""
    if not hasattr(os, "fork"):
        return
    signals = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    parents_end, childs_end = socket.socketpair()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    child, heard = os.fork(), list[int]()

    def stop(number: int, frame: object) -> None:
        heard.append(number)
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)

    if child:
        childs_end.close()
        for number in signals:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, stop)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        journal = parents_end.makefile("rb").readlines()
        _finish(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), heard, journal)
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    files.journals.append(lambda entry: childs_end.sendall(json.dumps(entry, default=str).encode() + b"\n"))
    threading.Thread(target=_exit_with_parent, args=[childs_end], daemon=True).start()


def _exit_with_parent(line: socket.socket) -> NoReturn:
    with suppress(OSError):
        line.recv(1)  # the parent sends nothing, so this returns when it is gone
    os._exit(1)


def _finish(status: int, heard: list[int], journal: list[bytes]) -> NoReturn:
    if status >= 0:
        os._exit(status)
    try:
        files.recover([json.loads(line) for line in journal if line.endswith(b"\n")])
        cause = f"Error: The work was ended by a signal ({signal.strsignal(-status)}), perhaps for lack of memory."
        print(RESTORE_TERMINAL * sys.stderr.isatty() + ("Stopped." if heard else cause), file=sys.stderr, flush=True)
    finally:
        if heard:  # die by the signal, so that a shell's loop stops too
            signal.signal(heard[0], signal.SIG_DFL)
            signal.raise_signal(heard[0])
        os._exit(1)
