"""The Poisson problem on the graph whose nodes are cells and whose links are interior faces.

A face conducts as its two cells' `capacities` do in series. With volumes for capacities, the flux through a cell is
small beside its volume however small the cell is.
"""

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Bools, Floats
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh.topology import Topology


def conductances(topology: Topology, capacities: Floats) -> Floats:
    """Of the interior faces."""
    return 1 / (1 / capacities).take(topology.inner_pairs.T).sum(axis=0)


def load(topology: Topology, masses: Floats, fluxes: Floats) -> Floats:
    """For each cell, the share of its volume that flows out. A shift needs it below 1."""
    return np.maximum(topology.outflows(fluxes), 0).sum(axis=1) / masses


class CellNetwork:
    def __init__(self, topology: Topology, capacities: Floats, open_faces: Bools | bool = True) -> None:
        self._divergence, self._conductances = topology.divergence, conductances(topology, capacities) * open_faces
        ground = 1e-15 * capacities  # keeps the pivots positive behind a neck that conducts less than round-off
        ground[capacities.argmax()] = capacities.max()
        self.pressures = Cholesky(
            self._divergence * self._conductances @ self._divergence.T + sparse.diags_array(ground)
        )

    def fluxes(self, losses: Floats) -> Floats:
        """The least fluxes whose net outflow from each cell is `losses`, to round-off. These must sum to zero."""
        fluxes = np.zeros(len(self._conductances))
        for _ in range(3):  # iterative refinement, on the fluxes, whose digits a large pressure would cancel
            fluxes += self._conductances * (self._divergence.T @ self.pressures(losses - self._divergence @ fluxes))
        return fluxes
