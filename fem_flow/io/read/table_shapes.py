"""The shapes in a table: a column of WKT, or rings with a vertex in each row."""

import csv
import re
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from unicodedata import normalize

import numpy as np
import shapely

from fem_flow.core.arguments import MAX_VERTICES
from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import FileError, LimitError
from fem_flow.geometry.bodies.coordinates import check_points
from fem_flow.geometry.boundary.outlines import nested
from fem_flow.geometry.globe.systems import LON_LAT
from fem_flow.io.read.errors import MAX_SHAPE_BYTES
from fem_flow.io.read.features import Feature
from fem_flow.io.read.gis import WKT_START, read_wkt, wkt_feature
from fem_flow.io.read.table import DELIMITERS, SAMPLE_LINES, SUMMARY, Table, split_rows
from fem_flow.io.read.table_numbers import is_number
from fem_flow.io.read.text import opened

# The names of columns that tell features apart, and of those that tell apart the rings of one.
FEATURE_COLUMN = re.compile(r"(feature|poly|polygon|shape|object|parcel|region|f)?[ _]?(id|name)?", re.IGNORECASE)
RING_COLUMN = re.compile(r"(vertex_)?(ring|part|group|piece|loop|hole)[ _]?(id|ring|no)?|L[123]", re.IGNORECASE)
LEAST_CORNERS = 3


def read_table(file: Path, planar: bool) -> list[Feature]:
    return _wkt_features(file) if has_wkt(file) else _ring_features(file)


def has_wkt(file: Path) -> bool:
    return any(map(WKT_START.search, _first_lines(file)))


def _first_lines(file: Path) -> list[str]:
    with opened(file) as stream:
        return [normalize("NFKC", line) for line in islice(stream, SAMPLE_LINES)]


def _wkt_features(file: Path) -> list[Feature]:
    """One for each row."""
    lines = [line.strip() for line in _first_lines(file) if line.strip()]
    if WKT_START.match(lines[0]) and lines[0][-1] in "(),":
        return read_wkt(file, False)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_SHAPE_BYTES))  # a coast is one cell
    example = re.sub(r"SRID=\d+;|\(.*\)|\".*?\"", "", next(filter(WKT_START.search, lines)))
    with opened(file) as stream:
        rows = [row for row in split_rows(stream, max(DELIMITERS[:-1], key=example.count)) if any(row)]
    places = ((row, k) for row in rows for k, cell in enumerate(row) if WKT_START.match(normalize("NFKC", cell)))
    if not (first := next(places, None)):
        raise FileError("It holds WKT, but not as a cell of its own. Check its separators and quotes.")
    # Another column may hold the centroid.
    column = next((k for k, cell in enumerate(first[0]) if re.match(r"[^(]*POLYGON.*\(", cell, re.I)), first[1])
    rows = [row for row in rows if "(" in "".join(row[column:]) or not _is_remark(row, len(first[0]))]
    worded = takewhile(lambda row: row[column] and "(" not in row[column] and not any(map(is_number, row)), rows[1:])
    headers = [rows[0], *worded] if "(" not in rows[0][column] else []
    names = headers[-1] if headers else []
    features = []
    for number, row in enumerate(row for row in rows if row not in headers):
        properties = {name: cell for k, (name, cell) in enumerate(zip(names, row, strict=False)) if k != column}
        if (text := row[column]).count("(") != text.count(")"):
            raise FileError(f"The geometry in row {number + 1} is cut short. Put it in quotes, or export it again.")
        features.append(wkt_feature(number, text, properties) if text else Feature(str(number), None, properties))
    return features


def _is_remark(row: list[str], width: int) -> bool:
    """A title, a note or a row of totals."""
    return len(row) < width or (width > 1 and not any(row[1:])) or SUMMARY.match(row[0]) is not None


def _ring_features(file: Path) -> list[Feature]:
    table = Table.find(file, 2)
    chunks = list(islice(table.chunks(MAX_VERTICES // 10, with_others=True), 11))
    if len(chunks) > 10:
        raise LimitError(f"It has more lines than the limit of {MAX_VERTICES:,} vertices. Simplify the outline.")
    points, crs = np.concatenate([rows.points for rows in chunks]), LON_LAT if table.in_degrees else None
    if len(points) < LEAST_CORNERS or not np.isfinite(points).all():
        return [Feature(file.stem, points, crs=crs)]  # which `domain` refuses, with the cause
    check_points(points)
    offsets = np.cumsum([0] + [len(rows.points) for rows in chunks])
    gaps = np.array([start + gap for start, rows in zip(offsets, chunks, strict=False) for gap in rows.gaps], np.int64)
    others = {name: np.concatenate([rows.others[name] for rows in chunks]) for name in chunks[0].others}
    breaks, label = _ring_starts(points, gaps, others)
    outlines, starts = np.array([shapely.Polygon(ring) for ring in np.split(points, breaks)]), np.append(0, breaks)
    names = others[label][starts] if label else np.full(len(starts), file.stem)
    return [
        Feature(
            name,
            shapely.geometrycollections(nested(outlines[names == name])) if len(breaks) else outlines[0],
            {column: cells[starts[names == name][0]] for column, cells in others.items()} if label else {},
            crs=crs,
        )
        for name in dict.fromkeys(names.tolist())
    ]


def _ring_starts(points: Floats, gaps: Ints, others: dict[str, np.ndarray]) -> tuple[Ints, str | None]:
    """The rows that begin a further ring, and the column that names the features, if there is one."""
    changes = {name: np.flatnonzero(cells[1:] != cells[:-1]) + 1 for name, cells in others.items()}
    for name in filter(RING_COLUMN.fullmatch, changes):
        if len(changes[name]) < len(points) / 2 and not _leave_rings(changes[name], len(points)):
            raise FileError(
                f"The column {name!r} gives a ring fewer than {LEAST_CORNERS} vertices. Correct or remove it."
            )
    changes = {name: rows for name, rows in changes.items() if len(rows) and _leave_rings(rows, len(points))}
    label = next((name for name in changes if FEATURE_COLUMN.fullmatch(name)), None)
    stated = [rows for name, rows in changes.items() if name == label or RING_COLUMN.fullmatch(name)]
    breaks = np.unique(np.concatenate([_after_closed_rings(points), *stated]))
    signs = {"the blank lines": gaps} | {f"the column {name!r}": rows for name, rows in changes.items()}
    for sign, rows in signs.items():
        finer = np.union1d(breaks, rows[(rows > 0) & (rows < len(points))])
        if len(finer) > len(breaks) and _leave_rings(finer, len(points)) and _are_rings(points, finer, breaks, sign):
            breaks = finer
    return breaks, label


def _after_closed_rings(points: Floats) -> Ints:
    """Where each further ring begins, if the rows are nothing but rings that end at their first vertex."""
    rows, starts = points.tolist(), [0]
    with suppress(ValueError):  # the last does not close
        while starts[-1] < len(rows):
            starts.append(rows.index(rows[starts[-1]], starts[-1] + LEAST_CORNERS) + 1)
        return np.array(starts[1:-1], np.int64)
    return np.zeros(0, np.int64)


def _leave_rings(breaks: Ints, count: int) -> bool:
    return bool(np.diff(breaks, prepend=0, append=count).min() >= LEAST_CORNERS)


def _are_rings(points: Floats, finer: Ints, breaks: Ints, sign: str) -> bool:
    """Whether the `finer` runs of rows are rings of their own, or the breaks between them mean nothing."""
    runs, wholes = np.split(points, finer), np.split(points, breaks)
    if all((run[0] == run[-1]).all() for run in runs):
        return True
    if all((whole[0] == whole[-1]).all() for whole in wholes):
        return False
    apart, joined = (np.array([shapely.Polygon(ring) for ring in rings]) for rings in (runs, wholes))
    if not (shapely.is_valid(apart).all() and shapely.is_valid(joined).all()):
        return bool(shapely.is_valid(apart).all())
    if shapely.length(joined).sum() < shapely.length(apart).sum():  # cutting an outline apart adds long chords
        return False
    raise FileError(
        f"It may be one ring, or {len(runs)} that {sign} set apart. For one, remove that; for several, repeat each "
        "ring's first vertex at its end."
    )
