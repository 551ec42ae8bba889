"""One kind of error for all that can go wrong in reading a file."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fem_flow.core.child import ChildStopped
from fem_flow.core.errors import FemFlowError, FileError, LimitError
from fem_flow.core.files import PathLike

MAX_SHAPE_BYTES = 2**30
LEAST_SECONDS, BYTES_PER_SECOND = 60, 1e5  # for a reader in a child process: far slower than any on a sound file


@contextmanager
def reading(file: PathLike, most_bytes: float = float("inf")) -> Iterator[Path]:
    """The path of a file that has content. Whatever a parser raises in the block becomes an error that names it."""
    try:
        path = Path(file)
        if path.is_dir() and path.suffix.lower() != ".gdb":
            raise FileError("It is a folder. Give a file in it.")
        if not (size := path.stat().st_size):
            raise FileError("It is empty.")
        if size > most_bytes:
            raise LimitError(f"It has {size:,} bytes, past the limit of {most_bytes:,}. Simplify the shape.")
        yield path
    except ChildStopped as error:
        raise FileError(f"Cannot read {file}. It may be truncated: the reader crashed or did not finish.") from error
    except FemFlowError as error:
        raise type(error)(f"Cannot read {file}. {error}") from error
    except OSError as error:
        other = f"{error.filename}: " if error.filename and Path(error.filename) != Path(file) else ""
        raise FileError(f"Cannot read {file}. {other}{error.strerror or error}.") from error
    except UnicodeError as error:
        raise FileError(f"Cannot read {file}. Its text is in no known encoding; save it as UTF-8.") from error
    except ImportError as error:
        raise FileError(f"Cannot read {file}. Its format needs a further package: pip install {error.name}") from error
    except (Exception, SystemExit) as error:  # parsers raise anything at all on a damaged file
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise FileError(f"Cannot read {file}. It is damaged, or not what its suffix says: {cause}") from error


def check_archive(file: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_SHAPE_BYTES:
            raise LimitError(
                f"It unpacks to {size:,} bytes, past the limit of {MAX_SHAPE_BYTES:,}. Simplify the shape."
            )


def reading_seconds(file: Path) -> float:
    return LEAST_SECONDS + file.stat().st_size / BYTES_PER_SECOND
