"""From the gradient of a linear finite element solution to fluxes that balance in every cell.

The gradient's flux jumps at each face, and taking the mean leaves the cells out of balance. But Galerkin's equation
at a vertex says that the jumps around it cancel. So the imbalance splits into one part for each vertex, of sum zero,
which a small system on the cells around that vertex removes (the equilibration of Destuynder and Métivet).
The result is a Raviart–Thomas field, for the price of a problem on the vertices, where the mixed method has one on
the faces: in 3D, a tenth of the unknowns.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import kernel
from fem_flow.geometry.mesh.mesh import Mesh


def equilibrated(mesh: Mesh, potential: Floats, outflows: Floats, sources: Floats) -> Floats:
    """Fluxes through the interior faces, close to those of ∇potential, with net outflow `sources` from the cells."""
    topology, dim = mesh.topology, mesh.dim
    velocity = mesh.gradient_of(potential)
    own = (-dim * mesh.volumes[:, None] * np.einsum("ca,cia->ci", velocity, mesh.gradients)).ravel()
    # A face passes flux as easily as its cells are thin across it, so tiny cells are asked for little.
    resistance = 1 / (mesh.volumes[:, None] * np.einsum("cia,cia->ci", mesh.gradients, mesh.gradients)).ravel()
    series = resistance + resistance[topology.twins]
    mean = (own * resistance - (own * resistance)[topology.twins]) / series
    mean[topology.twins < 0] = outflows
    change = (mean - own).reshape(mesh.cells.shape)
    shortfall = sources[:, None] / (dim + 1) - (change.sum(axis=1, keepdims=True) - change) / dim
    around = np.argsort(mesh.cells, axis=None, kind="stable")
    starts = np.concatenate([[0], np.bincount(mesh.cells.ravel()).cumsum()])
    _balance_stars(around, starts, topology.neighbours, 1 / series, shortfall.ravel(), mesh.volumes, mean)
    return mean[topology.inner_sides]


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
