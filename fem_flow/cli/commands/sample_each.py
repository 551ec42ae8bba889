"""fem-flow sample --each, where the features may be the strata of a survey."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np

from fem_flow.cli.each import Batch
from fem_flow.cli.options import tell
from fem_flow.cli.outputs import check_outputs, emit
from fem_flow.core.arguments import MAX_POINTS
from fem_flow.core.arrays import Ints
from fem_flow.core.errors import FemFlowError, InputError
from fem_flow.core.files import atomic_paths
from fem_flow.geometry.domain.domain import Domain
from fem_flow.io.read.features import Feature
from fem_flow.io.write.blocks import Block
from fem_flow.points.boundary.sample import normal_columns, sample_boundary
from fem_flow.points.routes import RouteWarning
from fem_flow.points.sample import sample
from fem_flow.points.survey import allocated, design_columns

POINTS_AHEAD = 2_000_000  # that each worker may have ready


@dataclass(frozen=True)
class Recipe:
    """`counts` is one number for all, or one for each feature's index."""

    counts: int | Ints
    method: str
    seed: int
    survey: bool
    boundary: bool
    corner_angle: float | None

    def __call__(self, number: int, domain: Domain) -> tuple[Block, list[str]]:
        """A feature's random stream depends on its index alone, and not on where or when it runs."""
        count = self.counts if isinstance(self.counts, int) else int(self.counts[number])
        rng = np.random.SeedSequence(self.seed, spawn_key=[number])
        if self.boundary:
            points, normals = sample_boundary(domain, count, self.method, rng, corner_angle=self.corner_angle)
            return (points, normal_columns(normals)), []
        with warnings.catch_warnings(record=True, action="always", category=RouteWarning) as caught:
            points = sample(domain, count, self.method, rng=rng)
        columns = next(design_columns([points], count, domain))[1] if self.survey else {}
        return (points, columns), [str(warning.message) for warning in caught]


def sample_each(shape: Path, count: int | None, output: Path | None, method: str, choices: dict[str, Any]) -> None:
    check_outputs(output, None, 2)
    batch = Batch.of(shape, choices)
    counts: int | Ints
    if count is None:
        counts = _from_column(batch.features, choices["count_column"])
    else:
        counts = _by_area(batch.features, count) if choices["by_area"] else count
    recipe = Recipe(counts, method, choices["seed"], choices["survey"], choices["boundary"], choices["corner_angle"])

    def blocks() -> Iterator[Block]:
        for number, name, outcome in batch.run(recipe, ahead=min(POINTS_AHEAD // max(int(np.max(counts)), 1) + 1, 16)):
            if not isinstance(outcome, str):
                (points, columns), notes = outcome
                tell(*(f"Feature {number} ({name!r}): {note}" for note in notes))
                yield points, {"feature": number, "name": name, **columns}

    with atomic_paths(output, inputs=[shape]) as (draft,):
        first = next(remaining := blocks())
        emit(draft, chain([first], remaining), batch.axes(first[0].shape[1]))
    batch.finish()


def _from_column(features: Mapping[int, Feature], column: str) -> Ints:
    names = list(dict.fromkeys(name for feature in features.values() for name in feature.properties))
    if column not in names:
        raise click.ClickException(f"There is no column {column!r}. The file has {', '.join(names) or 'none'}.")
    counts = np.zeros(max(features) + 1, np.int32)
    for number, feature in features.items():
        value = feature.properties.get(column)
        try:
            count = float(str(value))
        except ValueError:
            count = np.nan
        if not (count.is_integer() and 0 <= count <= MAX_POINTS):
            raise InputError(
                f"Feature {number} ({feature.name!r}) has {value!r} in the column {column!r}. "
                f"A count must be a whole number from 0 to {MAX_POINTS:,}."
            )
        counts[number] = count
    if not counts.any():
        raise InputError(f"Every count in the column {column!r} is 0.")
    return counts


def _by_area(features: Mapping[int, Feature], total: int) -> Ints:
    areas = np.zeros(max(features) + 1)
    for number, feature in features.items():
        try:
            areas[number] = feature.domain().volume
        except FemFlowError:
            continue  # it fails again in its turn, and is reported then
    return allocated(total, areas)
