"""Writes that either finish or leave no trace."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from fem_flow.core.errors import FileError

PathLike = str | os.PathLike[str]

SCRATCH_PREFIX = ".fem-flow-draft-"

_scratch_folders: set[Path] = set()
_publishing = threading.Lock()


@contextmanager
def atomic_path(file: PathLike) -> Iterator[Path]:
    """A scratch path with the name of `file`, which replaces `file` if the block ends without an error."""
    target = Path(file)
    with writing(target):
        check_replaceable(target)
        with scratch_folder(target.parent) as scratch:
            yield scratch / target.name
            (scratch / target.name).replace(target)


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
                drafts[target] = stack.enter_context(scratch_folder(target.parent)) / target.name
        yield [None if file is None else drafts[Path(file)] for file in files]
        publish([(draft, target) for target, draft in drafts.items()])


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
    folder = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent))
    _scratch_folders.add(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _scratch_folders.discard(folder)


def publish(moves: list[tuple[Path, Path]]) -> None:
    """Rename each draft to its target. Ctrl-C takes effect only when all have moved."""
    with _publishing:
        try:
            _rename(moves)
        except KeyboardInterrupt:
            _rename([(draft, target) for draft, target in moves if draft.exists()])
            raise


def abandon_drafts() -> None:
    """For a process that is about to be ended: let a publication finish, allow no other, and delete all drafts."""
    _publishing.acquire()
    for folder in sorted(_scratch_folders):
        with suppress(OSError):  # renamed first, so that a writer still at work can add nothing
            shutil.rmtree(folder.rename(folder.with_name(folder.name + "-abandoned")))


def _rename(moves: list[tuple[Path, Path]]) -> None:
    for draft, target in moves:
        with writing(target):
            draft.replace(target)
