"""The other end of `child`: it answers each pickled request on its input with a pickled result or exception."""

import os
import pickle
import threading
from importlib import import_module
from queue import SimpleQueue
from typing import BinaryIO


def serve() -> None:
    # The pipes move to private descriptors, where a library can neither print into them nor read from them.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in 0, 1:
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    requests: SimpleQueue[tuple[str, str, tuple]] = SimpleQueue()
    threading.Thread(target=_listen, args=[questions, requests], daemon=True).start()
    while True:
        module, function, arguments = requests.get()
        try:
            outcome = getattr(import_module(module), function)(*arguments)
        except Exception as error:
            outcome = error
        pickle.dump(outcome, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del outcome


def _listen(questions: BinaryIO, requests: SimpleQueue) -> None:
    """Queue requests, and end the process, even in the middle of a job, as soon as its parent is gone."""
    try:
        while True:
            requests.put(pickle.load(questions))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
