"""From the gradient of a finite element solution to fluxes that balance in every cell.

The gradient's flux jumps at each face, and taking the mean leaves the cells out of balance. But Galerkin's equation
at a vertex says that the jumps around it cancel. So the imbalance splits into one part for each vertex, of sum zero,
which a small system on the cells around that vertex removes (the equilibration of Destuynder and Métivet).
The result is a field such as a mixed method gives, for a tenth of its unknowns in 3D.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import kernel
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import FACE_CORNERS


def equilibrated(
    space: LagrangeSpace, mesh: Mesh, potential: Floats, outflows: Floats, sources: Floats | float = 0.0
) -> Floats:
    """(interior faces, dim): fluxes near those of ∇potential, with the net outflow `sources` from each cell."""
    topology, dim, inner = mesh.topology, mesh.dim, mesh.topology.inner_sides
    velocities = space.corner_gradients(mesh, potential)
    moments = mesh.volumes[:, None, None] * (mesh.gradients @ velocities.swapaxes(1, 2))
    own = -dim * moments[:, np.arange(dim + 1)[:, None], FACE_CORNERS[dim]].reshape(-1, dim)
    # A face passes flux as easily as its cells are thin across it, so tiny cells are asked for little.
    resistance = 1 / (mesh.volumes[:, None] * np.einsum("cia,cia->ci", mesh.gradients, mesh.gradients)).ravel()
    series, weighted = resistance + resistance[topology.twins], own * resistance[:, None]
    mean = (weighted[inner] - weighted.ravel()[topology.twin_corners]) / series[inner, None]
    sides = topology.corner_outflows(mean)
    sides[topology.twins < 0] = outflows
    # Each cell's part in Galerkin's equation at each of its corners.
    against_hats = (1 + np.eye(dim)) @ np.eye(dim + 1)[FACE_CORNERS[dim]] / (dim * (dim + 1))
    shortfall = (np.einsum("cij->ci", moments) + np.reshape(sources, (-1, 1))) / (dim + 1)
    shortfall -= sides.reshape(len(mesh.cells), -1) @ against_hats.reshape(-1, dim + 1)
    extra = np.zeros(len(sides))
    around = np.argsort(mesh.cells, axis=None, kind="stable")
    starts = np.concatenate([[0], np.bincount(mesh.cells.ravel()).cumsum()])
    _balance_stars(around, starts, topology.neighbours, 1 / series, shortfall.ravel(), mesh.volumes, extra)
    return mean + extra[inner, None]


@kernel
def _balance_stars(
    around: Ints,
    starts: Ints,
    neighbours: Ints,
    conductance: Floats,
    shortfall: Floats,
    volumes: Floats,
    fluxes: Floats,
) -> None:
    corners = neighbours.shape[1]
    most = 0
    for vertex in range(len(starts) - 1):
        most = max(most, starts[vertex + 1] - starts[vertex])
    links, pressure, pivots = np.empty((most, most)), np.empty(most), np.empty(most)
    star, row_of = np.empty(most, np.int64), np.empty(len(neighbours), np.int64)
    for vertex in range(len(starts) - 1):
        size = starts[vertex + 1] - starts[vertex]
        last = size - 1
        for k in range(size):
            star[k] = around[starts[vertex] + k]
        for k in range(last):  # the last cell takes the round-off, so let it be the largest
            if volumes[star[k] // corners] > volumes[star[last] // corners]:
                star[k], star[last] = star[last], star[k]
        for k in range(size):
            row_of[star[k] // corners], pressure[k] = k, shortfall[star[k]]
            for j in range(size):
                links[k, j] = 0.0
        for k in range(size):
            cell, corner = divmod(star[k], corners)
            for face in range(corners):
                if face != corner and neighbours[cell, face] >= 0:
                    links[k, row_of[neighbours[cell, face]]] += conductance[cell * corners + face]
        # Gaussian elimination on a graph Laplacian, in the form that never subtracts.
        for k in range(last):
            pivots[k] = 0.0
            for j in range(k + 1, size):
                pivots[k] += links[k, j]
            for i in range(k + 1, last):
                if links[k, i] > 0:
                    share = links[k, i] / pivots[k]
                    pressure[i] += share * pressure[k]
                    for j in range(i + 1, size):
                        links[i, j] += share * links[k, j]
        pressure[last] = 0.0
        for k in range(last - 1, -1, -1):
            for j in range(k + 1, last):
                pressure[k] += links[k, j] * pressure[j]
            pressure[k] /= pivots[k]
        for k in range(size):
            cell, corner = divmod(star[k], corners)
            for face in range(corners):
                if face != corner and neighbours[cell, face] >= 0:
                    drop = pressure[k] - pressure[row_of[neighbours[cell, face]]]
                    fluxes[cell * corners + face] += conductance[cell * corners + face] * drop
