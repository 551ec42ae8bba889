"""Where a shift crosses each face.

A crossing takes the segment from the giver's apex to the gate onto that from the gate to the taker's apex, volume for
volume. At one gate, the two have the same slope along the face. Any other adds a shear, however small the flux. But a
gate near the face's rim distorts its cells, in proportion to the flux.
"""

import numpy as np
from scipy.sparse import csgraph

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.graphs import graph
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.maps.shift.shift import sector_volumes

MOST_LEEWAY = 0.9  # of the way from a face's centre to its rim
HARMLESS_SHEAR = 0.4


class Crossings:
    """For cells with these `corners` (cells, dim + 1, any), which may lie on a surface, and these `masses`."""

    def __init__(self, topology: Topology, corners: Floats, masses: Floats) -> None:
        self._topology, self._corners, self._masses, dim = topology, corners, masses, topology.dim
        cells, face = np.divmod(topology.inner_sides, dim + 1)
        self._on_face = (face[:, None] + np.arange(1, dim + 1)) % (dim + 1)
        vertices = corners[cells[:, None], self._on_face]
        self._origins, self._edges = vertices[:, :1], vertices[:, 1:] - vertices[:, :1]

    def gates(self, fluxes: Floats) -> Floats:
        """As `Shift` takes them."""
        topology, pairs = self._topology, self._topology.inner_pairs
        sides = np.column_stack([topology.inner_sides, topology.twins[topology.inner_sides]])
        outflows = topology.outflows(fluxes)
        sectors = np.stack(sector_volumes(self._masses, outflows))
        apexes = sectors[:, :, None] @ self._corners / sectors.sum(axis=2)[:, :, None, None]
        takes = (outflows.ravel()[sides] < 0).astype(int)  # a taker counts as it is afterwards
        offsets = self._offsets(apexes[takes, pairs, 0], sectors.reshape(2, -1)[takes, sides])
        shares = abs(fluxes) / self._masses[pairs].min(axis=1)
        offsets *= _reach(offsets, np.clip(1 - 2 * np.sqrt(shares), 1 - MOST_LEEWAY, MOST_LEEWAY))[:, None]
        gates = np.zeros((len(fluxes), topology.dim + 1))
        np.put_along_axis(gates, self._on_face, 1 / topology.dim + offsets, axis=1)
        return gates

    def gentle(self) -> Bools:
        """The faces where a small flux would shear least, as many as it takes to connect all the cells."""
        pairs = self._topology.inner_pairs
        centres = self._corners.mean(axis=1)[pairs]
        offsets = self._offsets(centres, self._masses[pairs])
        heights = np.linalg.norm(centres - self._origins - self._feet(centres) @ self._edges, axis=2) + 1e-300
        distances = np.linalg.norm(np.einsum("fk,fka->fa", offsets[:, 1:], self._edges), axis=1)
        shears = np.maximum((1 - _reach(offsets, MOST_LEEWAY)) * distances * (1 / heights).sum(axis=1), HARMLESS_SHEAR)
        return shears <= csgraph.minimum_spanning_tree(graph(pairs, len(self._masses), shears)).max()

    def _offsets(self, apexes: Floats, volumes: Floats) -> Floats:
        """From each face's centre to the gate of no shear, for the apexes and sectors' volumes on its two sides."""
        gate = np.einsum("fs,fsk->fk", volumes[:, ::-1] / volumes.sum(axis=1, keepdims=True), self._feet(apexes))
        return np.column_stack([1 - gate.sum(axis=1), gate]) - 1 / self._topology.dim

    def _feet(self, points: Floats) -> Floats:
        """The projections of (faces, 2) points on the planes of their faces, in terms of the faces' edges."""
        grams = self._edges @ self._edges.swapaxes(1, 2)
        feet = np.linalg.solve(grams, self._edges @ (points - self._origins).swapaxes(1, 2))
        return np.asarray(feet, np.float64).swapaxes(1, 2)


def _reach(offsets: Floats, leeway: Floats | float) -> Floats:
    """The share of each offset that this leeway allows."""
    return leeway / np.maximum(-offsets.shape[1] * offsets.min(axis=1), leeway)
