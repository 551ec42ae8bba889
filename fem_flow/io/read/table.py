"""Coordinates from delimited text, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple, TextIO

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError
from fem_flow.io.read.table_columns import named_columns, numeric_columns
from fem_flow.io.read.table_numbers import decimal_mark, is_number, number
from fem_flow.io.read.text import opened

TABLE_SUFFIXES = [".csv", ".tsv", ".txt", ".xy", ".xyz"]
SAMPLE_LINES = 300  # the layout is read off these
DELIMITERS = [";", "\t", "|", ",", " "]  # a space stands for any run of white space
SUMMARY_ROUNDING = 1e-3  # of the points' extent

SUMMARY = re.compile(r"^\W*(grand total|subtotal|totals?|sum|mean|average)\b", re.IGNORECASE | re.MULTILINE)


class Rows(NamedTuple):
    points: Floats
    others: dict[str, np.ndarray]
    """The text of each other column."""
    gaps: list[int]
    """The number of points before each blank line, comment or repeated header."""


@dataclass(frozen=True)
class Table:
    """Where the coordinates stand in a file: after `skipped` lines, in these `columns` of rows `width` wide."""

    file: Path
    delimiter: str
    decimal: str
    skipped: int
    header: list[str]
    width: int
    columns: list[int]
    in_degrees: bool

    @classmethod
    def find(cls, file: Path, dim: int) -> Table:
        with opened(file) as stream:
            lines = list(islice(stream, SAMPLE_LINES))
        if 8 * "".join(lines).count("\0") > sum(map(len, lines)):
            raise FileError("It is not text, or is UTF-16 with no byte order mark. Save it as CSV UTF-8.")
        delimiter = max(DELIMITERS, key=lambda delimiter: _fit(lines, delimiter, dim))
        rows = _rows(lines, delimiter)
        numeric = [k for k, row in enumerate(rows) if _is_point(row, dim)]
        if not numeric:
            raise FileError(f"No line holds {dim} numbers. Give one point a line, such as {'1.5,' * (dim - 1)}2.5")
        headers = _rows([line.lstrip("#% ") for line in lines[: numeric[-1]]], delimiter)
        named = next(((k, found) for k, row in enumerate(headers) if (found := named_columns(row, dim))), None)
        if named:
            at, (columns, in_degrees) = named
            header, width = headers[at], len(headers[at])
        else:
            at, header, in_degrees = -1, [], False
            plain = [rows[k] for k in numeric if not _is_comment(rows[k])] or [rows[k] for k in numeric]
            columns = numeric_columns(plain, dim)
            width = mode(map(len, plain))
        # Titles and units come first. The points begin with the first row that has any number in their columns.
        skip = [_is_comment(row) and not (named and _is_label(row) and len(row) == width) for row in rows]
        cells = [[] if skip[k] else [row[c] for c in columns if c < len(row)] for k, row in enumerate(rows)]
        start = next((k for k in range(at + 1, len(rows)) if any(map(is_number, cells[k]))), numeric[-1])
        decimal = decimal_mark(chain.from_iterable(cells[start:]), delimiter)
        return cls(file, delimiter, decimal, start, header, width, columns, in_degrees)

    @property
    def other_columns(self) -> dict[int, str]:
        """The place and a distinct name of each column that is not a coordinate."""
        names: dict[int, str] = {}
        for k in range(self.width):
            name = self.header[k] if self.header else ""
            if k not in self.columns:
                names[k] = name if name and name not in names.values() else f"{name or 'column'}_{k + 1}"
        return names

    def chunks(self, size: int, with_others: bool = False) -> Iterator[Rows]:
        """The rows of each `size` lines."""
        names = self.other_columns if with_others else {}
        totals = np.zeros(len(self.columns) + 1)  # of each coordinate, and last the count
        with opened(self.file) as stream:
            done = len(list(islice(stream, self.skipped)))
            while lines := list(islice(stream, size)):
                gaps: list[int] = []
                if (points := self._regular(lines)) is None:
                    points, rows, gaps = self._irregular(lines, stream, done, totals)
                else:
                    rows = [line.split(self.delimiter.strip(" ") or None) for line in lines] if names else []
                done += len(lines)
                totals += [*points.sum(axis=0), len(points)]
                others = {name: [row[k].strip() if k < len(row) else "" for row in rows] for k, name in names.items()}
                yield Rows(points, {name: np.array(cells, object) for name, cells in others.items()}, gaps)

    def _regular(self, lines: list[str]) -> Floats | None:
        """NumPy's fast reading of lines that are all alike, or None."""
        text = "".join(lines)
        cells = len(text.split()) if self.delimiter == " " else text.count(self.delimiter) + len(lines)
        if cells != self.width * len(lines) or '"' in text or "#" in text or SUMMARY.search("".join(lines[-9:])):
            return None
        if self.decimal == ",":
            if "." in text:
                return None
            lines = text.replace(",", ".").split("\n")
        with suppress(ValueError):
            return np.loadtxt(lines, delimiter=self.delimiter.strip(" ") or None, usecols=self.columns, ndmin=2)
        return None

    def _irregular(
        self, lines: list[str], stream: TextIO, done: int, totals: Floats
    ) -> tuple[Floats, list[list[str]], list[int]]:
        """Row by row, so as to pass over what is not a point, and to name the line of any fault."""
        points: list[list[float | None]] = []
        rows, gaps, queue, note = [], [], enumerate(lines, done + 1), None
        for line_number, line in queue:
            row = _cells(line, self.delimiter, chain((following for _, following in queue), stream))
            cells = [row[column] if column < len(row) else "" for column in self.columns]
            point = [number(cell, self.decimal) for cell in cells]
            labelled = bool(self.header) and None not in point and len(row) == self.width
            if not any(row) or row == self.header or (_is_comment(row) and not (labelled and _is_label(row))):
                gaps.append(len(points))
                continue
            where = f"Line {line_number}, {line.strip()[:60]!r},"
            if not any(row[1:]) and " " in row[0] and not row[0][0].isdigit():
                note = note or where  # a sentence, which may close the table
            elif note:
                raise FileError(f"{note} is not a point. Remove it.")
            elif SUMMARY.match(row[0]) and (not labelled or _sums_up(np.array([*points, point]), totals)):
                raise FileError(f"{where} looks like a summary, not a point. Remove it.")
            elif any(row[self.width :]):
                raise FileError(f"{where} has {len(row)} cells, not {self.width}. Check its separators.")
            elif None in point:
                raise FileError(f"{where} has {cells[point.index(None)]!r} for a coordinate. Give a number.")
            else:
                points.append(point)
                rows.append(row)
        return np.array(points, dtype=np.float64).reshape(-1, len(self.columns)), rows, gaps


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """The cells of each row, which may take several lines."""
    queue = iter(lines)
    return (_cells(line, delimiter, queue) for line in queue)


def _sums_up(points: Floats, totals: Floats) -> bool:
    """Whether the last point is the sum or the mean of all before it, as a spreadsheet would round it."""
    sums, count = totals[:-1] + points[:-1].sum(axis=0), totals[-1] + len(points) - 1
    spread = SUMMARY_ROUNDING * np.ptp(points[:-1], axis=0).max() if len(points) > 1 else 0
    return count > 1 and any(np.allclose(points[-1], value, rtol=1e-12, atol=spread) for value in (sums, sums / count))


def _cells(line: str, delimiter: str, following: Iterable[str] = ()) -> list[str]:
    """A quoted cell may run on into the following lines."""
    line = " ".join(line.split()) if delimiter == " " else line
    row = next(csv.reader(chain([line], following), delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip(" \t\n\ufeff\x1a\u00a0\u200b") for cell in row]


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """One for each line. A row that takes several lines stands at its first, and leaves the others empty."""
    rows: list[list[str]] = [[] for _ in lines]
    queue = enumerate(lines)
    for k, line in queue:
        rows[k] = _cells(line, delimiter, (following for _, following in queue))
    return rows


def _is_comment(row: list[str]) -> bool:
    """A leading # may also begin a label, such as #3, or a spreadsheet's #N/A."""
    return bool(row) and re.match(r"(#|%|//|```)(?!\d+$|[A-Z/0]+[!?]$|N/A)", row[0]) is not None


def _is_label(row: list[str]) -> bool:
    """Whether a row that looks like a comment may be data, if it fits under a header."""
    return row[0].startswith("#") and row[0] != "#"


def _is_point(row: list[str], dim: int) -> bool:
    return sum(map(is_number, row)) >= dim and (not _is_comment(row) or _is_label(row))


def _fit(lines: list[str], delimiter: str, dim: int) -> float:
    """How well a delimiter cuts the lines into numbers, with none left over in the other cells."""
    rows = [row for row in _rows(lines, delimiter) if _is_point(row, dim)]
    broken = sum(
        not is_number(cell) and re.search(r"\d[;\t|, ]+[-+.]?\d", cell) is not None for row in rows for cell in row
    )
    return len(rows) - broken / (1 + sum(map(len, rows)))
