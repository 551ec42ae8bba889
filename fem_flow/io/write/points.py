"""Points to a file in the format of its suffix, with every digit, one block at a time."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import as_points
from fem_flow.core.errors import InputError
from fem_flow.core.files import PathLike, atomic_path
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import crs_of
from fem_flow.geometry.globe.systems import LON_LAT, crs_text, is_lon_lat
from fem_flow.io.write.blocks import Axes, Block, columns, number_lines, numeric_columns, short_blocks
from fem_flow.io.write.gis_points import write_geojson, write_geopackage
from fem_flow.io.write.vtu_points import write_vtu

Writer = Callable[[Path, Iterable[Block], Axes], None]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NUMERAL = re.compile(r"([-+]?[0-9.,]+([eE][-+]?[0-9]+)?)?")


def write_points(file: PathLike, points: ArrayLike, geographic: bool = False, crs: object = None) -> None:
    """Write points to a file.

    Args:
        file: Its suffix gives its format.
        points: (n, dim).
        geographic: Whether the points are degrees, on WGS 84 unless `crs` is given. A CSV of degrees is headed lon and
            lat.
        crs: Their coordinate system, such as `domain.crs`. A GeoPackage keeps it, and GeoJSON is converted from it to
            longitude and latitude.
    """
    array, system = np.atleast_2d(points), crs_text(crs) or (LON_LAT if geographic else None)
    axes = Axes(axis_names(array.shape[-1], is_lon_lat(system)), system)
    write_blocks(file, [(as_points(array, array.shape[-1]), {})], axes)


def write_blocks(file: PathLike, blocks: Iterable[Block], axes: Axes) -> None:
    """Likewise for points that need not fit in memory. NPY and VTU keep only the tags that are numbers."""
    writer = point_writer(file, len(axes.names))
    with atomic_path(file) as draft:
        writer(draft, blocks, axes)


def axes_of(body: Body) -> Axes:
    return Axes(axis_names(body.dim, body.inner_frame.geographic), crs_of(body))


def axis_names(dim: int, geographic: bool = False) -> list[str]:
    if geographic and dim == 2:
        return ["lon", "lat"]
    return list("xyz"[:dim]) if dim <= 3 else [f"x{axis}" for axis in range(dim)]


def point_writer(file: PathLike, dim: int) -> Writer:
    """The writer for a file's suffix, or an error if there is none for points of this dimension."""
    suffix = Path(file).suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"Points are written as {', '.join(WRITERS)}, and {Path(file).name} is none of these.")
    if (suffix in (".geojson", ".gpkg") and dim != 2) or (suffix == ".vtu" and dim > 3):
        raise InputError(f"A {suffix} file cannot hold points in {dim}D. Use .csv or .npy.")
    return WRITERS[suffix]


def stream_csv(stream: BinaryIO, blocks: Iterable[Block], axes: Axes) -> None:
    header = True
    for points, tags in short_blocks(blocks):
        if header:
            stream.write(
                b",".join(name.encode() if name.isidentifier() else _cell(name) for name in [*axes.names, *tags])
            )
            stream.write(b"\n")
            header = False
        lines = number_lines(points)
        if any(isinstance(tag, np.ndarray) for tag in tags.values()):
            rows = zip(lines.splitlines(), *map(_cells, columns(points, tags).values()), strict=True)
            lines = b"\n".join(map(b",".join, rows)) + b"\n"
        elif tags:
            lines = lines.replace(b"\n", b"," + csv_row(tags.values()))
        stream.write(lines)
    if header:
        stream.write(",".join(axes.names).encode() + b"\n")


def write_csv(file: Path, blocks: Iterable[Block], axes: Axes) -> None:
    with file.open("wb") as stream:
        stream_csv(stream, blocks, axes)


def write_npy(file: Path, blocks: Iterable[Block], axes: Axes) -> None:
    def write_header(rows: int, columns: int) -> None:  # NumPy pads it, so that the number of rows can grow
        np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": (rows, columns)})

    count, width = 0, len(axes.names)
    with file.open("wb") as stream:
        write_header(count, width)
        for points, tags in short_blocks(blocks):
            if numbers := numeric_columns(points, tags):
                points = np.column_stack([points, *numbers.values()])
            stream.write(np.ascontiguousarray(points, "<f8").data)
            count, width = count + len(points), points.shape[1]
        stream.seek(0)
        write_header(count, width)


WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".npy": write_npy,
    ".vtu": write_vtu,
    ".geojson": write_geojson,
    ".gpkg": write_geopackage,
}
TEXT_SUFFIXES = ".csv", ".geojson", ".gpkg"  # whose columns may hold text


def csv_row(cells: Iterable[object]) -> bytes:
    return b",".join(map(_cell, cells)) + b"\n"


def _cells(column: np.ndarray) -> list[bytes]:
    if column.dtype.kind in "iuf":
        return number_lines(column[:, None]).replace(b"null", b"").split(b"\n")[:-1]
    return [_copied_cell(cell) for cell in column]


def _copied_cell(value: object) -> bytes:
    """A cell of another table. A number stays as it was typed, with its sign."""
    if isinstance(value, str) and NUMERAL.fullmatch(value):
        return f'"{value}"'.encode() if "," in value else value.encode()
    return _cell(value)


def _cell(value: object) -> bytes:
    """Text is quoted, and gains an apostrophe where a spreadsheet would run it as a formula."""
    text = "" if value is None else str(value)
    if not isinstance(value, int | float | np.number | None):
        text = '"' + "'" * text.lstrip(" ").startswith(FORMULA_STARTS) + text.replace('"', '""') + '"'
    return text.encode(errors="replace")
