"""The shape that a command is given, and what the user must be told about how it was read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fem_flow.cli.options import SHAPE_CHOICES, tell
from fem_flow.geometry.domain.domain import Domain, crs_of
from fem_flow.geometry.globe.systems import area_scales
from fem_flow.io.read.shapes import read_domain

AS_LON_LAT = (
    "Coordinates are read as longitude and latitude, and lengths are in metres. If they are flat, add --planar."
)
ON_THE_GROUND = (
    "The map's scale varies over the shape, so areas and lengths are those on the ground, in metres. "
    "For those on the map, add --planar."
)
TRUE_TO_SCALE = 0.01  # a map that is drawn for surveys, such as UTM's, is closer to the ground's area


def read_shape(file: Path, choices: Mapping[str, Any]) -> Domain:
    """`choices` has the values of the options in `shape_options`."""
    domain = read_domain(file, **{name: choices[name] for name in SHAPE_CHOICES if name in choices})
    tell(*how_measured(domain), *domain.repairs)
    return domain


def how_measured(domain: Domain) -> list[str]:
    """A sentence, unless the numbers can be taken at their word."""
    if domain.inner_frame.projection:
        return [AS_LON_LAT if domain.geographic else ON_THE_GROUND]
    if (crs := crs_of(domain)) and domain.unit == "m":
        (scale,) = area_scales(domain.bounds.mean(axis=0, keepdims=True), crs)
        if abs(scale - 1) > TRUE_TO_SCALE:
            return [f"Areas and lengths are those on the map. Here, the ground's area is {scale:.2g} of the map's."]
    return []
