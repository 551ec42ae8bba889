"""Among the order-2 fluxes that balance the same cells, nearby ones whose velocity jumps less along the faces.

A point that crosses a face is sheared by the jump in the velocity there, over the speed at which it crosses. On a
steered path that speed is small, so even the O(h²) jumps of a quadratic potential scatter the map's Jacobian. Two kinds
of change leave every cell's balance alone: tilting the flux across one face, and a circulation round an inner vertex
in the plane, or an inner edge in space. Some steps of conjugate gradients in those lower

    Σ_cells Σ_corners (volume / height²) (|v − the mean v at that vertex|² + ε |the change in v|²).

The second term keeps the change to a multiple of the jumps, so the flow stays a potential flow to second order.
"""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import null_space

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import FACE_CORNERS, Topology

ANCHOR = 0.03  # ε. Without it, the fluid would end up stuck to a faceted boundary instead of sliding along it.
MOST_CHANGE = 3.0  # cell volumes, for 99% of the changes. Among needles they come out as vortices, and none is made.
STEPS = 20  # they remove about two thirds of the jumps, and later ones gain little


class Smoother:
    """Serves every position of one mesh."""

    def __init__(self, topology: Topology) -> None:
        dim, count = topology.dim, len(topology.inner_sides)
        tilts = sparse.kron(sparse.eye_array(count), null_space(np.ones((1, dim))))
        self._changes = sparse.hstack([tilts, sparse.kron(_circulations(topology), np.ones((dim, 1)))], "csr")
        self._transposed = self._changes.T.tocsr()
        # For each corner of each side, its place among the fluxes, counted from 1 and signed. The boundary has 0.
        places = topology.corner_outflows(np.arange(1.0, count * dim + 1).reshape(count, dim))
        self._places = np.zeros((len(topology.cells), dim + 1, dim + 1), np.int32)
        self._places[:, np.arange(dim + 1)[:, None], FACE_CORNERS[dim]] = places.reshape(-1, dim + 1, dim)

    def __call__(self, mesh: Mesh, fluxes: Floats) -> Floats:
        """`fluxes` are relative to the mesh, whose own motion is continuous, and so adds no jumps."""
        weights = mesh.volumes * np.einsum("cia,cia->c", mesh.gradients, mesh.gradients)
        corners = mesh.points[mesh.cells]
        spokes = (corners[:, :1] - corners) / (mesh.dim * mesh.volumes[:, None, None])
        tables = axes(mesh.dim), mesh.cells, self._places, spokes, weights, len(mesh.points)
        edges = np.square(spokes[:, :, None] - spokes[:, None]).sum(axis=3) * weights[:, None, None]
        diagonal = self._transposed.power(2) @ np.bincount(abs(self._places).ravel(), edges.ravel())[1:]

        residual = -(self._transposed @ _jump_forces(*tables, 0.0, fluxes.ravel()))
        amounts, direction, before = np.zeros_like(residual), np.zeros_like(residual), np.inf
        for _ in range(STEPS):
            scaled = residual / diagonal
            if not (size := scaled @ residual) > 0:
                break
            direction, before = scaled + size / before * direction, size
            response = self._transposed @ _jump_forces(*tables, ANCHOR, self._changes @ direction)
            if not (curvature := direction @ response) > 0:
                break
            amounts += size / curvature * direction
            residual -= size / curvature * response
        room = np.repeat(mesh.volumes[mesh.topology.inner_pairs].min(axis=1), mesh.dim)[self._transposed.indices]
        sizes = abs(amounts) / np.minimum.reduceat(room, self._transposed.indptr[:-1])
        if np.quantile(sizes, 0.99) > MOST_CHANGE:
            return fluxes
        return fluxes + (self._changes @ amounts).reshape(fluxes.shape)


def _circulations(topology: Topology) -> sparse.csc_array:
    """(interior faces, interior ridges): a unit flux round each ridge, which is what two sides of a cell share."""
    dim, base = topology.dim, topology.cells.max() + 1
    faces = np.concatenate([topology.faces[topology.inner_sides], topology.boundary])
    ridges = faces[:, list(combinations(range(dim), dim - 1))]
    signs = (-1.0) ** np.arange(dim) * np.where(ridges[..., 0] > ridges[..., -1], -1, 1)
    numbers = np.unique(ridges.min(axis=2) * base + ridges.max(axis=2), return_inverse=True)[1]
    incidence = sparse.csr_array((signs.ravel(), (np.repeat(np.arange(len(faces)), dim), numbers.ravel())))
    count = len(topology.inner_sides)
    return incidence[:count].tocsc()[:, np.setdiff1d(numbers, numbers[count:])]


@kernel
def _jump_forces(
    axes: Axes, cells: Ints, places: Ints, spokes: Floats, weights: Floats, vertices: int, anchor: float, fluxes: Floats
) -> Floats:
    """Half the gradient of the sum above, by the fluxes. A unit flux fᵢⱼ adds spokeᵢ − spokeⱼ to v at corner j."""
    dim = len(axes)
    padded, forces = np.concatenate((np.zeros(1), fluxes)), np.zeros(len(fluxes) + 1)
    velocities, sums = np.zeros((len(cells), dim + 1, dim)), np.zeros((vertices, dim + 1))
    for cell in range(len(cells)):
        for j in range(dim + 1):
            vertex = np.uint32(cells[cell, j])
            sums[vertex, dim] += weights[cell]
            for a in range(dim):
                total = 0.0
                for i in range(dim + 1):
                    flux = np.copysign(1.0, places[cell, i, j]) * padded[np.uint32(abs(places[cell, i, j]))]
                    total += flux * (spokes[cell, i, a] - spokes[cell, j, a])
                velocities[cell, j, a] = total
                sums[vertex, a] += weights[cell] * total
    for row in range(vertices):
        for a in range(dim):
            sums[row, a] /= sums[row, dim]
    for cell in range(len(cells)):
        for j in range(dim + 1):
            vertex = np.uint32(cells[cell, j])
            for i in range(dim + 1):
                total = 0.0
                for a in range(dim):
                    total += ((1 + anchor) * velocities[cell, j, a] - sums[vertex, a]) * (
                        spokes[cell, i, a] - spokes[cell, j, a]
                    )
                forces[np.uint32(abs(places[cell, i, j]))] += np.copysign(weights[cell], places[cell, i, j]) * total
    return forces[1:]
