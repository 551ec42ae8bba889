"""Progress messages, which go nowhere unless the caller listens."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from fem_flow.core.errors import FemFlowError

Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_blocks: list[Listener] = []  # of all threads, since a pool's threads do not inherit the listener
_announced: set[str] = set()


def report(stage: str, done: int = 0, total: int | None = None) -> None:
    """Say that `done` steps of a stage are finished, out of `total` if that is known."""
    if listener := _listener.get():
        listener(stage, done, total)


def announce(stage: str) -> None:
    """Report a long wait. If no one listens but a person is watching, in a terminal or a notebook, print it once."""
    watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if watched and not _blocks and stage not in _announced:
        _announced.add(stage)
        print(f"fem_flow: {stage}", file=sys.stderr)
    report(stage)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """A context in which the progress of work that is started on this thread is reported.

    Args:
        listener: A function that is called as `listener(stage, done, total)`, with the stage's name and its counts.
    """
    token = _listener.set(listener)
    _blocks.append(listener)
    try:
        yield
    finally:
        _blocks.remove(listener)
        _listener.reset(token)


@contextmanager
def within(label: str) -> Iterator[None]:
    """Put a label, such as the number of a part, before the stages that are reported in this block, and its errors."""
    outer = _listener.get()

    def labelled(stage: str, done: int, total: int | None) -> None:
        if outer:
            outer(f"{label}: {stage}" if label else stage, done, total)

    with listening(labelled) if outer else nullcontext():
        try:
            yield
        except FemFlowError as error:
            if label:
                error.args = (f"{label}: {error}",)
            raise
