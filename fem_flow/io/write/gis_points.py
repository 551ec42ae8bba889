"""Points to GeoJSON, in longitude and latitude, and to GeoPackage, in their own system."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import orjson
import shapely

from fem_flow.geometry.globe.systems import LON_LAT, converted, ellipsoid_of
from fem_flow.io.write.blocks import Axes, Block, columns, number_lines, short_blocks

# Text that is a number and loses nothing by becoming one, unlike a postcode's leading zero or a 20-digit identifier.
PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+][0-9]{1,2})?")
LAYER_ROWS = 2**18  # in one transaction


def write_geojson(file: Path, blocks: Iterable[Block], axes: Axes) -> None:
    """RFC 7946 has no other system than longitude and latitude on WGS 84."""
    head, neck = b'\n{"type":"Feature","properties":', b',"geometry":{"type":"Point","coordinates":['
    target = LON_LAT if axes.crs and ellipsoid_of(axes.crs).is_the_earths else None
    with file.open("wb") as stream:
        stream.write(b'{"type":"FeatureCollection","features":[')
        for number, (points, tags) in enumerate(short_blocks(blocks)):
            lines = number_lines(converted(points, axes.crs, target))[:-1]
            if any(isinstance(tag, np.ndarray) for tag in tags.values()):
                rows = zip(*(map(_typed, column.tolist()) for column in columns(points, tags).values()), strict=True)
                openings = (head + _json(dict(zip(tags, row, strict=True))) + neck for row in rows)
                features = b"]}},".join(map(bytes.__add__, openings, lines.splitlines(), strict=True))
            else:
                opening = head + _json(tags) + neck
                features = opening + lines.replace(b"\n", b"]}}," + opening)
            stream.write((b"," if number else b"") + features + b"]}}")
        stream.write(b"\n]}\n")


def write_geopackage(file: Path, blocks: Iterable[Block], axes: Axes) -> None:
    """All the points are held, since a column's type is known only from all its values."""
    import pyogrio

    held = [(points, columns(points, tags)) for points, tags in short_blocks(blocks)] or [(np.zeros((0, 2)), {})]
    points, names = np.concatenate([points for points, _ in held]), list(held[0][1])
    fields = [_field(np.concatenate([tags[name] for _, tags in held])) for name in names]
    key = "fem_flow_fid" if "fid" in map(str.lower, names) else "fid"  # a column of the key's name would become the key
    options = {"driver": "GPKG", "geometry_type": "Point", "crs": axes.crs, "layer_options": {"FID": key}}
    with warnings.catch_warnings(action="ignore"):  # of points that have no system
        for start in range(0, len(points) or 1, LAYER_ROWS):
            rows = slice(start, start + LAYER_ROWS)
            shapes, data = shapely.to_wkb(shapely.points(points[rows])), [field[rows] for field in fields]
            try:
                pyogrio.raw.write(file, shapes, data, names, append=start > 0, layer="points", **options)
            except RuntimeError as error:
                raise OSError(str(error)) from error


def _json(properties: object) -> bytes:
    return orjson.dumps(properties, default=str, option=orjson.OPT_SERIALIZE_NUMPY)


def _typed(cell: object) -> object:
    return orjson.loads(cell) if isinstance(cell, str) and PLAIN_NUMBER.fullmatch(cell) else cell


def _field(column: np.ndarray) -> np.ndarray:
    if column.dtype != object:
        return column
    cells = [np.nan if cell in (None, "") else _typed(cell) for cell in column]
    if all(isinstance(cell, int | float) for cell in cells):
        return np.array(cells)
    return np.array([cell if cell is None else str(cell) for cell in column], object)
