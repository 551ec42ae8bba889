"""The child process of `gmsh_process`: it answers each pickled request on its input with a pickled outcome."""

import os
import pickle
import sys
import threading
from importlib import import_module
from queue import SimpleQueue
from typing import Any


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever gmsh prints is lost, not mixed into the answers
    requests: SimpleQueue[tuple[str, tuple]] = SimpleQueue()
    try:
        jobs, fault = import_module("fem_flow.geometry.gmsh_jobs"), None
    except (ImportError, OSError) as error:
        fault = "missing", str(error)
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    while True:
        job, arguments = requests.get()
        pickle.dump(fault or _outcome(getattr(jobs, job), arguments), answers)
        answers.flush()


def _listen(requests: SimpleQueue) -> None:
    """Queue requests, and end the process, even in the middle of a job, as soon as its parent is gone."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _outcome(job: Any, arguments: tuple) -> tuple[str, Any]:
    try:
        return "done", job(*arguments)
    except Exception as error:  # gmsh raises nothing more specific
        return "failed", str(error)


if __name__ == "__main__":
    serve()
