"""Writes that either finish or leave no trace."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fem_flow.core.errors import FileError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(file: PathLike) -> Iterator[Path]:
    """A scratch path with the name of `file`, which replaces `file` if the block ends without an error."""
    target = Path(file)
    try:
        with tempfile.TemporaryDirectory(prefix=".fem-flow-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            draft.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {target}: {error.strerror or error}. Check the folder and its space.") from error
