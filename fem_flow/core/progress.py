"""Progress messages, which go nowhere unless the caller listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fem_flow.core.errors import FemFlowError

Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, done: int = 0, total: int | None = None) -> None:
    """Say that `done` steps of a stage are finished, out of `total` if that is known."""
    if listener := _listener.get():
        listener(stage, done, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """A context in which the progress of work that is started on this thread is reported.

    Args:
        listener: A function that is called as `listener(stage, done, total)`, with the stage's name and its counts.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def within(label: str) -> Iterator[None]:
    """Put a label, such as the number of a part, before the stages that are reported in this block, and its errors."""
    outer = _listener.get()

    def labelled(stage: str, done: int, total: int | None) -> None:
        if outer:
            outer(f"{label}: {stage}" if label else stage, done, total)

    with listening(labelled):
        try:
            yield
        except FemFlowError as error:
            if label:
                error.args = (f"{label}: {error}",)
            raise
