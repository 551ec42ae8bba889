"""Coordinates from delimited text, as people and spreadsheets save it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import TextIO

import numpy as np

from fem_flow.core.arguments import MAX_VERTICES
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError, LimitError
from fem_flow.io.read.table_columns import named_columns, numeric_columns
from fem_flow.io.read.table_numbers import decimal_mark, is_number, number

TABLE_SUFFIXES = [".csv", ".tsv", ".txt", ".xy", ".xyz"]
SAMPLE_LINES = 300  # the layout is read off these
DELIMITERS = [";", "\t", "|", ",", " "]  # a space stands for any run of white space

_SUMMARY = re.compile(r"^\W*(grand total|subtotal|totals?|sum|mean|average)\b", re.IGNORECASE | re.MULTILINE)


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
        with _opened(file) as stream:
            lines = list(islice(stream, SAMPLE_LINES))
        if 8 * "".join(lines).count("\0") > sum(map(len, lines)):
            raise FileError("It is not UTF-8 text; save it as CSV UTF-8.")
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
            columns = numeric_columns([rows[k] for k in numeric], dim)
            width = mode(len(rows[k]) for k in numeric)
        # Titles and units come first. The points begin with the first row that has any number in their columns.
        cells = [[] if _is_comment(row) else [row[c] for c in columns if c < len(row)] for row in rows]
        start = next((k for k in range(at + 1, len(rows)) if any(map(is_number, cells[k]))), numeric[-1])
        decimal = decimal_mark(chain.from_iterable(cells[start:]), delimiter)
        return cls(file, delimiter, decimal, start, header, width, columns, in_degrees)

    def ring(self) -> Floats:
        chunks = list(islice(self.chunks(MAX_VERTICES // 10), 11))
        if len(chunks) > 10:
            raise LimitError(f"It has more lines than the limit of {MAX_VERTICES:,} vertices. Simplify the outline.")
        return np.concatenate(chunks)

    def chunks(self, size: int) -> Iterator[Floats]:
        """The points of each `size` lines."""
        with _opened(self.file) as stream:
            done = len(list(islice(stream, self.skipped)))
            while lines := list(islice(stream, size)):
                if (points := self._regular(lines)) is None:
                    points = self._irregular(lines, stream, done)
                done += len(lines)
                yield points

    def _regular(self, lines: list[str]) -> Floats | None:
        """NumPy's fast reading of lines that are all alike, or None."""
        text = "".join(lines)
        cells = len(text.split()) if self.delimiter == " " else text.count(self.delimiter) + len(lines)
        if cells != self.width * len(lines) or '"' in text or "#" in text or _SUMMARY.search("".join(lines[-9:])):
            return None
        if self.decimal == ",":
            if "." in text:
                return None
            lines = text.replace(",", ".").split("\n")
        with suppress(ValueError):
            return np.loadtxt(lines, delimiter=self.delimiter.strip(" ") or None, usecols=self.columns, ndmin=2)
        return None

    def _irregular(self, lines: list[str], stream: TextIO, done: int) -> Floats:
        """Row by row, so as to pass over what is not a point, and to name the line of any fault."""
        points, queue, note = [], enumerate(lines, done + 1), None
        for line_number, line in queue:
            row = _cells(line, self.delimiter, chain((following for _, following in queue), stream))
            if not any(row) or _is_comment(row) or row == self.header:
                continue
            cells = [row[column] if column < len(row) else "" for column in self.columns]
            point = [number(cell, self.decimal) for cell in cells]
            where = f"Line {line_number}, {line.strip()[:60]!r},"
            if not any(row[1:]) and " " in row[0] and not row[0][0].isdigit():
                note = note or where  # a sentence, which may close the table
            elif note:
                raise FileError(f"{note} is not a point. Remove it.")
            elif _SUMMARY.match(row[0]):
                raise FileError(f"{where} looks like a summary, not a point. Remove it.")
            elif any(row[self.width :]):
                raise FileError(f"{where} has {len(row)} cells, not {self.width}. Check its separators.")
            elif None in point:
                raise FileError(f"{where} has {cells[point.index(None)]!r} for a coordinate. Give a number.")
            else:
                points.append(point)
        return np.array(points, dtype=np.float64).reshape(-1, len(self.columns))


def _opened(file: Path) -> TextIO:
    return file.open(encoding="utf-8-sig", errors="replace")  # only names and notes can hold anything but ASCII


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


def _is_point(row: list[str], dim: int) -> bool:
    return sum(map(is_number, row)) >= dim and not _is_comment(row)


def _fit(lines: list[str], delimiter: str, dim: int) -> float:
    """How well a delimiter cuts the lines into numbers, with none left over in the other cells."""
    rows = [row for row in _rows(lines, delimiter) if _is_point(row, dim)]
    broken = sum(
        not is_number(cell) and re.search(r"\d[;\t|, ]+[-+.]?\d", cell) is not None for row in rows for cell in row
    )
    return len(rows) - broken / (1 + sum(map(len, rows)))
