"""Points whose density is an image, drawn pixel by pixel so that none is missed, however small or lonely."""

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.boundary.boundary import ranks
from fem_flow.geometry.domain.domain import Domain
from fem_flow.points.bins import Bins
from fem_flow.points.image_density import ImageDensity
from fem_flow.points.warps import Warp

LEAST_BINS = 512  # across a domain. Pixels are cut that finely, so that few points fall beyond its outline.
BINS_AT_ONCE = 1 << 20
TRIALS = (1 << 12, 1 << 22)  # points that measure the acceptance; the second lot only if the first all miss
MASS_POINTS = 1 << 18
NO_OVERLAP = "The image is zero wherever it covers the body, so there is nowhere to put a point."


def pixel_warp(body: Body, image: ImageDensity) -> Warp:
    """Through bins that subdivide the pixels, keeping what falls in the body."""
    bins, _ = _weighted_bins(body, image)
    for trials in TRIALS:
        if share := body.contains(bins(np.random.default_rng(0).random((trials, 2)))).mean():
            warp = Warp.of(2, bins, "the image's pixels")
            return warp.keeping(lambda points, _: body.contains(points), share, isinstance(body, Domain))
    raise InputError(NO_OVERLAP)


def image_mass(body: Body, image: ImageDensity) -> float:
    """The image's integral over the body. Only the share that its outline cuts off the bins is an estimate."""
    from scipy.stats import qmc

    bins, mass = _weighted_bins(body, image)
    return mass * body.contains(bins(qmc.Sobol(2, rng=0).random(MASS_POINTS))).mean()


def _weighted_bins(body: Body, image: ImageDensity) -> tuple[Bins, float]:
    """Those that meet the body, and the image's integral over them."""
    weights, lower, sides = _under(body, image)
    if isinstance(body, Domain):
        weights *= _meeting(body, lower, sides, weights.shape)
    unit = body.inner_frame.scale**2 if body.inner_frame.projection else sides.prod()
    if body.inner_frame.projection:
        for column in np.flatnonzero(weights.any(axis=1)):
            rows = np.flatnonzero(weights[column])
            centres = lower + sides * (np.column_stack([np.full(len(rows), column), rows]) + 0.5)
            weights[column, rows] *= inner_areas(body.inner_frame, centres, sides)
    if not weights.any():
        raise InputError(NO_OVERLAP)
    return Bins(weights, lower, sides), float(weights.sum()) * float(unit) * float(image.values.max())


def inner_areas(frame: Frame, centres: Floats, sides: Floats) -> Floats:
    """Of small rectangles in the user's coordinates. One that reaches past a pole counts as empty."""
    along, across = (frame.to_inner(centres + step) - frame.to_inner(centres - step) for step in np.diag(sides / 4))
    return np.nan_to_num(4 * abs(along[:, 0] * across[:, 1] - along[:, 1] * across[:, 0]))


def _under(body: Body, image: ImageDensity) -> tuple[Floats, Floats, Floats]:
    """The image within the body's bounds, indexed by x and then y, with its lower corner and the sides of a bin."""
    values, (origin, far) = image.values[::-1].T, image.bounds
    low, high = np.maximum(body.bounds[0], origin), np.minimum(body.bounds[1], far)
    if not (low < high).all():
        raise InputError(f"The image covers {image.bounds.tolist()}, and the body {body.bounds.tolist()}. {NO_OVERLAP}")
    cuts = np.ceil(LEAST_BINS * image.pixel / (high - low)).astype(np.int64)
    sides = image.pixel / cuts
    firsts, lasts = (low - origin) // sides, np.minimum(np.ceil((high - origin) / sides), cuts * values.shape)
    pixels = [
        np.arange(first, last, dtype=np.int64) // cut for first, last, cut in zip(firsts, lasts, cuts, strict=True)
    ]
    return values[np.ix_(*pixels)] / values.max(), origin + firsts * sides, sides


def _meeting(domain: Domain, lower: Floats, sides: Floats, shape: tuple[int, ...]) -> Bools:
    """All the bins that meet the domain, and a few more beside its outline."""
    from scipy.ndimage import maximum_filter

    vertices, edges = domain.given_boundary
    starts, ends = ((vertices[corner] - lower) / sides for corner in edges.T)
    spans = ends - starts
    # Each edge is followed, a bin at a time, only across the grid: a small image may lie in a large domain.
    with np.errstate(divide="ignore", invalid="ignore"):
        walls = np.stack([(-1 - starts) / spans, (np.add(shape, 1) - starts) / spans])
    enter, leave = np.nanmax(walls.min(axis=0), axis=1).clip(0, 1), np.nanmin(walls.max(axis=0), axis=1).clip(0, 1)
    steps = np.ceil(abs(spans).max(axis=1) * (leave - enter).clip(0)).astype(np.int64) + 1
    edge = np.repeat(np.arange(len(edges)), steps + 1)
    along = enter[edge] + (leave - enter)[edge] * ranks(steps + 1) / steps[edge]
    crossed = np.zeros(shape, bool)
    crossed[*(starts[edge] + along[:, None] * spans[edge]).clip(0, np.subtract(shape, 1)).astype(np.int64).T] = True
    meeting = maximum_filter(crossed, size=3).ravel()
    for first in range(0, meeting.size, BINS_AT_ONCE):
        numbers = np.arange(first, min(first + BINS_AT_ONCE, meeting.size))
        meeting[numbers] |= domain.contains(lower + sides * (np.column_stack(np.divmod(numbers, shape[1])) + 0.5))
    return meeting.reshape(shape)
