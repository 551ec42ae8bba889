"""Points to CSV, NPY, VTU and GeoJSON, with every digit, one block at a time."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats, as_points
from fem_flow.core.errors import InputError
from fem_flow.core.files import PathLike, atomic_path

Tags = Mapping[str, int | str]
Block = tuple[Floats, Tags]
"""Points, and values that they all share, such as the number of their chain. Every block has the same tag names."""

ROWS = 2**14  # formatted at once, which keeps their text in the processor's cache
VTU_HEADER_BYTES = 2048
VTK_VERTEX = 1
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_points(file: PathLike, points: ArrayLike, geographic: bool = False) -> None:
    """Write (n, dim) points in the format of the file's suffix. `geographic` heads a CSV's columns lon and lat."""
    array = np.atleast_2d(points)
    write_blocks(file, [(as_points(array, array.shape[-1]), {})], axis_names(array.shape[-1], geographic))


def write_blocks(file: PathLike, blocks: Iterable[Block], axes: Sequence[str]) -> None:
    """Likewise for points that need not fit in memory. NPY and VTU keep only the tags that are numbers."""
    writer = point_writer(file, len(axes))
    with atomic_path(file) as draft, draft.open("wb") as stream:
        writer(stream, blocks, axes)


def axis_names(dim: int, geographic: bool = False) -> list[str]:
    return ["lon", "lat"] if geographic else list("xyz"[:dim]) if dim <= 3 else [f"x{axis}" for axis in range(dim)]


def point_writer(file: PathLike, dim: int) -> Callable[[BinaryIO, Iterable[Block], Sequence[str]], None]:
    """The writer for a file's suffix, or an error if there is none for points of this dimension."""
    suffix = Path(file).suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"Points are written as {', '.join(WRITERS)}, and {Path(file).name} is none of these.")
    if (suffix == ".geojson" and dim != 2) or (suffix == ".vtu" and dim > 3):
        raise InputError(f"A {suffix} file cannot hold points in {dim}D. Use .csv or .npy.")
    return WRITERS[suffix]


def write_csv(stream: BinaryIO, blocks: Iterable[Block], axes: Sequence[str]) -> None:
    header = True
    for points, tags in _short(blocks):
        if header:
            stream.write(",".join([*axes, *tags]).encode() + b"\n")
            header = False
        stream.write(_lines(points).replace(b"\n", b"," + csv_row(tags.values())) if tags else _lines(points))
    if header:
        stream.write(",".join(axes).encode() + b"\n")


def write_geojson(stream: BinaryIO, blocks: Iterable[Block], axes: Sequence[str]) -> None:
    stream.write(b'{"type":"FeatureCollection","features":[')
    for number, (points, tags) in enumerate(_short(blocks)):
        properties = json.dumps(tags, separators=(",", ":")).encode()
        opening = b'\n{"type":"Feature","properties":%s,"geometry":{"type":"Point","coordinates":[' % properties
        features = opening + _lines(points)[:-1].replace(b"\n", b"]}}," + opening) + b"]}}"
        stream.write(b"," + features if number else features)
    stream.write(b"\n]}\n")


def write_npy(stream: BinaryIO, blocks: Iterable[Block], axes: Sequence[str]) -> None:
    def write_header(rows: int, columns: int) -> None:  # NumPy pads it, so that the number of rows can grow
        np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": (rows, columns)})

    count, width = 0, len(axes)
    write_header(count, width)
    for points, tags in _short(blocks):
        if numbers := list(_numbers(tags).values()):
            points = np.hstack([points, np.tile(numbers, (len(points), 1))])
        stream.write(np.ascontiguousarray(points, "<f8").data)
        count, width = count + len(points), points.shape[1]
    stream.seek(0)
    write_header(count, width)


def write_vtu(stream: BinaryIO, blocks: Iterable[Block], axes: Sequence[str]) -> None:
    """A vertex cell for each point. meshio would need all the points at once, so the arrays are appended here."""
    stream.seek(VTU_HEADER_BYTES + 8)
    runs = []
    for points, tags in _short(blocks):
        stream.write(np.pad(points, ((0, 0), (0, 3 - len(axes)))).astype("<f8", order="C", copy=False).data)
        runs.append((len(points), _numbers(tags)))
    count = sum(size for size, _ in runs)

    def append(name: str, kind: str, parts: Iterable[Any]) -> str:
        offset, dtype = stream.tell() - VTU_HEADER_BYTES, np.dtype(kind.lower()).newbyteorder("<")
        stream.write((count * dtype.itemsize).to_bytes(8, "little"))
        stream.writelines(part.astype(dtype).data for part in parts)
        return f'<DataArray Name="{name}" type="{kind}" format="appended" offset="{offset}"/>'

    def counting(first: int) -> Iterator[Any]:
        return (first + np.arange(start, min(start + ROWS, count)) for start in range(0, count, ROWS))

    cells = append("connectivity", "Int32", counting(0)) + append("offsets", "Int32", counting(1))
    cells += append("types", "UInt8", (np.full(size, VTK_VERTEX) for size, _ in runs))
    names = runs[0][1] if runs else {}
    data = "".join(append(name, "Int32", (np.full(size, tags[name]) for size, tags in runs)) for name in names)
    stream.write(b"\n</AppendedData>\n</VTKFile>\n")
    header = (
        '<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" header_type="UInt64">\n'
        f'<UnstructuredGrid><Piece NumberOfPoints="{count}" NumberOfCells="{count}">\n<Points>'
        '<DataArray Name="Points" type="Float64" NumberOfComponents="3" format="appended" offset="0"/></Points>\n'
        f"<Cells>{cells}</Cells>\n<PointData>{data}</PointData>\n</Piece></UnstructuredGrid>\n"
    )
    opening = '<AppendedData encoding="raw">_'
    stream.seek(0)
    stream.write(
        (header.ljust(VTU_HEADER_BYTES - len(opening)) + opening).encode() + (24 * count).to_bytes(8, "little")
    )


WRITERS = {".csv": write_csv, ".npy": write_npy, ".vtu": write_vtu, ".geojson": write_geojson}


def _short(blocks: Iterable[Block]) -> Iterator[Block]:
    for points, tags in blocks:
        for start in range(0, len(points), ROWS):
            if not np.isfinite(rows := points[start : start + ROWS]).all():
                raise InputError("Points must be finite to be written. Remove NaN and infinite coordinates.")
            yield rows, tags


def _numbers(tags: Tags) -> dict[str, int]:
    return {name: value for name, value in tags.items() if not isinstance(value, str)}


def _lines(points: Floats) -> bytes:
    """A line for each point. orjson gives the shortest digits that read back exactly, far faster than `repr`."""
    text = np.frombuffer(orjson.dumps(points.ravel(), option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)[1:].copy()
    text[np.flatnonzero(text == ord(","))[points.shape[1] - 1 :: points.shape[1]]] = text[-1] = ord("\n")
    return text.tobytes()


def csv_row(cells: Iterable[object]) -> bytes:
    """One line. Text is quoted, and gains an apostrophe where a spreadsheet would run it as a formula."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(map(_inert, cells))
    return line.getvalue().encode(errors="replace")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
