"""Features from GeoJSON and WKT.

GDAL reads both too, but it turns a malformed geometry into a missing one in silence, and takes longer to start than
these take to read.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import shapely

from fem_flow.core.errors import FileError
from fem_flow.geometry.domain.from_shape import MALFORMED, geometry_of
from fem_flow.geometry.globe.antimeridian import in_range
from fem_flow.geometry.globe.systems import LON_LAT, crs_text
from fem_flow.io.read.features import Feature, named
from fem_flow.io.read.layers import known_system, read_layers
from fem_flow.io.read.text import text_of

WKT_START = re.compile(
    r"(SRID=\d+;)?\b((MULTI)?POLYGON *[ZM]* *\(\s*(\(|$)"
    r"|(MULTI)?POINT *[ZM]* *[( ]+[-+.\de]+ [-+.\d]|GEOMETRYCOLLECTION)",
    re.IGNORECASE,
)


def read_json(file: Path, planar: bool) -> list[Feature]:
    """GeoJSON, TopoJSON or Esri JSON. Longitude and latitude, unless it names another system or is out of range."""
    document = json.loads(text_of(file))
    top = document if isinstance(document, dict) else {}
    crs = top.get("crs") and _crs_name(top["crs"])
    if str(top.get("type")).lower() == "topology":
        features = read_layers(file, planar, "TopoJSON")
    elif "type" not in top and "features" in top:
        if top.get("exceededTransferLimit"):
            raise FileError("The server sent only some of the features. Download the rest, or narrow the query.")
        features = read_layers(file, planar, "ESRIJSON")
    else:
        features = [_feature(number, member) for number, member in enumerate(_members(document))]
    if any(feature.crs for feature in features):
        return features
    return _in_system(features, known_system(crs, planar) if crs else None if planar else _lon_lat_if_it_fits(features))


def read_json_lines(file: Path, planar: bool) -> list[Feature]:
    documents = [json.loads(line) for line in text_of(file).replace("\x1e", "").split("\n") if line.strip()]
    features = [_feature(number, member) for number, member in enumerate(_members(documents))]
    return _in_system(features, None if planar else _lon_lat_if_it_fits(features))


def read_wkt(file: Path, planar: bool) -> list[Feature]:
    """One geometry or several, each of which may take many lines."""
    text, starts, depth = text_of(file), [], 0
    for token in re.finditer(r"[()]|SRID=\d+;\s*[A-Z]+|[A-Z]{5,}(?<!EMPTY)", text, re.IGNORECASE):
        if token[0] in "()":
            depth += 1 if token[0] == "(" else -1
        elif depth == 0:
            starts.append(token.start())
    entries = [text[start:end].strip('";, \t\n') for start, end in zip(starts, [*starts[1:], None], strict=False)]
    return [wkt_feature(number, entry, {}) for number, entry in enumerate(entries)]


def wkt_feature(number: int, text: str, properties: Mapping[str, object]) -> Feature:
    """PostGIS's prefix SRID=4326; gives the system."""
    prefix, _, body = normalize("NFKC", text).rpartition(";")
    srid = prefix.upper().removeprefix("SRID=")
    with np.errstate(invalid="ignore"):
        shape = shapely.from_wkt(body, on_invalid="fix")
        feature = named(number, properties, shapely.from_wkt(body) if shape is None else shape)
    return replace(feature, crs=crs_text(f"EPSG:{srid}") if srid not in ("", "0") else None)


def _in_system(features: list[Feature], crs: str | None) -> list[Feature]:
    return [replace(feature, crs=crs) for feature in features]


def _lon_lat_if_it_fits(features: list[Feature]) -> str | None:
    boxes = shapely.bounds([feature.shape for feature in features]).reshape(-1, 2, 2)
    fits = [in_range(box) for box in boxes if np.isfinite(box).all()]
    return LON_LAT if 2 * sum(fits) > len(fits) else None


def _members(node: object) -> Iterator[dict[str, Any]]:
    """The features of a GeoJSON document, of which a bare geometry is one."""
    if isinstance(node, list):
        for item in node:
            yield from _members(item)
    elif not isinstance(node, dict) or "type" not in node:
        raise FileError('It is JSON, but not GeoJSON: it needs a "type" such as "Polygon" or "FeatureCollection".')
    elif node["type"].lower() == "featurecollection":
        yield from _members(node["features"])
    else:
        yield {"geometry": None} | node if node["type"].lower() == "feature" else {"geometry": node}


def _feature(number: int, member: dict[str, Any]) -> Feature:
    identifier = {"id": member["id"]} if "id" in member else {}
    feature = named(number, identifier | (member.get("properties") or {}), None)
    try:
        return replace(feature, shape=geometry_of(member["geometry"])) if member["geometry"] else feature
    except MALFORMED as error:
        return replace(feature, fault=f"has a malformed geometry, or coordinates that are NaN or no numbers ({error})")


def _crs_name(crs: str | dict[str, Any]) -> str:
    if isinstance(crs, str):
        return crs
    if str(crs.get("type")).lower() in ("link", "url"):
        raise FileError("Its coordinate system is a link, which is not followed. Name it, as in EPSG:4326.")
    return f"EPSG:{crs['properties']['code']}" if "code" in crs["properties"] else crs["properties"]["name"]
