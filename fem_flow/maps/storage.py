"""The map file: a NumPy archive of plain arrays, whose names nest with slashes. Nothing in it is pickled."""

import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from fem_flow.core.arrays import Arrays
from fem_flow.core.errors import FileError
from fem_flow.core.files import PathLike, atomic_path

FORMAT_VERSION = 1


def write_arrays(file: PathLike, kind: str, arrays: Arrays) -> None:
    entries = dict(_flattened({"fem_flow_map": FORMAT_VERSION, "kind": kind, **arrays}))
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
            arrays: Arrays = {}
            for name in archive.files:
                *folders, leaf = name.split("/")
                branch = arrays
                for folder in folders:
                    branch = branch.setdefault(folder, {})
                branch[leaf] = archive[name]
            return str(arrays["kind"]), arrays
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise FileError(f"{file} is truncated, damaged or not a saved map. Save the map again.") from error


def _flattened(arrays: Arrays, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in arrays.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value
