"""The Poisson problem on the graph whose nodes are cells and whose links are interior faces."""

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.topology import Topology


class CellNetwork:
    """Faces that pass flux in proportion to the drop in a pressure, which is constant in each cell.

    A face conducts as its two cells' `capacities` do in series. With volumes for capacities, the flux through a cell
    is small beside its volume however small the cell is, and that is what the corrector needs.
    """

    def __init__(self, topology: Topology, capacities: Floats) -> None:
        self._divergence = topology.divergence
        self._conductances = 1 / (1 / capacities[topology.inner_pairs]).sum(axis=1)
        self.laplacian = sparse.csr_array(self._divergence * self._conductances @ self._divergence.T)
        ground = np.zeros(len(capacities))
        ground[capacities.argmax()] = capacities.max()
        self._solve = Cholesky(self.laplacian + sparse.diags_array(ground + 1e-15 * capacities))

    def fluxes(self, losses: Floats) -> Floats:
        """The least fluxes whose net outflow from each cell is `losses`, to round-off. These must sum to zero."""
        fluxes = np.zeros(len(self._conductances))
        for _ in range(3):  # iterative refinement, on the fluxes, whose digits a large pressure would cancel
            fluxes += self._conductances * (self._divergence.T @ self._solve(losses - self._divergence @ fluxes))
        return fluxes
