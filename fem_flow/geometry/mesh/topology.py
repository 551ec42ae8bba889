"""How the cells of a simplicial mesh meet. Face i of a cell is the one opposite its vertex i."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Ints
from fem_flow.core.errors import ShapeError

# The corners of each face, ordered so that its normal points out of a positive cell.
FACE_CORNERS = {
    2: np.array([[1, 2], [2, 0], [0, 1]]),
    3: np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]]),
}


@dataclass(frozen=True, eq=False)
class Topology:
    """Tables that depend on the cells alone, built on first use and shared by every position of the vertices."""

    cells: Ints

    @property
    def dim(self) -> int:
        return self.cells.shape[1] - 1

    @cached_property
    def faces(self) -> Ints:
        """The outward faces of all cells. Face i of cell c is row c·(dim + 1) + i, which is called a side."""
        return self.cells[:, FACE_CORNERS[self.dim]].reshape(-1, self.dim)

    @cached_property
    def twins(self) -> Ints:
        """For each side, the same face seen from the next cell, or -1 on the boundary."""
        keys = np.sort(self.faces, axis=1)
        order = np.lexsort(keys.T)
        same = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
        if (same[1:] & same[:-1]).any():
            raise ShapeError("Three or more cells of the mesh share one face. Remove the cells that overlap.")
        twins = np.full(len(keys), -1)
        first, second = order[:-1][same], order[1:][same]
        twins[first], twins[second] = second, first
        return twins

    @cached_property
    def inner_sides(self) -> Ints:
        """One side of each interior face."""
        return np.flatnonzero(self.twins > np.arange(len(self.twins)))

    @cached_property
    def inner_pairs(self) -> Ints:
        """The two cells at each interior face: that of `inner_sides`, then the other."""
        return np.column_stack([self.inner_sides, self.twins[self.inner_sides]]) // (self.dim + 1)

    @cached_property
    def neighbours(self) -> Ints:
        """(cells, dim + 1): the cell across each face, or -1."""
        return (self.twins // (self.dim + 1)).reshape(self.cells.shape).astype(np.int32)

    @cached_property
    def slots(self) -> Ints:
        """(cells, dim + 1, dim + 1): where corner j of a cell stands in the cell across face i.

        Corner i itself is sent to the corner opposite the shared face.
        """
        across = self.cells[self.neighbours]
        slots = (self.cells[:, None, :, None] == across[:, :, None, :]).argmax(axis=3).astype(np.uint8)
        corner = np.arange(self.dim + 1)
        slots[:, corner, corner] = (self.twins % (self.dim + 1)).reshape(self.cells.shape)
        return slots

    @cached_property
    def boundary(self) -> Ints:
        """The boundary faces, with outward normals: counter-clockwise edges in the plane."""
        return self.faces[self.twins < 0]

    @cached_property
    def boundary_vertices(self) -> Ints:
        return np.unique(self.boundary)

    @cached_property
    def edges(self) -> Ints:
        """Each edge once, the lower vertex first, in lexicographic order."""
        pairs = np.sort(self.cells[:, list(combinations(range(self.dim + 1), 2))].reshape(-1, 2), axis=1)
        base = self.cells.max() + 1
        return np.column_stack(np.divmod(np.unique(pairs[:, 0] * base + pairs[:, 1]), base))

    @cached_property
    def divergence(self) -> sparse.csr_array:
        """(cells, interior faces): from fluxes out through `inner_sides` to the net outflow of each cell."""
        count = len(self.inner_sides)
        entries = np.tile([1.0, -1.0], count), (self.inner_pairs.ravel(), np.repeat(np.arange(count), 2))
        return sparse.csr_array(entries, shape=(len(self.cells), count))

    @cached_property
    def twin_corners(self) -> Ints:
        """(interior faces, dim): each corner of `inner_sides` as the twin has it, by its place in `faces.ravel()`."""
        ours, twins = self.faces[self.inner_sides], self.twins[self.inner_sides]
        return twins[:, None] * self.dim + (ours[:, :, None] == self.faces[twins][:, None]).argmax(axis=2)

    def corner_outflows(self, fluxes: np.ndarray) -> np.ndarray:
        """(sides, dim): like `outflows`, for fluxes that are given at each corner of a face."""
        sides = np.zeros(self.faces.shape)
        sides[self.inner_sides] = fluxes
        sides.ravel()[self.twin_corners] = -fluxes
        return sides

    def outflows(self, fluxes: np.ndarray) -> np.ndarray:
        """(cells, dim + 1): fluxes through `inner_sides`, spread to both sides. The boundary has none."""
        sides = np.zeros(self.cells.size)
        sides[self.inner_sides] = fluxes
        sides[self.twins[self.inner_sides]] = -fluxes
        return sides.reshape(self.cells.shape)
