"""Outlines from GeoJSON, WKT, shapefiles and GeoPackages."""

import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from math import isclose, radians
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape as geometry_of

from fem_flow.core.errors import FileError
from fem_flow.geometry.globe.antimeridian import in_range
from fem_flow.geometry.globe.ellipsoid import WGS84, Ellipsoid
from fem_flow.io.read.features import Feature, named


def read_geojson(file: Path, planar: bool) -> list[Feature]:
    """Longitude and latitude, unless the file names another system or most of its features are out of range."""
    document = json.loads(file.read_bytes())
    features = [_feature(number, member) for number, member in enumerate(_members(document))]
    if planar:
        return features
    if isinstance(document, dict) and (crs := document.get("crs")):
        ellipsoid = ellipsoid_of(crs if isinstance(crs, str) else _crs_name(crs["properties"]))
    else:
        boxes = shapely.bounds([feature.shape for feature in features]).reshape(-1, 2, 2)
        fits = [in_range(box) for box in boxes if np.isfinite(box).all()]
        ellipsoid = WGS84 if 2 * sum(fits) > len(fits) else None
    return [replace(feature, ellipsoid=ellipsoid) for feature in features]


def read_wkt(file: Path, planar: bool) -> list[Feature]:
    """One geometry or several, each beginning a line. PostGIS's prefix SRID=4326; gives the system."""
    text = file.read_text(encoding="utf-8-sig")
    features = []
    for number, entry in enumerate(re.split(r'(?<=[)"])[;,]?\s*\n\s*(?=[A-Za-z"])', text.strip())):
        prefix, _, body = entry.strip('"; ').rpartition(";")
        srid = prefix.upper().removeprefix("SRID=")
        ellipsoid = ellipsoid_of(f"EPSG:{srid}") if srid not in ("", "0") and not planar else None
        with np.errstate(invalid="ignore"):
            shape = shapely.from_wkt(body, on_invalid="fix")
            features.append(Feature(str(number), shapely.from_wkt(body) if shape is None else shape, ellipsoid))
    return features


def read_layers(file: Path, planar: bool) -> list[Feature]:
    """Every layer of a shapefile, a zip of shapefiles or a GeoPackage. A layer's name selects all its features."""
    import pyogrio

    features: list[Feature] = []
    for source in _sources(file):
        for layer, kind in pyogrio.list_layers(source):
            if kind is None:
                continue
            meta, _, geometries, columns = pyogrio.raw.read(source, layer=layer, force_2d=True, datetime_as_string=True)
            ellipsoid = None if planar else ellipsoid_of(meta["crs"])
            shapes = shapely.from_wkb(geometries, on_invalid="fix")
            if file.suffix.lower() != ".gpkg":
                shapes = shapely.reverse(shapes)  # a shapefile's outer rings run clockwise
            for row, shape in enumerate(shapes):
                properties = {key: column[row] for key, column in zip(meta["fields"], columns, strict=True)}
                feature = named(len(features), properties, shape, ellipsoid)
                fault = "has a malformed geometry" if shape is None and geometries[row] is not None else None
                features.append(replace(feature, labels=(*feature.labels, layer), fault=fault))
    return features


def _sources(file: Path) -> list[str]:
    """The data sets in a file, as GDAL names them."""
    path = file.resolve()
    if file.suffix.lower() != ".zip":
        with path.open("rb") as stream:
            # GDAL goes by content, and some of its other formats point to further files or to servers.
            if not stream.read(16).startswith((b"\x00\x00\x27\x0a", b"SQLite format 3")):
                raise FileError("It is neither a shapefile nor a GeoPackage.")
        return [str(path)]
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(".shp") and "__MACOSX" not in name]
    if not names:
        raise FileError("The archive holds no shapefile. Unpack it, and give the file inside.")
    return [f"/vsizip/{{{path}}}/{name}" for name in names]


def _members(node: Any) -> Iterator[dict[str, Any]]:
    """The features of a GeoJSON document, of which a bare geometry is one."""
    if isinstance(node, list):
        for item in node:
            yield from _members(item)
    elif not isinstance(node, dict) or node.get("type") in (None, "Topology"):
        raise FileError('It is JSON, but not GeoJSON: it needs a "type" such as "Polygon" or "FeatureCollection".')
    elif node["type"].lower() == "featurecollection":
        yield from _members(node["features"])
    else:
        yield {"geometry": None} | node if node["type"].lower() == "feature" else {"geometry": node}


def _feature(number: int, member: dict[str, Any]) -> Feature:
    feature = named(number, {"id": member.get("id")} | (member.get("properties") or {}), None, None)
    try:
        with np.errstate(invalid="ignore"):  # a NaN that passes here is refused by Domain
            return replace(feature, shape=geometry_of(member["geometry"])) if member["geometry"] else feature
    except (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError) as error:
        return replace(feature, fault=f"has a malformed geometry, or coordinates that are NaN or no numbers ({error})")


def _crs_name(properties: dict[str, Any]) -> str:
    return f"EPSG:{properties['code']}" if "code" in properties else properties["name"]


def ellipsoid_of(crs: str | None) -> Ellipsoid | None:
    """None unless the system is geographic."""
    if not crs:
        return None
    import pyproj

    try:
        system = pyproj.CRS(crs)
    except pyproj.exceptions.CRSError as error:
        raise FileError(f"The coordinate system {crs[:60]!r} is unknown. Correct it, or read as planar.") from error
    if not system.is_geographic or system.ellipsoid is None or system.name.startswith("Undefined"):
        return None
    if not isclose((axis := system.axis_info[0]).unit_conversion_factor, radians(1)):
        raise FileError(f"Angles are in {axis.unit_name}, not in degrees. Convert the file to WGS 84.")
    inverse = system.ellipsoid.inverse_flattening
    return Ellipsoid(system.ellipsoid.semi_major_metre, 1 / inverse if inverse else 0.0)
