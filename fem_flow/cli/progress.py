"""Progress on standard error: a live line on a terminal, and a line for each stage in a log."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fem_flow.core.progress import Listener, listening, report


@contextmanager
def showing_progress(quiet: bool, prints_results: bool = False) -> Iterator[None]:
    """`prints_results` says that standard output is written meanwhile, which would garble a live line."""
    with ExitStack() as stack:
        if quiet or (prints_results and sys.stdout.isatty()):
            stack.enter_context(listening(lambda *_: None))  # or the library would announce a long wait itself
        else:
            stack.enter_context(listening(_live_line(stack) if sys.stderr.isatty() else _log()))
        report("Reading")
        yield


def _log() -> Listener:
    seen = set()

    def listener(stage: str, done: int, total: int | None) -> None:
        if stage not in seen:
            seen.add(stage)
            print(stage, file=sys.stderr, flush=True)

    return listener


def _live_line(stack: ExitStack) -> Listener:
    from rich import progress
    from rich.console import Console

    text = progress.TextColumn("{task.description}", markup=False)
    columns = progress.SpinnerColumn(), progress.TimeElapsedColumn(), text, progress.BarColumn(24)
    display = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    stack.enter_context(display)
    display.add_task("", total=None)
    (task,) = display.tasks

    def listener(stage: str, done: int, total: int | None) -> None:
        task.description, task.completed, task.total = stage, done, total

    return listener
