"""Writes that either finish or leave no trace."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from fem_flow.core.errors import FileError

PathLike = str | os.PathLike[str]

SCRATCH_PREFIX = ".fem-flow-draft-"

journals: list[Callable[[dict[str, Any]], object]] = []
"""Each is told of every scratch folder and every publication, so that another process can `recover` from a kill."""


@contextmanager
def atomic_path(file: PathLike) -> Iterator[Path]:
    """A scratch path with the name of `file`, which replaces `file` if the block ends without an error."""
    with writing(Path(file)), atomic_paths(file) as (draft,):
        yield draft


@contextmanager
def atomic_paths(*files: PathLike | None, inputs: Sequence[PathLike | None] = ()) -> Iterator[list[Any]]:
    """Likewise for several files, all or none, of which none may be among the `inputs`. None stands for no file."""
    targets = [Path(file) for file in files if file is not None]
    if len({target.resolve() for target in targets}) < len(targets):
        raise FileError("Two of the outputs are the same file. Give each its own name.")
    with ExitStack() as stack:
        drafts = {}
        for target in targets:
            with writing(target):
                check_replaceable(target, inputs)
                drafts[target] = stack.enter_context(scratch_folder(target.resolve().parent)) / target.name
        yield [None if file is None else drafts[Path(file)] for file in files]
        publish([(draft, target.resolve()) for target, draft in drafts.items()])


@contextmanager
def writing(file: Path) -> Iterator[None]:
    """Turn the system's errors in the block into one that names the file, or the file that it is a draft of."""
    try:
        yield
    except OSError as error:
        name = Path(*(part for part in file.parts if not part.startswith(SCRATCH_PREFIX)))
        raise FileError(f"Cannot write {name}: {error.strerror or error}. Check the folder and its space.") from error


def check_replaceable(target: Path, inputs: Sequence[PathLike | None] = ()) -> None:
    """A rename would replace even a device or a read-only file."""
    if not target.exists():
        return
    if not (target.is_file() and os.access(target, os.W_OK)):
        raise FileError(f"Cannot write {target}: it is a folder, a device or a read-only file. Choose another name.")
    if any(file is not None and Path(file).exists() and target.samefile(file) for file in inputs):
        raise FileError(f"{target} is an input, and would be overwritten. Choose another name for the output.")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder for drafts, beside their targets so that a rename can publish them."""
    folder = parent / f"{SCRATCH_PREFIX}{os.urandom(8).hex()}"
    _note(scratch=folder)
    try:
        folder.mkdir(0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(moves: list[tuple[Path, Path]]) -> None:
    """Rename each draft to its target. Ctrl-C takes effect only when all have moved."""
    _note(moves=moves)
    try:
        _rename(moves)
    except KeyboardInterrupt:
        recover([{"moves": moves}])
        raise
    _note(moves=[])


def recover(journal: list[dict[str, Any]]) -> None:
    """Finish a publication that had begun, and delete all other drafts."""
    moves: list[Any] = next((entry["moves"] for entry in reversed(journal) if "moves" in entry), [])
    _rename([(Path(draft), Path(target)) for draft, target in moves if Path(draft).exists()])
    for entry in journal:
        if "scratch" in entry:
            shutil.rmtree(entry["scratch"], ignore_errors=True)


def _note(**entry: Any) -> None:
    for journal in journals:
        journal(entry)


def _rename(moves: list[tuple[Path, Path]]) -> None:
    for draft, target in moves:
        with writing(target):
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            draft.replace(target)
