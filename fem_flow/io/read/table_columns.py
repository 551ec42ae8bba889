"""Which columns of a table hold the coordinates."""

import re

import numpy as np

from fem_flow.core.errors import FileError
from fem_flow.io.read.table_numbers import is_number

AXIS_NAMES = [
    "x|xcoord|xcoordinate|points0|e|east|easting|este|est|ost|rechtswert",
    "y|ycoord|ycoordinate|points1|n|north|northing|norte|nord|hochwert",
    "z|zcoord|zcoordinate|points2",
]
DEGREE_NAMES = [
    "lon|long|lng|(decimal|gps)?longitud(e|ine)?|l(ä|ae)ngengrad|lengtegraad|długość|boylam|долгота|经度|経度|경도",
    "lat|(decimal|gps)?latitud(e|ine)?|breitengrad|breedtegraad|szerokość|enlem|широта|纬度|緯度|위도",
]
# These also name the sides of a thing, so they count only where nothing else names the coordinates.
LOOSE_DEGREE_NAMES = [r"l(ä|ae)nge|lengte|long?\w*", r"breite|breedte|lat\w*"]


def named_columns(header: list[str], dim: int) -> tuple[list[int], bool] | None:
    """The columns that a header names as coordinates, and whether they are longitude and latitude."""
    axes = _matches(header, AXIS_NAMES[:dim])
    degrees = _matches(header, DEGREE_NAMES) if dim == 2 else None
    if axes and degrees and axes != degrees:
        raise FileError("It has both x, y and longitude, latitude columns. Keep one pair.")
    if dim == 2 and not (axes or degrees) and (loose := _matches(header, LOOSE_DEGREE_NAMES)):
        names = " and ".join(repr(header[k]) for k in loose)
        raise FileError(f"{names} may be degrees or flat coordinates. Name them lon and lat, or x and y.")
    if header[:1] == [""] and header[1:] == list(map(str, range(dim))):  # an unnamed pandas frame
        return list(range(1, dim + 1)), False
    return (degrees, True) if degrees else (axes, False) if axes else None


def numeric_columns(rows: list[list[str]], dim: int) -> list[int]:
    """The `dim` columns of numbers, besides a running index and a last one that is the same throughout."""
    width = max(map(len, rows))
    cells = [[row[k] if k < len(row) else "" for row in rows] for k in range(width)]
    columns = [k for k in range(width) if 2 * sum(map(is_number, cells[k])) > len(rows)]
    if len(columns) > dim and len(rows) > 2:
        if len(set(cells[columns[-1]])) == 1:
            columns.pop()
        first = cells[columns[0]]
        if len(columns) > dim and all(map(str.isdecimal, first)) and (np.diff(list(map(int, first))) == 1).all():
            columns.pop(0)
    if len(columns) != dim:
        names = ",".join("xyz"[:dim])
        raise FileError(f"It has {len(columns)} columns of numbers. Name the {dim} coordinates {names} in a header.")
    return columns


def _matches(header: list[str], patterns: list[str]) -> list[int] | None:
    """For each pattern, the column of that name, or else the one with it as a word, as in `POINT_X` or `x (m)`."""
    words = [re.findall(r"[^\W_]+", re.sub(r"\(.*\)|\[.*\]", "", name.lower())) for name in header]
    columns = []
    for pattern in patterns:
        initial, _, _ = pattern.partition("|")
        found = (
            [k for k, name in enumerate(words) if name == [initial]]
            or [k for k, name in enumerate(words) if re.fullmatch(pattern, "".join(name))]
            or [k for k, name in enumerate(words) if any(re.fullmatch(pattern, word) for word in name)]
        )
        columns.append(found)
    if not all(columns) or len({found[0] for found in columns}) < len(patterns):
        return None
    for found in columns:
        if len(found) > 1:
            raise FileError(f"Either {header[found[0]]!r} or {header[found[1]]!r} may be a coordinate. Rename one.")
    return [found[0] for found in columns]
