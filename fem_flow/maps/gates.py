"""Where a shift crosses each face.

Through the point where the line between two cells' centres meets their face, a shift runs straight. Through any other
it adds a shear, however small the flux. But a gate near the face's rim distorts its cells, in proportion to the flux.
"""

import numpy as np
from scipy.sparse import csgraph

from fem_flow.core.arrays import Bools, Floats
from fem_flow.geometry.cut import graph
from fem_flow.geometry.topology import Topology

MOST_LEEWAY = 0.9  # of the way from a face's centre to its rim
HARMLESS_SHEAR = 0.4


class Crossings:
    """For cells with these `corners` (cells, dim + 1, any), which may lie on a surface."""

    def __init__(self, topology: Topology, corners: Floats) -> None:
        self._topology, dim = topology, topology.dim
        cells, face = np.divmod(topology.inner_sides, dim + 1)
        self._on_face = (face[:, None] + np.arange(1, dim + 1)) % (dim + 1)
        vertices = corners[cells[:, None], self._on_face]
        edges = vertices[:, 1:] - vertices[:, :1]
        centres = corners.mean(axis=1)[topology.inner_pairs] - vertices[:, :1]
        feet = np.linalg.solve(edges @ edges.swapaxes(1, 2), edges @ centres.swapaxes(1, 2)).swapaxes(1, 2)
        heights = np.linalg.norm(centres - feet @ edges, axis=2) + 1e-300
        meeting = np.einsum("fs,fsk->fk", heights[:, ::-1] / heights.sum(axis=1, keepdims=True), feet)
        self._offsets = np.column_stack([1 - meeting.sum(axis=1), meeting]) - 1 / dim  # from the face's centre
        distances = np.linalg.norm(np.einsum("fk,fka->fa", self._offsets[:, 1:], edges), axis=1)
        self._central_shears = distances * (1 / heights).sum(axis=1)

    def gates(self, masses: Floats, fluxes: Floats) -> Floats:
        """As `Shift` takes them."""
        shares = abs(fluxes) / masses[self._topology.inner_pairs].min(axis=1)
        reach = self._reach(np.clip(1 - 2 * np.sqrt(shares), 1 - MOST_LEEWAY, MOST_LEEWAY))
        gates = np.zeros((len(fluxes), self._topology.dim + 1))
        np.put_along_axis(gates, self._on_face, 1 / self._topology.dim + reach[:, None] * self._offsets, axis=1)
        return gates

    def gentle(self) -> Bools:
        """The faces of least shear, as many as it takes to connect all the cells."""
        shears = np.maximum((1 - self._reach(MOST_LEEWAY)) * self._central_shears, HARMLESS_SHEAR)
        network = graph(self._topology.inner_pairs, len(self._topology.cells), shears)
        return shears <= csgraph.minimum_spanning_tree(network).max()

    def _reach(self, leeway: Floats | float) -> Floats:
        """The share of the way to the meeting point that this leeway allows."""
        return leeway / np.maximum(-self._topology.dim * self._offsets.min(axis=1), leeway)
