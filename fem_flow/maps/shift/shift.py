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
from fem_flow.core.jit.compiled import Axes, axes, kernel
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
        sectors = self._sectors[backward]
        pieces = _classify(axes(self.topology.dim), sectors, self._gates, cells, weights)
        if tangents is not None:
            self._slide(sectors, cells.copy(), pieces, tangents)
        self._slide(sectors, cells, pieces, weights.reshape(*weights.shape, 1))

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
            self._slide(sectors, cells.copy(), pieces, tangents)
            yield cells, self.topology.neighbours[cells, face] if crosses else cells, tangents

    def _slide(self, sectors: Floats, cells: Ints, pieces: Ints, vectors: Floats) -> None:
        """Each piece is linear in λ, so each column of `vectors` moves alike, be it weights or their derivatives."""
        topology, shape = self.topology, (axes(self.topology.dim), axes(vectors.shape[2]))
        _slide(*shape, sectors, self._gates, topology.neighbours, topology.slots, cells, pieces, vectors)


APEX, NEW_APEX, BEFORE, AFTER, FLUX = range(5)


def _table(before: Floats, after: Floats, outflows: Floats) -> Floats:
    apexes = (volumes / volumes.sum(axis=1, keepdims=True) for volumes in (before, after))
    return np.stack([*apexes, before, after, outflows], axis=1)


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
    columns: Axes,
    sectors: Floats,
    gates: Floats,
    neighbours: Ints,
    slots: Ints,
    cells: Ints,
    pieces: Ints,
    vectors: Floats,
) -> None:
    moved = np.empty(len(axes) + 1)
    for n in range(len(cells)):
        coming = cells[min(n + AHEAD, len(cells) - 1)]
        prefetch(neighbours, coming, 1)
        prefetch(slots, coming, 1)
        if cells[n] < 0:
            continue
        cell, face, vertex, crosses = np.uint32(cells[n]), pieces[n, 0], pieces[n, 1], np.int64(pieces[n, 2])
        # Products with `crosses`, not branches, which the processor could not predict.
        end = np.uint32(cells[n] + crosses * (neighbours[cell, face] - cells[n]))
        entry = np.uint8(face + crosses * (np.int64(slots[cell, face, face]) - face))
        per_apex, per_gate = 1 / sectors[cell, APEX, face], 1 / gates[cell, face, vertex]
        per_sector = (1 - 2 * crosses) / sectors[end, AFTER, entry]
        for k in range(len(columns)):
            alpha = vectors[n, face, k] * per_apex
            beta = (vectors[n, vertex, k] - alpha * sectors[cell, APEX, vertex]) * per_gate
            height = (sectors[cell, BEFORE, face] * alpha - sectors[cell, FLUX, face] * (alpha + beta)) * per_sector
            for j in range(len(axes) + 1):
                moved[j] = vectors[n, j, k] - alpha * sectors[cell, APEX, j] + (alpha - height) * gates[cell, face, j]
            for j in range(len(axes) + 1):
                slot = np.uint8(j + crosses * (np.int64(slots[cell, face, j]) - j))
                vectors[n, slot, k] = moved[j] + height * sectors[end, NEW_APEX, slot]
        cells[n] = end
