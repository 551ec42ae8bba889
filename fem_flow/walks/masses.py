"""How a density's mass lies in a domain, by importance sampling that owes nothing to any walk."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.graphs import components
from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.gap.landscape import coarse_cells

POINTS, MOST_TRIES = 16_384, 1_000_000  # spread over the cells of a grid
BOX_POINTS = 128  # more in the box round each part, however small, and round each heavy point
HEAVY = 0.005  # the share of the mass at which one point is too coarse an account of it
ZOOMS, ZOOMED_POINTS = 8, 8


class Masses(NamedTuple):
    points: Floats
    """In inner coordinates, in rising order of the first."""
    weights: Floats
    """They sum to 1."""

    @classmethod
    def of(cls, domain: Domain, log_density: Callable[[Floats], Floats] | None = None) -> Masses:
        """It has no points if none of positive density was found."""
        rng, cells = np.random.default_rng(0), coarse_cells(domain)
        each = int(min(POINTS / cells.weights.sum(), MOST_TRIES / len(cells.weights))) + 1
        tried = np.repeat(cells.centres, each, axis=0)
        tried += cells.spacing * (rng.random(tried.shape) - 0.5)
        boxes = fresh = part_boxes(domain)
        points, levels = np.empty((0, domain.dim)), np.empty(0)
        for _ in range(ZOOMS):
            extra = rng.uniform(fresh[:, :1], fresh[:, 1:], (len(fresh), BOX_POINTS, domain.dim))
            tried = np.concatenate([tried, extra.reshape(-1, domain.dim)])
            tried = tried[domain.inner_region.contains(tried)]
            found = (
                log_density(domain.inner_frame.to_user(tried)) if log_density and len(tried) else np.zeros(len(tried))
            )
            points, levels = np.concatenate([points, tried[found > -np.inf]]), np.append(levels, found[found > -np.inf])
            if not len(points):
                return cls(points, levels)
            order = np.argsort(points[:, 0])
            points, levels = points[order], levels[order]
            crowding = np.full(len(points), each / cells.spacing**domain.dim)
            for box in boxes:
                crowding[rows_within(points, box)] += BOX_POINTS / np.prod(box[1] - box[0])
            weights = np.exp(levels - levels.max()) / crowding
            weights /= weights.sum()
            if weights.max() <= HEAVY:
                break
            heavy = np.argsort(weights)[-ZOOMED_POINTS:]
            reaches = 2 * crowding[heavy, None] ** (-1 / domain.dim)
            fresh, tried = np.stack([points[heavy] - reaches, points[heavy] + reaches], axis=1), tried[:0]
            boxes = np.concatenate([boxes, fresh])
        return cls(points, weights)


def part_boxes(domain: Domain) -> Floats:
    """(boxes, 2, dim): the inner bounds of each ring or shell, in a domain of several parts."""
    vertices, facets = domain.inner_boundary
    if len(domain.parts) == 1:
        return np.empty((0, 2, domain.dim))
    shells = components(len(vertices), np.concatenate([facets[:, :2], facets[:, -2:]]))
    order = np.argsort(shells)
    firsts = np.flatnonzero(np.diff(shells[order], prepend=-1))
    return np.stack([extreme.reduceat(vertices[order], firsts) for extreme in (np.minimum, np.maximum)], axis=1)


def rows_within(points: Floats, box: Floats) -> Ints:
    """Of points in rising order of their first coordinate."""
    first, last = np.searchsorted(points[:, 0], box[:, 0])
    return first + np.flatnonzero(((points[first:last] >= box[0]) & (points[first:last] <= box[1])).all(axis=1))
