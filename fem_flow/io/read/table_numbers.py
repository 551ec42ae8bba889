"""Numbers as spreadsheets write them: with either decimal mark, and perhaps with their digits in groups."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from fem_flow.core.errors import FileError

_PLAIN = str.maketrans({"−": "-", "–": "-", "’": "'", "°": None})
_NUMERALS = {
    mark: re.compile(
        rf"[+-]?(((\d+|[1-9]\d?\d?([{other}' ]\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|nan|inf|infinity)",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}


def number(cell: str, mark: str) -> float | None:
    """The value of a cell under this decimal mark, or None if it is not a number."""
    text = normalize("NFKC", cell).translate(_PLAIN).strip()
    if not _NUMERALS[mark].fullmatch(text):
        return None
    return float(re.sub(r"[,' ]", "", text) if mark == "." else re.sub(r"[.' ]", "", text).replace(",", "."))


def is_number(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The mark under which all these cells are numbers. It is an error to have to guess at 1,234."""
    numerals = list(filter(is_number, cells))
    against = {mark: next((cell for cell in numerals if number(cell, mark) is None), None) for mark in ".,"}
    if against["."] and against[","]:
        raise FileError(f"It has both {against['.']!r} and {against[',']!r}. Use one decimal mark throughout.")
    if against["."] or against[","]:
        return "," if against["."] else "."
    with_comma, with_point = ([cell for cell in numerals if mark in cell] for mark in ",.")
    if with_comma and (with_point or delimiter != ";"):
        raise FileError(f"The comma in {with_comma[0]!r} may mark decimals or thousands. Write plain numbers: 1234.5")
    return "," if with_comma else "."
