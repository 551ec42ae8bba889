"""The shape that a command is given, and what the user must be told about how it was read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fem_flow.cli.options import SHAPE_CHOICES, tell
from fem_flow.geometry.domain.domain import Domain
from fem_flow.io.read.shapes import read_domain

AS_LON_LAT = (
    "Coordinates are read as longitude and latitude, and lengths are in metres. If they are flat, add --planar."
)
ON_THE_GROUND = (
    "The map's scale varies over the shape, so areas and lengths are those on the ground, in metres. "
    "For those on the map, add --planar."
)


def read_shape(file: Path, choices: Mapping[str, Any]) -> Domain:
    """`choices` has the values of the options in `shape_options`."""
    domain = read_domain(file, **{name: choices[name] for name in SHAPE_CHOICES if name in choices})
    if domain.inner_frame.projection:
        tell(AS_LON_LAT if domain.geographic else ON_THE_GROUND)
    tell(*domain.repairs)
    return domain
