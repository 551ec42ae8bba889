"""Coordinate reference systems. One travels as text, so that a shape without one never loads pyproj."""

from functools import lru_cache
from math import isclose, radians
from typing import TYPE_CHECKING

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.globe.ellipsoid import TERMS, WGS84, Ellipsoid

if TYPE_CHECKING:
    import pyproj

LON_LAT = "EPSG:4326"  # always with the longitude first
OFF_THE_MAP = "The shape reaches off the map of its coordinate system, {}. Correct the system, or read as planar."
PROBE_STEP = 10.0  # in a map's unit: far above PROJ's round-off, and far below the size of the globe


def crs_text(crs: object) -> str | None:
    """The horizontal part of anything that pyproj takes, or None if that has no place on the globe."""
    if crs is None or (isinstance(crs, str) and crs in ("", LON_LAT)):
        return crs or None
    system = system_of(crs if isinstance(crs, str) else _parsed(crs).to_wkt()).to_2d()
    if not (system.is_geographic or system.is_projected) or system.name.startswith("Undefined"):
        return None
    return LON_LAT if system.equals(LON_LAT, ignore_axis_order=True) else system.to_wkt()


@lru_cache(64)
def system_of(crs: str) -> pyproj.CRS:
    return _parsed(crs)


def differ(first: str | None, second: str | None) -> bool:
    """Whether both are known, and not one system under two texts."""
    if first is None or second is None or first == second:
        return False
    return not system_of(first).equals(system_of(second), ignore_axis_order=True)


def lon_lat_on(ellipsoid: Ellipsoid) -> str:
    return LON_LAT if ellipsoid == WGS84 else f"+proj=longlat +a={ellipsoid.radius!r} +f={ellipsoid.flattening!r}"


def is_lon_lat(crs: str | None) -> bool:
    return crs is not None and (crs == LON_LAT or system_of(crs).is_geographic)


def ellipsoid_of(crs: str) -> Ellipsoid:
    if crs == LON_LAT:
        return WGS84
    system = system_of(crs)
    if system.is_geographic and not isclose((axis := system.axis_info[0]).unit_conversion_factor, radians(1)):
        raise ShapeError(f"Angles are in {axis.unit_name}, not in degrees. Convert the shape to WGS 84.")
    assert system.ellipsoid is not None  # a system on the globe has one
    inverse = system.ellipsoid.inverse_flattening
    return Ellipsoid(system.ellipsoid.semi_major_metre, 1 / inverse if inverse else 0.0)


def unit_of(crs: str) -> str:
    name = system_of(crs).axis_info[0].unit_name
    return "m" if name.lower() in ("metre", "meter") else name


def converted(points: Floats, source: str | None, target: str | None) -> Floats:
    """Plane points of one system in another. They stand as they are if either is unknown."""
    if not (source and target and differ(source, target)):
        return points
    result = np.column_stack(_transformer(source, target).transform(*points.T))
    if len(lost := np.flatnonzero(~np.isfinite(result).all(axis=1))):
        names = [system_of(crs).name for crs in (source, target)]
        raise ShapeError(f"The point {points[lost[0]].tolist()} of {names[0]} has no place in {names[1]}.")
    return result


def unprojected(points: Floats, crs: str) -> Floats:
    """Longitude and latitude in degrees, on the projected system's own datum. NaN for a point off its map."""
    return _through_chart(points, crs, "FORWARD")


def projected(points: Floats, crs: str) -> Floats:
    return _through_chart(points, crs, "INVERSE")


def area_scales(points: Floats, crs: str) -> Floats:
    """The ground area, in square metres, of a unit square of the map at each point."""
    ellipsoid = ellipsoid_of(crs)
    longitude, latitude = np.radians(unprojected(points + PROBE_STEP * np.eye(3, 2)[:, None], crs)).transpose(2, 0, 1)
    latitude = latitude + np.sin(2 * latitude[..., None] * np.arange(1, TERMS + 1)) @ ellipsoid.series[0]
    east, north, here = ellipsoid.authalic_radius * np.stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)], axis=2
    )
    return np.linalg.norm(np.cross(east - here, north - here), axis=1) / PROBE_STEP**2


def _through_chart(points: Floats, crs: str, direction: str) -> Floats:
    result = np.stack(_chart(crs).transform(points[..., 0], points[..., 1], direction=direction), axis=-1)
    return np.where(np.isfinite(result), result, np.nan)


@lru_cache(64)
def _chart(crs: str) -> pyproj.Transformer:
    import pyproj

    system = system_of(crs)
    assert system.geodetic_crs is not None  # a projected system has one
    degrees = pyproj.crs.GeographicCRS(datum=system.geodetic_crs.datum)
    return pyproj.Transformer.from_crs(system, degrees, always_xy=True, force_over=True)


@lru_cache(64)
def _transformer(source: str, target: str) -> pyproj.Transformer:
    import pyproj

    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"{system_of(source).name} cannot be converted to {system_of(target).name}.") from error


def _parsed(crs: object) -> pyproj.CRS:
    import pyproj

    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError as error:
        raise InputError(f"The coordinate system {str(crs)[:60]!r} is unknown. Correct it.") from error
