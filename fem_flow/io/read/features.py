"""The named shapes in a file, and the choice among them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from numbers import Integral
from unicodedata import normalize

import shapely

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.boundary.outlines import region_within
from fem_flow.geometry.domain.data import DomainData
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.domain.foreign_meshes import CellBlocks
from fem_flow.geometry.domain.from_shape import data_of
from fem_flow.geometry.globe.systems import converted, differ, is_lon_lat

REPROJECTED_STEPS = 1000  # an edge is cut to this share of the outline's length, since it curves in another system


@dataclass(frozen=True, eq=False)
class Feature:
    """One shape of a file, not yet checked. It can be pickled, so that another process may call `domain`.

    Attributes:
        name: The one by which `read_domain` selects it.
    """

    name: str
    shape: shapely.Geometry | Floats | CellBlocks | DomainData | None = field(repr=False)
    properties: Mapping[str, object] = field(default_factory=dict, repr=False)
    """Its columns in the file."""
    layer: str | None = None
    crs: str | None = field(default=None, repr=False)
    planar: bool = False
    """Whether its numbers stand as they are, whatever their system."""
    unit: str | None = None
    is_line_work: bool = False
    """Whether `shape` is the lines of a drawing, which stand for the region that they enclose."""
    notes: tuple[str, ...] = ()
    """What was left out in reading it."""
    fault: str | None = None
    """Why its geometry could not be read."""

    @property
    def geographic(self) -> bool:
        return not self.planar and is_lon_lat(self.crs)

    @property
    def labels(self) -> list[str]:
        """All that it may be selected by, such as a country code."""
        return [label for label in (*self.properties.values(), self.layer) if isinstance(label, str)]

    @property
    def absence(self) -> str:
        """What to say if it has no shape."""
        return f"The feature {self.name!r} {self.fault or 'has no geometry'}."

    def domain(self) -> Domain:
        """The shape as a `Domain`, checked and repaired."""
        if self.shape is None:
            raise ShapeError(self.absence)
        shape, notes = region_within(self.shape) if self.is_line_work else (self.shape, [])
        data = shape if isinstance(shape, DomainData) else data_of(shape, False if self.planar else None, self.crs)
        return Domain(replace(data, unit=self.unit, repairs=(*self.notes, *notes, *data.repairs)))


def named(number: int, properties: Mapping[str, object], shape: shapely.Geometry | None) -> Feature:
    """A feature that is called by its likeliest property, or else by its number."""
    texts = {str(key).lower(): value.strip() for key, value in properties.items() if isinstance(value, str)}
    keys = sorted((key for key in texts if texts[key]), key=lambda key: (key != "name", "name" not in key, key != "id"))
    return Feature(texts[keys[0]] if keys else str(number), shape, properties)


def selected(features: list[Feature], select: str | int) -> list[Feature]:
    """Those with this name, or else with it as any text property, or else the one at this index."""
    if isinstance(select, str):
        key = _folded(select)
        matches = (
            [feature for feature in features if feature.name == select]
            or [feature for feature in features if _folded(feature.name) == key]
            or [feature for feature in features if key in map(_folded, feature.labels)]
        )
        if matches:
            return matches
        if not key.isdecimal():
            names = list(dict.fromkeys(feature.name for feature in features))
            close = get_close_matches(select, names)
            hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"The first are {names[:5]}."
            raise InputError(f"No feature is called {select!r}. {hint}")
    elif isinstance(select, bool) or not isinstance(select, Integral):
        raise InputError(f"select must be a feature's name or index, not {select!r}.")
    if not 0 <= int(select) < len(features):
        raise InputError(f"There is no feature {select}: the indices run from 0 to {len(features) - 1}.")
    return [features[int(select)]]


def united(features: list[Feature]) -> Feature:
    """One feature for all, or else the first that could not be read: the union would lack it."""
    if len(features) == 1:
        return features[0]
    if faulty := [feature for feature in features if feature.fault]:
        return faulty[0]
    features = in_one_system([feature for feature in features if feature.shape is not None] or features)
    notes = tuple(dict.fromkeys(note for feature in features for note in feature.notes))
    return replace(features[0], shape=shapely.geometrycollections([feature.shape for feature in features]), notes=notes)


def in_one_system(features: list[Feature]) -> list[Feature]:
    """All in the coordinate system of the first."""
    systems, target = {feature.crs for feature in features}, features[0].crs
    if len(systems) > 1 and None in systems:
        raise InputError("Some of the features have a coordinate system, and others have none. Select one layer.")
    foreign = {crs for crs in systems if differ(crs, target)}
    return [_reprojected(feature, target) if feature.crs in foreign else feature for feature in features]


def _reprojected(feature: Feature, target: str | None) -> Feature:
    shape, note = feature.shape, f"The layer {feature.layer!r} was converted to the system of the first layer."
    if isinstance(shape, shapely.Geometry):
        shape = shape.segmentize(shape.length / REPROJECTED_STEPS or 1)
        shape = shapely.transform(shape, partial(converted, source=feature.crs, target=target))
    return replace(feature, shape=shape, crs=target, notes=(*feature.notes, note))


def _folded(text: str) -> str:
    return normalize("NFKC", text).strip().casefold()
