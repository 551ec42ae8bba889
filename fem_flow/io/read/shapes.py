"""One way to read every kind of file that holds a shape."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fem_flow.core.errors import FileError, ShapeError
from fem_flow.core.files import PathLike
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.globe.ellipsoid import WGS84
from fem_flow.io.read import gis, meshes
from fem_flow.io.read.errors import reading
from fem_flow.io.read.features import Feature, selected, united
from fem_flow.io.read.geo_script import CAD_SUFFIXES
from fem_flow.io.read.points import point_chunks, read_points
from fem_flow.io.read.table import TABLE_SUFFIXES, Table

__all__ = ["Feature", "point_chunks", "read_domain", "read_features", "read_points"]

MAX_SHAPE_BYTES = 2**30

FEATURE_READERS: dict[str, Callable[[Path, bool], list[Feature]]] = {
    **dict.fromkeys([".geojson", ".json"], gis.read_geojson),
    **dict.fromkeys([".shp", ".zip", ".gpkg"], gis.read_layers),
    ".wkt": gis.read_wkt,
}
SHAPE_READERS: dict[str, Callable[[Path], Any]] = {
    **dict.fromkeys([".stl", ".obj", ".ply", ".off"], meshes.read_surface),
    **dict.fromkeys([".geo", *sorted(CAD_SUFFIXES)], meshes.read_model),
    ".msh": meshes.read_msh,
}


def read_domain(file: PathLike, select: str | int | None = None, planar: bool = False) -> Domain:
    """The shape in a file, whose suffix gives its format.

    `select` picks a feature by its name or its index from 0; the default is the union of all. `planar` takes
    coordinates as they stand, even if they are longitude and latitude.
    """
    features = read_features(file, planar)
    feature = united(features if select is None else selected(features, select))
    try:
        return feature.domain()
    except ShapeError as error:
        raise ShapeError(f"{file}: {error}") from None


def read_features(file: PathLike, planar: bool = False) -> list[Feature]:
    """Each shape in a file, with its `name`. A fault in one shape is raised only by its own `domain()`."""
    with reading(file, MAX_SHAPE_BYTES) as path:
        suffix = path.suffix.lower()
        if suffix in FEATURE_READERS:
            if not (features := FEATURE_READERS[suffix](path, planar)):
                raise FileError("It holds no features.")
            return features
        if suffix in TABLE_SUFFIXES:
            table = Table.find(path, 2)
            return [Feature(path.stem, table.ring(), WGS84 if table.in_degrees and not planar else None)]
        if suffix in SHAPE_READERS:
            return [Feature(path.stem, SHAPE_READERS[suffix](path))]
        if meshes.meshio_format(path):
            return [Feature(path.stem, meshes.read_with_meshio(path))]
        known = ", ".join([*FEATURE_READERS, *TABLE_SUFFIXES, *SHAPE_READERS])
        raise FileError(f"Its suffix names no known format. Use one of {known}, or one of meshio's, such as .vtu.")
