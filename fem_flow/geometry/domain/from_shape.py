"""Every kind of shape that `Domain` takes, checked, repaired and laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

import numpy as np
import shapely

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.bodies.coordinates import KINDS, as_numbers, check_points, format_point, frame_round
from fem_flow.geometry.boundary import rings
from fem_flow.geometry.boundary.repair_polygons import NO_AREA, tidy_boundary, valid_region
from fem_flow.geometry.domain.data import DomainData
from fem_flow.geometry.domain.foreign_meshes import cell_blocks, checked_mesh, is_from
from fem_flow.geometry.domain.from_mesh import data_of_cells
from fem_flow.geometry.globe import antimeridian, systems
from fem_flow.geometry.globe.ellipsoid import Ellipsoid

if TYPE_CHECKING:
    from geopandas import GeoSeries

NESTS = list, tuple, np.ndarray
MALFORMED = AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError
EVEN_SCALE = 1e-3  # a map whose scale of area varies less over a shape, as UTM's does, is taken as flat
SCALE_PROBES = 17  # along each side of a shape's box. A projection's scale is smooth, so few will do.


@runtime_checkable
class GeoInterface(Protocol):
    @property
    def __geo_interface__(self) -> dict[str, Any]: ...


def data_of(shape: object, geographic: bool | Ellipsoid | None = None, crs: object = None) -> DomainData:
    """The arguments are those of `Domain`."""
    if is_from(shape, "geopandas", "GeoDataFrame") or is_from(shape, "geopandas", "GeoSeries"):
        column = cast("GeoSeries", shape).geometry
        shape, crs = shapely.geometrycollections(column.to_numpy()), column.crs if crs is None else crs
    system = systems.crs_text(crs)
    if geographic and system and not systems.is_lon_lat(system):
        raise InputError(f"{systems.system_of(system).name} is not in degrees. Leave out geographic=True.")
    if isinstance(geographic, Ellipsoid):
        ellipsoid: Ellipsoid | None = geographic
    else:
        in_degrees = geographic or (geographic is None and systems.is_lon_lat(system))
        ellipsoid = systems.ellipsoid_of(system or systems.LON_LAT) if in_degrees else None
    chart = system if geographic is None and not ellipsoid else None
    if (mesh := cell_blocks(shape)) is None:
        return replace(_of_polygons(_polygons(shape), ellipsoid, chart), crs=system)
    if not (ellipsoid or system):
        return data_of_cells(mesh)
    points, simplices = checked_mesh(mesh.points, mesh.blocks)
    if points.shape[1] == 3:
        raise InputError("Only a plane shape can be in longitude and latitude, or have a coordinate system.")
    if ellipsoid or (chart and _scale_varies(points, chart)):
        return replace(_of_polygons(shapely.polygons(points[simplices]), ellipsoid, chart), crs=system)
    return replace(data_of_cells(mesh), crs=system)


def geometry_of(node: Mapping[str, Any]) -> shapely.Geometry:
    """A GeoJSON geometry, feature or collection of features. A position counts by its first two numbers."""
    kind = node["type"].lower()
    if kind in ("feature", "featurecollection", "geometrycollection"):
        members = [node["geometry"]] if kind == "feature" else node["features" if "feature" in kind else "geometries"]
        return shapely.GeometryCollection([geometry_of(member) for member in members if member])
    with np.errstate(invalid="ignore"):  # a NaN that passes here is refused later, with its place
        return shapely.geometry.shape({"type": kind, "coordinates": _flat(node["coordinates"])})


def _flat(nest: Sequence[Any]) -> Sequence[Any]:
    if len(nest) and not isinstance(nest[0], NESTS):
        return nest[:2]
    if len(nest) and len(nest[0]) and not isinstance(nest[0][0], NESTS):
        return nest if set(map(len, nest)) == {2} else [position[:2] for position in nest]
    return [_flat(member) for member in nest]


def _polygons(shape: object) -> rings.Geometries:
    if not isinstance(shape, shapely.Geometry) and isinstance(shape, GeoInterface):
        shape = shape.__geo_interface__
    if isinstance(shape, Mapping) and "type" in shape:
        try:
            shape = geometry_of(shape)
        except MALFORMED as error:
            raise InputError(f"The shape's mapping is not a GeoJSON geometry or feature: {error!r}.") from error
    if isinstance(shape, shapely.LinearRing):
        shape = shapely.get_coordinates(shape)
    if isinstance(shape, shapely.Geometry):
        check_points(shapely.get_coordinates(shape))
        if not len(polygons := rings.polygons_in(shapely.force_2d(shape))):
            raise ShapeError(f"The shape is a {shape.geom_type} of only points or lines, with no area. Give a polygon.")
        return polygons
    ring = as_numbers(shape)
    if ring.size and (ring.ndim != 2 or ring.shape[1] != 2):
        raise InputError(f"A shape must be {KINDS}, not an array of shape {ring.shape}.")
    check_points(ring.reshape(-1, 2))
    if len(ring) < 3:
        raise ShapeError(NO_AREA)
    return np.array([shapely.Polygon(ring)])


def _of_polygons(polygons: rings.Geometries, ellipsoid: Ellipsoid | None, chart: str | None) -> DomainData:
    """In degrees on an `ellipsoid`, or in the projected system `chart`, or else flat."""
    repairs: list[str] = []
    if ellipsoid:
        polygons, west, repairs = antimeridian.unwrapped(polygons, format_point)
    polygons, mended = valid_region(polygons, format_point)
    boundary = rings.from_polygons(polygons)
    if ellipsoid:
        from fem_flow.geometry.globe.lon_lat import LonLatRegion  # only the ground needs numba

        data = DomainData.of_ground(LonLatRegion(tidy_boundary(boundary.vertices, boundary.facets), west, ellipsoid))
    elif chart and _scale_varies(boundary.vertices, chart):
        from fem_flow.geometry.globe.projected import ProjectedRegion

        data = DomainData.of_ground(ProjectedRegion(tidy_boundary(boundary.vertices, boundary.facets), chart))
    else:
        frame = frame_round(boundary.vertices)
        data = DomainData(frame, tidy_boundary(frame.to_inner(boundary.vertices), boundary.facets)).normalised()
    return replace(data, repairs=(*repairs, *mended))


def _scale_varies(vertices: Floats, chart: str) -> bool:
    """Over the vertices' convex hull."""
    hull = shapely.convex_hull(shapely.linestrings(vertices))
    sides = np.linspace(vertices.min(axis=0), vertices.max(axis=0), SCALE_PROBES).T
    grid = np.stack(np.meshgrid(*sides), axis=2).reshape(-1, 2)
    scales = systems.area_scales(np.r_[shapely.get_coordinates(hull), grid[shapely.contains_xy(hull, grid)]], chart)
    return not scales.max() < (1 + EVEN_SCALE) * scales.min()
