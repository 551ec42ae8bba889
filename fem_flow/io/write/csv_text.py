"""Rows of CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_row(cells: Iterable[object]) -> bytes:
    """One line. Text is quoted, and gains an apostrophe where a spreadsheet would run it as a formula."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(map(_inert, cells))
    return line.getvalue().encode(errors="replace")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
