"""The named shapes in a file, and the choice among them."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from numbers import Integral
from typing import Any
from unicodedata import normalize

import shapely

from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.globe.ellipsoid import Ellipsoid


@dataclass(frozen=True, eq=False)
class Feature:
    """One shape of a file, not yet checked. It can be pickled, so that another process may call `domain`."""

    name: str
    shape: Any
    ellipsoid: Ellipsoid | None = None
    labels: tuple[str, ...] = field(default=(), repr=False)
    """Its other text properties, such as a country code."""
    fault: str | None = None
    """Why its geometry could not be read."""

    @property
    def absence(self) -> str:
        """What to say if it has no shape."""
        return f"The feature {self.name!r} {self.fault or 'has no geometry'}."

    def domain(self) -> Domain:
        if self.shape is None:
            raise ShapeError(self.absence)
        return Domain(self.shape, self.ellipsoid or False)


def named(number: int, properties: dict[str, Any], shape: Any, ellipsoid: Ellipsoid | None) -> Feature:
    """A feature that is called by its likeliest property, or else by its number."""
    texts = {str(key).lower(): value.strip() for key, value in properties.items() if isinstance(value, str)}
    keys = sorted((key for key in texts if texts[key]), key=lambda key: (key != "name", "name" not in key, key != "id"))
    return Feature(texts[keys[0]] if keys else str(number), shape, ellipsoid, tuple(texts.values()))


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
    if len({feature.ellipsoid for feature in features}) > 1:
        raise InputError("The features have different coordinate systems. Select one.")
    return replace(features[0], shape=shapely.geometrycollections([feature.shape for feature in features]))


def _folded(text: str) -> str:
    return normalize("NFKC", text).strip().casefold()
