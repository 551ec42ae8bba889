"""The two kinds of body that compiled steps can see, in inner coordinates: convex ones, and those with facets."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import Axes, axes, inline
from fem_flow.core.jit.dispatch import by_type
from fem_flow.core.jit.vectors import minus, vector
from fem_flow.geometry.boundary.chords import reach
from fem_flow.geometry.boundary.facet_grid import FacetGrid
from fem_flow.geometry.boundary.membership import Membership, Region, holds

LANES = 8  # numbers in the widest vector of a processor


class Convex(NamedTuple):
    """The points common to a box, a ball about the origin and some slabs. Each may be absent."""

    axes: Axes
    """Empty above three dimensions, which share one compiled version."""
    dim: int
    has_box: bool
    lower: Floats
    upper: Floats
    radius: float
    normals: Floats
    """(dim, slabs): a slab to a column, so that the processor tests several at once."""
    floors: Floats
    """The least that a point may measure along each normal. It is −∞ for a half-space."""
    offsets: Floats

    @classmethod
    def everywhere(cls, dim: int) -> Convex:
        sides = np.full(dim, -np.inf), np.full(dim, np.inf)
        return cls(
            axes(dim if dim <= 3 else 0), dim, False, *sides, np.inf, np.empty((dim, 0)), np.empty(0), np.empty(0)
        )

    @classmethod
    def of_faces(cls, normals: Floats, offsets: Floats) -> Convex:
        """Opposite faces become one slab, and those that bound a single coordinate the box, which is cheaper still."""
        free = cls.everywhere(normals.shape[1])
        signs = np.sign(normals[np.arange(len(normals)), abs(normals).argmax(axis=1)])
        normals, slabs = np.unique(normals * signs[:, None] + 0.0, axis=0, return_inverse=True)
        floors, ceilings = np.full(len(normals), -np.inf), np.full(len(normals), np.inf)
        np.maximum.at(floors, slabs[signs < 0], -offsets[signs < 0])
        np.minimum.at(ceilings, slabs[signs > 0], offsets[signs > 0])
        aligned = np.count_nonzero(normals, axis=1) == 1
        axis = normals[aligned].argmax(axis=1)
        np.maximum.at(free.lower, axis, floors[aligned])
        np.minimum.at(free.upper, axis, ceilings[aligned])
        # Slabs that no point can leave fill the columns up to a multiple of the processor's vector.
        count = int((~aligned).sum())
        columns, spare = _aligned_zeros(free.dim, count + -count % LANES), np.ones(-count % LANES)
        columns[:, :count] = normals[~aligned].T
        floors, ceilings = np.append(floors[~aligned], -spare), np.append(ceilings[~aligned], spare)
        return free._replace(has_box=bool(aligned.any()), normals=columns, floors=floors, offsets=ceilings)


class Faceted(NamedTuple):
    """A polygon or a solid."""

    axes: Axes
    dim: int
    membership: Membership
    grid: FacetGrid

    @classmethod
    def of_region(cls, region: Region) -> Faceted:
        grid = region.coarse_grid
        return cls(grid.axes, len(grid.axes), region.membership, grid)


Enclosure = Convex | Faceted


def workspace(enclosure: Enclosure) -> Floats:
    """The `work` that `inside` and `chord` write in. Each thread needs its own."""
    return _aligned_zeros(2, len(enclosure.offsets) + 16 if isinstance(enclosure, Convex) else 0)


def _aligned_zeros(rows: int, columns: int) -> Floats:
    """Starting on a cache line, which makes products with a dense matrix about a fifth faster."""
    spare = np.zeros(rows * columns + 8)
    first = -spare.ctypes.data % 64 // 8
    return spare[first : first + rows * columns].reshape(rows, columns)


@inline
def dimension(enclosure: Enclosure) -> int:
    """A constant to the compiler, in up to three dimensions."""
    return len(enclosure.axes) if len(enclosure.axes) else enclosure.dim


@by_type
def inside(enclosure: Enclosure, point: Floats, work: Floats) -> bool:
    raise NotImplementedError


@by_type
def chord(enclosure: Enclosure, point: Floats, direction: Floats, work: Floats) -> tuple[float, float]:
    """The interval of t around 0 on which point + t·direction stays inside."""
    raise NotImplementedError


@by_type
def on_chord_is_inside(enclosure: Enclosure, point: Floats) -> bool:
    """A second look, where round-off at a corner could have carried a chord outside."""
    raise NotImplementedError


@inside.register(Convex)
def _inside_convex(body: Convex, point: Floats, work: Floats) -> bool:
    within, square = True, 0.0
    if body.has_box:
        for a in range(dimension(body)):
            within &= (point[a] >= body.lower[a]) & (point[a] <= body.upper[a])
    if body.radius < np.inf:
        for a in range(dimension(body)):
            square += point[a] * point[a]
        within &= square <= body.radius * body.radius
    if len(body.offsets) and within:
        _project(body, (point,), work)
        for face in range(len(body.offsets)):
            within &= (work[0, face] >= body.floors[face]) & (work[0, face] <= body.offsets[face])
    return within


@chord.register(Convex)
def _chord_of_convex(body: Convex, point: Floats, direction: Floats, work: Floats) -> tuple[float, float]:
    low, high = -np.inf, np.inf
    if body.has_box:
        for a in range(dimension(body)):
            pace = 1 / direction[a]
            first, second = (body.lower[a] - point[a]) * pace, (body.upper[a] - point[a]) * pace
            low, high = max(low, min(first, second)), min(high, max(first, second))
    if body.radius < np.inf:
        speed, drift, excess = 0.0, 0.0, -body.radius * body.radius
        for a in range(dimension(body)):
            speed += direction[a] * direction[a]
            drift += direction[a] * point[a]
            excess += point[a] * point[a]
        root = sqrt(max(drift * drift - speed * excess, 0.0))
        low, high = max(low, (-drift - root) / speed), min(high, (root - drift) / speed)
    if len(body.offsets):
        _project(body, (point, direction), work)
        for face in range(len(body.offsets)):
            height, rise = work[0, face], work[1, face]
            up, down = rise / max(body.offsets[face] - height, 1e-300), -rise / max(height - body.floors[face], 1e-300)
            work[0, face], work[1, face] = max(up, down), -min(up, down)
        # The reciprocals of the crossings sort those behind from those ahead without a branch.
        behind = ahead = 0.0
        for face in range(len(body.offsets)):
            behind, ahead = max(behind, work[1, face]), max(ahead, work[0, face])
        low, high = max(low, -1 / abs(behind)), min(high, 1 / abs(ahead))
    return low, high


@on_chord_is_inside.register(Convex)
def _trust_convex(body: Convex, point: Floats) -> bool:
    return True


@inline
def _project(body: Convex, points: tuple, work: Floats) -> None:
    """work[row] = points[row] · normals. Four axes a pass keep the loads down, and all rows use them while cached."""
    normals, dim = body.normals, dimension(body)
    for row in range(len(points)):
        for face in range(len(body.offsets)):
            work[row, face] = 0.0
        for a in range(dim % 4):
            p = points[row][a]
            for face in range(len(body.offsets)):
                work[row, face] += p * normals[a, face]
    for a in range(dim % 4, dim, 4):
        for row in range(len(points)):
            p, q, r, s = points[row][a], points[row][a + 1], points[row][a + 2], points[row][a + 3]
            for face in range(len(body.offsets)):
                pair = p * normals[a, face] + q * normals[a + 1, face]
                work[row, face] += pair + (r * normals[a + 2, face] + s * normals[a + 3, face])


@inside.register(Faceted)
def _inside_faceted(body: Faceted, point: Floats, work: Floats) -> bool:
    return holds(body.membership, vector(body.axes, point))


@chord.register(Faceted)
def _chord_of_faceted(body: Faceted, point: Floats, direction: Floats, work: Floats) -> tuple[float, float]:
    start, forward = vector(body.axes, point), vector(body.axes, direction)
    return -reach(body.grid, start, minus((0.0, 0.0, 0.0), forward)), reach(body.grid, start, forward)


@on_chord_is_inside.register(Faceted)
def _check_faceted(body: Faceted, point: Floats) -> bool:
    return holds(body.membership, vector(body.axes, point))
