"""Points from tables, NPY, GIS and mesh files, whole or in chunks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from fem_flow.core.arguments import MAX_POINTS
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError, LimitError
from fem_flow.core.files import PathLike
from fem_flow.geometry.globe.systems import LON_LAT, converted, crs_text
from fem_flow.io.read.errors import reading
from fem_flow.io.read.features import in_one_system
from fem_flow.io.read.meshes import MESHIO_FORMATS, read_msh, read_with_meshio
from fem_flow.io.read.shapes import FEATURE_READERS
from fem_flow.io.read.table import TABLE_SUFFIXES, Table
from fem_flow.io.read.table_shapes import has_wkt

CHUNK = 2**17

Columns = dict[str, np.ndarray]


def read_points(file: PathLike, dim: int, crs: object = None) -> Floats:
    """All the points in a file, as an (n, dim) array.

    Args:
        file: Its suffix gives its format.
        dim: How many coordinates a point has.
        crs: The coordinate system to convert the points to, if the file has one of its own.
    """
    return np.concatenate(list(point_chunks(file, dim, crs=crs)))


def point_chunks(file: PathLike, dim: int, size: int = CHUNK, crs: object = None) -> Iterator[Floats]:
    """The points of `read_points`, in order, as an iterator of arrays. CSV and NPY files are never held whole.

    Args:
        file: As for `read_points`.
        dim: As for `read_points`.
        size: The most points in one array.
        crs: As for `read_points`.
    """
    return (points for points, _ in point_rows(file, dim, size, crs, with_others=False))


def point_rows(
    file: PathLike, dim: int, size: int = CHUNK, crs: object = None, with_others: bool = True
) -> Iterator[tuple[Floats, Columns]]:
    """Likewise, each chunk with the other columns of a table or the properties of features."""
    target = crs_text(crs)
    with reading(file) as path:
        count = 0
        for chunk, others, source in _chunks(path, dim, size, with_others):
            if not (finite := np.isfinite(chunk)).all():
                row = np.flatnonzero(~finite.all(axis=1))[0]
                raise FileError(f"Point {count + row} is {chunk[row].tolist()}. Remove NaN and infinite coordinates.")
            _check_count(count := count + len(chunk))
            yield converted(chunk, source, target), others
        if not count:
            raise FileError("It holds no points.")


def _chunks(path: Path, dim: int, size: int, with_others: bool) -> Iterator[tuple[Floats, Columns, str | None]]:
    """Each with the file's coordinate system."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        count = len(_mapped(path, dim))
        _check_count(count)
        for start in range(0, count, size):  # mapped anew, so that the pages already read are let go
            yield _fitted(np.array(_mapped(path, dim)[start : start + size]), dim), {}, None
    elif suffix in TABLE_SUFFIXES and not has_wkt(path):
        table = Table.find(path, dim)
        for rows in table.chunks(size, with_others):
            yield rows.points, rows.others, LON_LAT if table.in_degrees else None
    else:
        points, others, crs = _whole(path, with_others)
        points = _fitted(points, dim)
        for start in range(0, len(points), size):
            chunk = slice(start, start + size)
            yield points[chunk], {name: column[chunk] for name, column in others.items()}, crs


def _mapped(path: Path, dim: int) -> np.ndarray:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.kind not in "fiu" or (array.ndim < 2 and array.shape != (dim,)):
        raise FileError(f"It holds {array.dtype} in the shape {array.shape}, not real numbers in the shape (n, {dim}).")
    return array.reshape(-1, array.shape[-1])


def _whole(path: Path, with_others: bool) -> tuple[Floats, Columns, str | None]:
    suffix = path.suffix.lower()
    if suffix == ".msh":
        return np.asarray(read_msh(path).points), {}, None
    if suffix in MESHIO_FORMATS:
        return np.asarray(read_with_meshio(path).points), {}, None
    if suffix not in FEATURE_READERS:
        raise FileError("Its suffix names no known format of points. Use .csv, .npy, .vtu, .geojson or .gpkg.")
    if not (features := FEATURE_READERS[suffix](path, False)):
        raise FileError("It holds no points.")
    if lost := [feature for feature in features if feature.shape is None]:
        raise FileError(lost[0].absence)
    features = in_one_system(features)
    shapes = np.array([feature.shape for feature in features], dtype=object)
    if (shapely.get_dimensions(shapes) > 0).any():
        raise FileError("It holds lines or polygons. Give Point or MultiPoint features.")
    points, rows = shapely.get_coordinates(shapes, return_index=True)
    names = dict.fromkeys(name for feature in features for name in feature.properties) if with_others else {}
    others = {name: np.fromiter((feature.properties.get(name) for feature in features), object)[rows] for name in names}
    return points, others, features[0].crs


def _fitted(points: np.ndarray, dim: int) -> Floats:
    if (dim, points.shape[1]) == (2, 3) and not points[:, 2].any():
        points = points[:, :2]
    if points.shape[1] != dim:
        raise FileError(f"Its points have {points.shape[1]} coordinates, not {dim}. Give one point a row.")
    return np.ascontiguousarray(points, dtype=np.float64)


def _check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise LimitError(f"It has more than the limit of {MAX_POINTS:,} points. Split it.")
