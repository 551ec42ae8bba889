"""Points from CSV, NPY, GeoJSON and mesh files, whole or in chunks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from fem_flow.core.arguments import MAX_POINTS
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError, LimitError
from fem_flow.core.files import PathLike
from fem_flow.io.read.errors import reading
from fem_flow.io.read.gis import read_geojson
from fem_flow.io.read.meshes import meshio_format, read_msh, read_with_meshio
from fem_flow.io.read.table import TABLE_SUFFIXES, Table


def read_points(file: PathLike, dim: int) -> Floats:
    """All the points in a file, as an (n, dim) array."""
    return np.concatenate(list(point_chunks(file, dim)))


def point_chunks(file: PathLike, dim: int, size: int = 2**17) -> Iterator[Floats]:
    """The points in a file, in order, at most `size` at a time. CSV and NPY files are never held whole."""
    with reading(file) as path:
        count = 0
        for chunk in _chunks(path, dim, size):
            if not (finite := np.isfinite(chunk)).all():
                row = np.flatnonzero(~finite.all(axis=1))[0]
                raise FileError(f"Point {count + row} is {chunk[row].tolist()}. Remove NaN and infinite coordinates.")
            _check_count(count := count + len(chunk))
            yield chunk
        if not count:
            raise FileError("It holds no points.")


def _chunks(path: Path, dim: int, size: int) -> Iterator[Floats]:
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        yield from Table.find(path, dim).chunks(size)
    elif suffix == ".npy":
        count = len(_mapped(path, dim))
        _check_count(count)
        for start in range(0, count, size):  # mapped anew, so that the pages already read are let go
            yield _fitted(np.array(_mapped(path, dim)[start : start + size]), dim)
    else:
        points = _fitted(_whole(path), dim)
        for start in range(0, len(points), size):
            yield points[start : start + size]


def _mapped(path: Path, dim: int) -> np.ndarray:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.kind not in "fiu" or (array.ndim < 2 and array.shape != (dim,)):
        raise FileError(f"It holds {array.dtype} in the shape {array.shape}, not real numbers in the shape (n, {dim}).")
    return array.reshape(-1, array.shape[-1])


def _whole(path: Path) -> Floats:
    if path.suffix.lower() in (".geojson", ".json"):
        features = read_geojson(path, planar=True)
        if lost := [feature for feature in features if feature.shape is None]:
            raise FileError(lost[0].absence)
        shapes = np.array([feature.shape for feature in features], dtype=object)
        if (shapely.get_dimensions(shapes) > 0).any():
            raise FileError("It holds lines or polygons. Give Point or MultiPoint features.")
        return shapely.get_coordinates(shapes)
    if path.suffix.lower() == ".msh":
        return read_msh(path).points
    if meshio_format(path):
        return read_with_meshio(path).points
    raise FileError("Its suffix names no known format of points. Use .csv, .npy, .vtu or .geojson.")


def _fitted(points: np.ndarray, dim: int) -> Floats:
    if (dim, points.shape[1]) == (2, 3) and not points[:, 2].any():
        points = points[:, :2]
    if points.shape[1] != dim:
        raise FileError(f"Its points have {points.shape[1]} coordinates, not {dim}. Give one point a row.")
    return np.ascontiguousarray(points, dtype=np.float64)


def _check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise LimitError(f"It has more than the limit of {MAX_POINTS:,} points. Split it.")
