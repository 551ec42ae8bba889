"""Points on their way to a file: in blocks, with their other columns and their axes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import orjson

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError

Tags = Mapping[str, int | str | np.ndarray]
Block = tuple[Floats, Tags]
"""Points, and further columns: each a shared value, or an array with one for each point. Blocks have the same names."""

ROWS = 2**14  # formatted at once, which keeps their text in the processor's cache


class Axes(NamedTuple):
    """The names of the coordinates, and their reference system."""

    names: Sequence[str]
    crs: str | None = None


def short_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    for points, tags in blocks:
        for start in range(0, len(points), ROWS):
            rows = slice(start, start + ROWS)
            if not np.isfinite(points[rows]).all():
                raise InputError("Points must be finite to be written. Remove NaN and infinite coordinates.")
            yield points[rows], {name: tag[rows] if isinstance(tag, np.ndarray) else tag for name, tag in tags.items()}


def columns(points: Floats, tags: Tags) -> dict[str, np.ndarray]:
    """Each tag with a value for each point. Text is held as objects."""
    return {name: np.full(len(points), tag, object if isinstance(tag, str) else None) for name, tag in tags.items()}


def numeric_columns(points: Floats, tags: Tags) -> dict[str, np.ndarray]:
    return {name: column for name, column in columns(points, tags).items() if column.dtype.kind in "biuf"}


def number_lines(numbers: np.ndarray) -> bytes:
    """A line for each row. orjson gives the shortest digits that read back exactly, far faster than `repr`."""
    text = np.frombuffer(orjson.dumps(numbers.ravel(), option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)[1:].copy()
    text[np.flatnonzero(text == ord(","))[numbers.shape[1] - 1 :: numbers.shape[1]]] = text[-1] = ord("\n")
    return text.tobytes()
