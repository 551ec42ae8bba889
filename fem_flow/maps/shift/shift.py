"""A piecewise-affine homeomorphism that moves a given volume through each face of a mesh, and keeps volume exactly.

It is the Dacorogna–Moser step, in barycentric coordinates λ. Let a cell of volume m₀ lose qᵢ through its face i.

1. Cut the cell at an apex into one sector for each face, of volume aᵢ = max(qᵢ, 0) + (an equal share of the rest).
   The apex is at p = a/m₀. Afterwards the sectors hold b = a − q, and the apex is at p′ = b/m₁.
2. Each face has a gate γ, a point on it. A point lies in the sector i = argmin λⱼ/pⱼ, and there it is
   α·apex + β·gate + (a combination of all but one of the face's vertices).
3. It slides along the line from the apex, through the gate, to the next cell's apex, by the volume qᵢ. With
   u = aᵢα − qᵢ(α + β), it crosses the face if u < 0. In the sector where it ends, α′ = |u|/b and α′ + β′ = α + β.

The inverse is the same with a and b exchanged, and −q. It exists while each cell's outflows are less than its volume.
"""

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, inline, kernel
from fem_flow.core.jit.prefetch import AHEAD, prefetch
from fem_flow.geometry.mesh.topology import Topology


def sector_volumes(masses: Floats, outflows: Floats) -> tuple[Floats, Floats]:
    """a and b, for each face of each cell."""
    leaving = np.maximum(outflows, 0)
    spare = (masses - leaving.sum(axis=1))[:, None] / outflows.shape[1]
    return spare + leaving, spare + np.maximum(-outflows, 0)


class Shift:
    """From cell `masses`, by `fluxes` through the interior faces.

    `gates` (interior faces, dim + 1) are barycentric coordinates in the cells of `topology.inner_sides`.
    """

    def __init__(self, topology: Topology, masses: Floats, fluxes: Floats, gates: Floats) -> None:
        dim, corners = topology.dim, topology.dim + 1
        self.topology, self.fluxes, self.gates = topology, fluxes, gates
        outflows = topology.outflows(fluxes)
        before, after = sector_volumes(masses, outflows)
        spread = np.tile((1 - np.eye(corners)) / dim, (len(masses), 1))
        sides, twins = topology.inner_sides, topology.twins[topology.inner_sides]
        spread[sides], spread[twins[:, None], topology.slots.reshape(-1, corners)[sides]] = gates, gates
        self._gates = spread.reshape(-1, corners, corners)
        self._sectors = _table(before, after, outflows), _table(after, before, -outflows)

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None:
        """Move points, given by cells and barycentric weights, in place, and the weights' derivatives with them."""
        dim, sectors = self.topology.dim, self._sectors[backward]
        pieces = _classify(axes(dim), sectors, self._gates, cells, weights)
        if tangents is not None:
            self._carry_tangents(sectors, cells, pieces, tangents)
        _slide(axes(dim), sectors, self._gates, self.topology.neighbours, self.topology.slots, cells, pieces, weights)

    def pieces(self, gradients: Floats, among: Ints | None = None) -> Iterator[tuple[Ints, Ints, Floats]]:
        """The affine pieces, a batch at a time: where each starts, where it ends, and its tangents there.

        `among` lists the cells to start from, by default all. A batch has at most one piece from each.
        """
        corners, sectors = self.topology.dim + 1, self._sectors[0]
        among = np.arange(len(sectors)) if among is None else among
        for (face, vertex), crosses in product(permutations(range(corners), 2), (False, True)):
            cells = (among[sectors[among, FLUX, face] > 0] if crosses else among).astype(np.int32)
            pieces, tangents = (
                np.tile(np.array([face, vertex, crosses], np.uint8), (len(cells), 1)),
                gradients.take(cells, 0),
            )
            self._carry_tangents(sectors, cells, pieces, tangents)
            yield cells, self.topology.neighbours[cells, face] if crosses else cells, tangents

    def _carry_tangents(self, sectors: Floats, cells: Ints, pieces: Ints, tangents: Floats) -> None:
        # Each piece is linear in λ, so derivatives move just as weights do.
        tables = axes(self.topology.dim), sectors, self._gates, self.topology.neighbours, self.topology.slots
        for column in range(tangents.shape[2]):
            vectors = tangents[:, :, column].copy()
            _slide(*tables, cells.copy(), pieces, vectors)
            tangents[:, :, column] = vectors


APEX, NEW_APEX, BEFORE, AFTER, FLUX = range(5)


def _table(before: Floats, after: Floats, outflows: Floats) -> Floats:
    apexes = (volumes / volumes.sum(axis=1, keepdims=True) for volumes in (before, after))
    return np.stack([*apexes, before, after, outflows], axis=1)


@inline
def _coefficients(sectors: Floats, gates: Floats, cell: int, face: int, vertex: int, weights: Floats, n: int) -> tuple:
    """α and u, in the piece that leaves out this vertex of this face."""
    alpha = weights[n, face] / sectors[cell, APEX, face]
    beta = (weights[n, vertex] - alpha * sectors[cell, APEX, vertex]) / gates[cell, face, vertex]
    return alpha, sectors[cell, BEFORE, face] * alpha - sectors[cell, FLUX, face] * (alpha + beta)


@kernel
def _classify(axes: Axes, sectors: Floats, gates: Floats, cells: Ints, weights: Floats) -> Ints:
    """For each point: its sector's face, the vertex of that face that it leaves out, and whether it crosses."""
    pieces = np.empty((len(cells), 3), np.uint8)
    for n in range(len(cells)):
        cell, coming = np.uint32(max(cells[n], 0)), cells[min(n + AHEAD, len(cells) - 1)]
        prefetch(sectors, coming, 3)
        prefetch(gates, coming, 2)
        least, found = np.inf, 0
        for j in range(len(axes) + 1):
            alpha = weights[n, j] / sectors[cell, APEX, j]
            found += (j - found) * (alpha < least)
            least = min(least, alpha)
        pieces[n, 0] = face = np.uint8(found)
        alpha, least, found = least, np.inf, 0
        for j in range(len(axes) + 1):
            # The tiny terms send the face's own corner, where the gate has no weight, to the back.
            beta = (abs(weights[n, j] - alpha * sectors[cell, APEX, j]) + 1e-100) / (gates[cell, face, j] + 1e-200)
            found += (j - found) * (beta < least)
            least = min(least, beta)
        pieces[n, 1] = found
        flux = sectors[cell, FLUX, face]
        pieces[n, 2] = (sectors[cell, BEFORE, face] * alpha < flux * (alpha + least)) & (flux > 0)
    return pieces


@kernel
def _slide(
    axes: Axes,
    sectors: Floats,
    gates: Floats,
    neighbours: Ints,
    slots: Ints,
    cells: Ints,
    pieces: Ints,
    weights: Floats,
) -> None:
    moved = np.empty(len(axes) + 1)
    for n in range(len(cells)):
        coming = cells[min(n + AHEAD, len(cells) - 1)]
        prefetch(neighbours, coming, 1)
        prefetch(slots, coming, 1)
        if cells[n] < 0:
            continue
        cell, face, vertex, crosses = np.uint32(cells[n]), pieces[n, 0], pieces[n, 1], np.int64(pieces[n, 2])
        alpha, u = _coefficients(sectors, gates, cell, face, vertex, weights, n)
        # Products with `crosses`, not branches, which the processor could not predict.
        end = np.uint32(cells[n] + crosses * (neighbours[cell, face] - cells[n]))
        entry = np.uint8(face + crosses * (np.int64(slots[cell, face, face]) - face))
        height = (1 - 2 * crosses) * u / sectors[end, AFTER, entry]
        for j in range(len(axes) + 1):
            moved[j] = weights[n, j] - alpha * sectors[cell, APEX, j] + (alpha - height) * gates[cell, face, j]
        for j in range(len(axes) + 1):
            slot = np.uint8(j + crosses * (np.int64(slots[cell, face, j]) - j))
            weights[n, slot] = moved[j] + height * sectors[end, NEW_APEX, slot]
        cells[n] = end
