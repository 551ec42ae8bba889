"""The map file: a NumPy archive of plain arrays, whose names nest with slashes. Nothing in it is pickled."""

import zipfile
import zlib
from collections.abc import Iterator

import numpy as np

from fem_flow.core.arrays import Arrays
from fem_flow.core.errors import FileError
from fem_flow.core.files import PathLike, atomic_path

FORMAT_VERSION = 2


def write_arrays(file: PathLike, kind: str, arrays: Arrays) -> None:
    entries = dict(_flattened(arrays | {"fem_flow_map": FORMAT_VERSION, "kind": kind}))
    entries["checksum"] = np.array(_checksum(entries))
    with atomic_path(file) as draft, draft.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **entries)


def read_arrays(file: PathLike) -> tuple[str, Arrays]:
    """The kind of map in a file, and its arrays."""
    try:
        with open(file, "rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:  # noqa: PTH123
            version = int(archive["fem_flow_map"])
            if version > FORMAT_VERSION:
                raise FileError(
                    f"{file} has map format {version}, from a newer fem_flow; this one reads up to {FORMAT_VERSION}. "
                    "Upgrade fem_flow."
                )
            entries = dict(archive)
            if (version > 1 or "checksum" in entries) and int(entries.pop("checksum")) != _checksum(entries):
                raise FileError(f"{file} is damaged: its arrays were changed after it was saved. Save the map again.")
            arrays: Arrays = {}
            for name, array in entries.items():
                *folders, leaf = name.split("/")
                branch = arrays
                for folder in folders:
                    branch = branch.setdefault(folder, {})
                branch[leaf] = array
            return str(arrays["kind"]), arrays
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror or error}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        AttributeError,
        KeyError,
        MemoryError,
        TypeError,
        ValueError,
    ) as error:
        raise FileError(f"{file} is truncated, damaged or not a saved map. Save the map again.") from error


def _checksum(entries: dict[str, np.ndarray]) -> int:
    """The archive's own checksums are of one array each, and so pass a file in which an array was replaced."""
    checksum = 0
    for name, array in sorted(entries.items()):
        checksum = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum


def _flattened(arrays: Arrays, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in arrays.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}/")
        else:
            yield prefix + name, np.asarray(value)
