"""The bookkeeping of a survey: how many sites each stratum gets, and what each site stands for."""

from collections.abc import Iterable, Iterator

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.points.image_density import ImageDensity
from fem_flow.points.parts import apportion
from fem_flow.points.pixels import image_mass


def allocated(n: int, areas: Floats) -> Ints:
    """n sites in proportion to area, but at least one for each stratum with an area, which would else go unseen."""
    counts, large = (areas > 0).astype(np.int32), areas > 0
    if n < counts.sum():
        raise InputError(f"Each of the {counts.sum():,} strata needs a site, and there are only {n:,}. Ask for more.")
    while large.any():
        spare = n - int(counts[~large].sum())
        small = large & (spare * areas < areas[large].sum())
        if not small.any():
            counts[large] = apportion(spare, areas[large], 0.5)
            break
        large &= ~small
    return counts


def design_columns(
    chunks: Iterable[Floats], n: int, body: Body, image: ImageDensity | None = None
) -> Iterator[tuple[Floats, dict[str, np.ndarray]]]:
    """The n sites with their `order`, from 1, and their `weight`: the area for which each stands.

    The sum of weight times a measurement estimates its total over the body, as Horvitz and Thompson's does.
    """
    share, done = (body.volume if image is None else image_mass(body, image)) / max(n, 1), 0
    for points in chunks:
        weights = np.full(len(points), share) if image is None else share / image(points)
        yield points, {"order": done + 1 + np.arange(len(points)), "weight": weights}
        done += len(points)
