"""The Poisson problem on the graph whose nodes are cells and whose links are interior faces.

A face conducts as its two cells' `capacities` do in series. With volumes for capacities, the flux through a cell is
small beside its volume however small the cell is.
"""

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Bools, Floats
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh.topology import Topology


def cell_laplacian(topology: Topology, capacities: Floats) -> sparse.csr_array:
    return sparse.csr_array(topology.divergence * _conductances(topology, capacities) @ topology.divergence.T)


class CellNetwork:
    def __init__(self, topology: Topology, capacities: Floats, open_faces: Bools | bool = True) -> None:
        self._divergence, self._conductances = topology.divergence, _conductances(topology, capacities) * open_faces
        ground = 1e-15 * capacities  # keeps the pivots positive behind a neck that conducts less than round-off
        ground[capacities.argmax()] = capacities.max()
        self._solve = Cholesky(self._divergence * self._conductances @ self._divergence.T + sparse.diags_array(ground))

    def fluxes(self, losses: Floats) -> Floats:
        """The least fluxes whose net outflow from each cell is `losses`, to round-off. These must sum to zero."""
        fluxes = np.zeros(len(self._conductances))
        for _ in range(3):  # iterative refinement, on the fluxes, whose digits a large pressure would cancel
            fluxes += self._conductances * (self._divergence.T @ self._solve(losses - self._divergence @ fluxes))
        return fluxes


def _conductances(topology: Topology, capacities: Floats) -> Floats:
    return 1 / (1 / capacities[topology.inner_pairs]).sum(axis=1)
