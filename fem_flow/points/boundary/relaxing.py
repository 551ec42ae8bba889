"""Points that push each other apart as they slide along a curve or a surface.

A pair at the distance d < R has the energy (R − d)³, so the closest pairs count most. Each point in turn takes a Newton
step, along the geodesic in that direction. Distances are straight lines, so points keep apart across a thin wall too.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, inline, lean_kernel
from fem_flow.core.jit.vectors import Vector, dot, minus, moved
from fem_flow.core.progress import report

GIVE = {1: 1.0, 2: 0.92}  # the least distance, over that at the start. On a surface a jam must give before it clears.
RANGE = 1.4  # R, over the least distance: on a surface, about the spacing of the closest packing
LONGEST_STEP = 0.1  # over the least distance
ROUNDS = 2  # each with its own lists of neighbours
SWEEPS = {1: 100, 2: 15}  # in a round, on a curve and on a surface
NEIGHBOURS = {1: 6, 2: 12}
MAX_CROSSINGS = 256  # of facets in one step; a longer step is not taken


class Track(NamedTuple):
    """Edges or triangles in space, and the one `across` from each of their corners, or −1."""

    ranks: Axes
    vertices: Floats
    simplices: Ints
    across: Ints


def track_of(vertices: Floats, simplices: Ints) -> Track:
    count = simplices.shape[1]
    ahead, behind = np.roll(simplices, 1, axis=1).ravel(), np.roll(simplices, -1, axis=1).ravel()
    joints = np.minimum(ahead, behind).astype(np.int64) * len(vertices) + np.maximum(ahead, behind)
    order = np.argsort(joints)
    shared = np.flatnonzero(np.diff(joints[order]) == 0)
    across = np.full(simplices.size, -1)
    across[order[shared]], across[order[shared + 1]] = order[shared + 1] // count, order[shared] // count
    return Track(axes(count - 1), vertices, np.array(simplices, np.int64), across.reshape(-1, count))


def relax(places: Floats, riders: list[tuple[Track, Ints, Ints]], radius: float) -> None:
    """Spread `places` (n, 3), which start at least `radius` apart.

    Each of the `riders` is a track, the rows that move on it, and their simplices, which are kept up to date.
    """
    rank = max(len(track.ranks) for track, _, _ in riders)
    least = GIVE[rank] * radius
    nearest = list(range(2, min(NEIGHBOURS[rank] + 1, len(places)) + 1))
    for done in range(ROUNDS if nearest else 0):
        report("Spreading the boundary points", done, ROUNDS)
        distances, neighbours = cKDTree(places, balanced_tree=False).query(places, nearest)
        # Two points that are not on each other's lists cannot meet, if each stays within half of the gap to the rest.
        leashes = (distances[:, -1] - least) / 2 if len(nearest) < len(places) - 1 else np.full(len(places), np.inf)
        posts = np.column_stack([places, leashes])
        for _ in range(SWEEPS[rank]):
            for track, rows, hosts in riders:
                _sweep(track, rows, hosts, places, neighbours, posts, least)


def weights_in(track: Track, hosts: Ints, places: Floats) -> Floats:
    """The barycentric coordinates of places in their simplices."""
    weights = np.empty((len(hosts), track.simplices.shape[1]))
    _weigh(track, hosts, places, weights)
    return weights / weights.sum(axis=1, keepdims=True)


@inline
def _row(table: Floats, row: int) -> Vector:
    return table[row, 0], table[row, 1], table[row, 2]


@inline
def _altitude(track: Track, simplex: int, corner: int) -> tuple[Vector, Vector]:
    """A point of the face opposite a corner, and the perpendicular from that face to the corner."""
    count = len(track.ranks) + 1
    foot = _row(track.vertices, track.simplices[simplex, (corner + 1) % count])
    rise = minus(_row(track.vertices, track.simplices[simplex, corner]), foot)
    if count == 3:
        base = minus(_row(track.vertices, track.simplices[simplex, (corner + 2) % count]), foot)
        rise = moved(rise, -dot(rise, base) / dot(base, base), base)
    return foot, rise


@inline
def _tangential(track: Track, simplex: int, step: Vector) -> Vector:
    first, second = track.simplices[simplex, 0], track.simplices[simplex, 1]
    edge = minus(_row(track.vertices, second), _row(track.vertices, first))
    along = moved((0.0, 0.0, 0.0), dot(step, edge) / dot(edge, edge), edge)
    if len(track.ranks) == 1:
        return along
    rise = _altitude(track, simplex, 2)[1]
    return moved(along, dot(step, rise) / dot(rise, rise), rise)


@inline
def _slid(track: Track, simplex: int, place: Vector, step: Vector) -> tuple[int, Vector]:
    """The end of a geodesic, with its simplex, or −1 if it cannot be followed."""
    step = _tangential(track, simplex, step)
    for _ in range(MAX_CROSSINGS):
        share, leaving = 1.0, -1
        for corner in range(len(track.ranks) + 1):
            foot, rise = _altitude(track, simplex, corner)
            height, descent = max(dot(minus(place, foot), rise), 0.0), -dot(step, rise)
            if height < share * descent:
                share, leaving = height / descent, corner
        place, step = moved(place, share, step), moved(step, -share, step)
        if leaving < 0:
            return simplex, place
        following, entering = track.across[simplex, leaving], -1
        for corner in range(len(track.ranks) + 1):
            entering = corner if track.across[following, corner] == simplex else entering
        if following < 0 or entering < 0:
            break
        # Unfold: what was leaving this simplex, square to the face, enters the next one square to it.
        out, into = _altitude(track, simplex, leaving)[1], _altitude(track, following, entering)[1]
        descent = -dot(step, out) / dot(out, out)
        step = moved(moved(step, descent, out), descent * np.sqrt(dot(out, out) / dot(into, into)), into)
        simplex = following
    return -1, place


@lean_kernel
def _sweep(
    track: Track, rows: Ints, hosts: Ints, places: Floats, neighbours: Ints, posts: Floats, least: float
) -> None:
    for n in range(len(rows)):
        row = rows[n]
        place, force, stiffness = _row(places, row), (0.0, 0.0, 0.0), 0.0
        for k in range(neighbours.shape[1]):
            away = minus(place, _row(places, neighbours[row, k]))
            distance = np.sqrt(dot(away, away))
            overlap = max(RANGE * least - distance, 0.0)
            force, stiffness = moved(force, overlap**2 / distance, away), stiffness + 2 * overlap
        if not dot(force, force) > 0:
            continue
        # On a surface each of the two directions has half of the stiffness.
        gain = min(len(track.ranks) / stiffness, LONGEST_STEP * least / np.sqrt(dot(force, force)))
        step = moved((0.0, 0.0, 0.0), gain, force)
        host, place = _slid(track, hosts[n], place, step)
        strayed = minus(place, _row(posts, row))
        is_clear = (host >= 0) & (dot(strayed, strayed) <= posts[row, 3] ** 2)
        for k in range(neighbours.shape[1]):
            away = minus(place, _row(places, neighbours[row, k]))
            is_clear &= dot(away, away) >= least**2
        if is_clear:
            hosts[n], places[row, 0], places[row, 1], places[row, 2] = host, place[0], place[1], place[2]


@lean_kernel
def _weigh(track: Track, hosts: Ints, places: Floats, weights: Floats) -> None:
    for n in range(len(hosts)):
        for corner in range(len(track.ranks) + 1):
            foot, rise = _altitude(track, hosts[n], corner)
            weights[n, corner] = max(dot(minus(_row(places, n), foot), rise) / dot(rise, rise), 0.0)
