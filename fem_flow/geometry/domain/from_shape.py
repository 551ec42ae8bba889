"""Every kind of shape that `Domain` takes, checked, repaired and laid out."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.bodies.coordinates import KINDS, as_numbers, check_points, format_point, frame_round
from fem_flow.geometry.boundary import rings
from fem_flow.geometry.boundary.repair_polygons import NO_AREA, tidy_boundary, valid_region
from fem_flow.geometry.domain.data import DomainData
from fem_flow.geometry.domain.foreign_meshes import cell_blocks, checked_mesh
from fem_flow.geometry.domain.from_mesh import layout_of_simplices
from fem_flow.geometry.globe import antimeridian
from fem_flow.geometry.globe.ellipsoid import Ellipsoid


def data_of(shape: Any, ellipsoid: Ellipsoid | None = None) -> DomainData:
    """With an `ellipsoid`, coordinates are longitude and latitude on it."""
    if (mesh := cell_blocks(shape)) is None:
        return _of_polygons(_polygons(shape), ellipsoid)
    points, simplices = checked_mesh(mesh.points, mesh.blocks)
    if not ellipsoid:
        return layout_of_simplices(points, simplices, mesh.keep)
    if points.shape[1] == 3:
        raise InputError("Only a plane shape can be in longitude and latitude.")
    return _of_polygons(shapely.polygons(points[simplices]), ellipsoid)


def _polygons(shape: Any) -> rings.Geometries:
    if hasattr(shape, "__geo_interface__") and not isinstance(shape, shapely.Geometry):
        shape = shapely.from_geojson(json.dumps(shape.__geo_interface__))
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


def _of_polygons(polygons: rings.Geometries, ellipsoid: Ellipsoid | None) -> DomainData:
    repairs: list[str] = []
    if ellipsoid:
        polygons, west, repairs = antimeridian.unwrapped(polygons, format_point)
    polygons, mended = valid_region(polygons, format_point)
    boundary = rings.from_polygons(polygons)
    if ellipsoid:
        from fem_flow.geometry.globe.lon_lat import LonLatRegion  # only lon/lat needs numba

        data = DomainData.of_ground(LonLatRegion(tidy_boundary(boundary.vertices, boundary.facets), west, ellipsoid))
    else:
        frame = frame_round(boundary.vertices)
        data = DomainData(frame, tidy_boundary(frame.to_inner(boundary.vertices), boundary.facets)).normalised()
    return replace(data, repairs=(*repairs, *mended))
