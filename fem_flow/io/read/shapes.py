"""One way to read every kind of file that holds a shape."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fem_flow.core.arguments import checked_positive
from fem_flow.core.errors import FileError, InputError, ShapeError
from fem_flow.core.files import PathLike
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.domain.foreign_meshes import CellBlocks
from fem_flow.io.images import IMAGE_SUFFIXES, is_georeferenced
from fem_flow.io.rasters import raster_region
from fem_flow.io.read import drawings, gis, layers, meshes, surfaces
from fem_flow.io.read.errors import MAX_SHAPE_BYTES, reading
from fem_flow.io.read.features import Feature, selected, united
from fem_flow.io.read.geo_script import CAD_SUFFIXES
from fem_flow.io.read.models import read_model
from fem_flow.io.read.svg import read_svg
from fem_flow.io.read.table import TABLE_SUFFIXES
from fem_flow.io.read.table_shapes import read_table

FEATURE_READERS: dict[str, Callable[[Path, bool], list[Feature]]] = {
    **dict.fromkeys([".geojson", ".json", ".topojson"], gis.read_json),
    **dict.fromkeys([".geojsonl", ".geojsons"], gis.read_json_lines),
    **dict.fromkeys([*layers.DRIVERS, ".zip"], layers.read_layers),
    **dict.fromkeys(TABLE_SUFFIXES, read_table),
    ".wkt": gis.read_wkt,
    ".dxf": drawings.read_dxf,
    ".svg": read_svg,
}
MESH_READERS: dict[str, Callable[[Path], CellBlocks]] = {
    **dict.fromkeys([".stl", ".glb", ".gltf", ".3mf"], surfaces.read_scene),
    ".obj": surfaces.read_obj,
    ".off": surfaces.read_off,
    ".ply": surfaces.read_ply,
    ".msh": meshes.read_msh,
    **dict.fromkeys(meshes.MESHIO_FORMATS, meshes.read_with_meshio),
}
# OpenCASCADE converts STEP and IGES to millimetres. The others have no unit.
MODEL_UNITS = {".geo": None} | {suffix: None if suffix == ".brep" else "mm" for suffix in sorted(CAD_SUFFIXES)}


def read_domain(
    file: PathLike,
    select: str | int | None = None,
    planar: bool = False,
    *,
    invert: bool = False,
    tolerance: float | None = None,
) -> Domain:
    """The shape in a file.

    Args:
        file: Its suffix gives its format.
        select: A feature's name, or its index from 0. The default is the union of all.
        planar: Whether to take the coordinates as they stand, even if they are longitude and latitude, or Web
            Mercator's.
        invert: Whether to take the light part of a picture, such as the free space of an occupancy map, and not the
            dark part.
        tolerance: The share of a CAD model's volume that its flat facets may miss. The default is 0.001.
    """
    features = read_features(file, planar, invert=invert, tolerance=tolerance)
    feature = united(features if select is None else selected(features, select))
    try:
        return feature.domain()
    except ShapeError as error:
        raise ShapeError(f"{file}: {error}") from None


def read_features(
    file: PathLike, planar: bool = False, *, invert: bool = False, tolerance: float | None = None
) -> list[Feature]:
    """Each shape in a file, with its `name` and `properties`. A fault in one is raised only by its own `domain()`.

    Args:
        file: Its suffix gives its format.
        planar: As for `read_domain`.
        invert: As for `read_domain`.
        tolerance: As for `read_domain`.
    """
    with reading(file, MAX_SHAPE_BYTES) as path:
        if not (features := _features(path, planar, invert, tolerance)):
            raise FileError("It holds no features.")
        return [replace(feature, planar=True) for feature in features] if planar else features


def _features(path: Path, planar: bool, invert: bool, tolerance: float | None) -> list[Feature]:
    suffix = path.suffix.lower()
    if invert and (suffix not in IMAGE_SUFFIXES or is_georeferenced(path)):
        raise InputError("Only a picture can be inverted.")
    if suffix in MODEL_UNITS:
        data = read_model(path, tolerance if tolerance is None else checked_positive("tolerance", tolerance))
        return [Feature(path.stem, data, unit=MODEL_UNITS[suffix])]
    if tolerance is not None:
        raise InputError("A tolerance is for CAD models and gmsh scripts.")
    if suffix in FEATURE_READERS:
        return FEATURE_READERS[suffix](path, planar)
    if suffix in MESH_READERS:
        return [Feature(path.stem, MESH_READERS[suffix](path))]
    if is_georeferenced(path):
        region, crs = raster_region(path)
        return [Feature(path.stem, region, crs=crs)]
    if suffix in IMAGE_SUFFIXES:
        return [Feature(path.stem, drawings.read_mask(path, invert), unit="px")]
    known = ", ".join([*FEATURE_READERS, *MESH_READERS, *MODEL_UNITS, *IMAGE_SUFFIXES])
    raise FileError(f"Its suffix names no known format. Use one of {known}.")
