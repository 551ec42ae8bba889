"""The exact flow of a field that is given by its fluxes through the faces of a moving mesh, at order 1 or 2."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import axes
from fem_flow.flow.affine_transport import LONGEST, carry_through_slab, eigenvalue_sizes, leap_tables, workspace
from fem_flow.flow.straight_transport import carry_through_slabs
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import FACE_CORNERS, Topology

MOST_STRAIN = 2.0  # of a cell against its own motion, in one slab: ten times what a resolved flow has
LIMITINGS = 8  # since a face's new tilt changes the cell on its other side too
MOST_LEAPS = 200_000  # cells × slabs, past which a table of leaps is too large for the cache, and not worth its memory


class Transport:
    """Cell `masses` (slabs + 1, cells), and `fluxes` for each slab that account for every change in them.

    A slab's fluxes are (interior faces,) at order 1. At order 2 they are (interior faces, dim), one for each corner.
    """

    def __init__(self, topology: Topology, masses: Floats, fluxes: Iterable[Floats]) -> None:
        self.topology, self.masses, self.fluxes = topology, np.ascontiguousarray(masses), np.array(list(fluxes))
        self.order = self.fluxes.ndim - 1
        if self.order == 1:
            self._roots = self.masses ** (1 / topology.dim)
            self._outflows = np.array([topology.outflows(flux) for flux in self.fluxes])
        else:
            self._matrices = _rate_matrices(topology, self.fluxes)
            self._longest = np.array([LONGEST / (eigenvalue_sizes(matrices) + 1e-300) for matrices in self._matrices])

    def carry(
        self,
        cells: Ints,
        weights: Floats,
        backward: bool = False,
        tangents: Floats | None = None,
        slabs: range | None = None,
    ) -> None:
        """Move points, given by cells and barycentric weights, in place. A point in cell -1 is left alone.

        `tangents` (n, dim + 1, dim) are derivatives of the weights, carried along. `slabs` picks some of the slabs.
        """
        dim, slabs = self.topology.dim, range(len(self.fluxes)) if slabs is None else slabs
        mesh = axes(dim), self.topology.neighbours, self.topology.slots
        points = cells, weights, np.empty((0, dim + 1, dim)) if tangents is None else tangents
        if self.order == 1:
            tables = self.masses[slabs.start :], self._roots[slabs.start :], self._outflows[slabs.start : slabs.stop]
            carry_through_slabs(*mesh, *tables, backward, *points)
            return
        work = workspace(len(cells))
        for slab in reversed(slabs) if backward else slabs:
            tables = self._matrices[slab], self._longest[slab], self._leaps[backward][slab]
            first, last = self.masses[slab + backward], self.masses[slab + 1 - backward]
            carry_through_slab(*mesh, *tables, first, last, -1.0 if backward else 1.0, *points, work)

    @cached_property
    def _leaps(self) -> tuple[Floats, Floats]:
        cells = slice(None if self._longest.size <= MOST_LEAPS else 0)
        masses = self.masses[:, cells]
        growth = np.diff(masses, axis=0) / masses[:-1]
        spans = np.divide(np.log1p(growth), growth, np.ones_like(growth), where=growth != 0)
        spans /= self.topology.dim * masses[:-1]
        return leap_tables(self._matrices[:, cells], spans, self._longest[:, cells])

    def corner_shifts(self, slab: int, mesh: Mesh) -> Floats:
        """(cells, corners, dim): at order 2, the velocity relative to the mesh, times the slab's length."""
        corners = mesh.points[mesh.cells]
        return (
            self._matrices[slab].swapaxes(1, 2) @ (corners - corners[:, :1]) / (mesh.dim * mesh.volumes[:, None, None])
        )


def limited(mesh: Mesh, fluxes: Floats) -> Floats:
    """A slab's order-2 fluxes, with less tilt on the faces of any cell that it would strain past MOST_STRAIN.

    A needle among good cells takes on their errors, and its own flow would then stretch it exponentially. The mean
    flux through each face is kept, and with it every cell's balance.
    """
    topology, means = mesh.topology, fluxes.mean(axis=1, keepdims=True)
    tilts = fluxes - means
    for _ in range(LIMITINGS):
        strains = eigenvalue_sizes(_rate_matrices(topology, tilts[None])[0]) / (mesh.dim * mesh.volumes)
        if not (strains > MOST_STRAIN).any():
            break
        kept = np.where(strains > MOST_STRAIN, MOST_STRAIN / 2 / np.maximum(strains, MOST_STRAIN), 1)
        tilts *= kept[topology.inner_pairs].min(axis=1, keepdims=True)
    return means + tilts


def _rate_matrices(topology: Topology, fluxes: Floats) -> Floats:
    """(slabs, cells, dim + 1, dim + 1): the A of `affine_transport.py`."""
    corners = topology.dim + 1
    matrices = np.zeros((len(fluxes), len(topology.cells), corners, corners))
    for matrix, flux in zip(matrices, fluxes, strict=True):
        outflows = topology.corner_outflows(flux).reshape(-1, corners, topology.dim)
        matrix[:, np.arange(corners)[:, None], FACE_CORNERS[topology.dim]] = -outflows
        matrix[:, range(corners), range(corners)] = -np.einsum("cij->cj", matrix)
    return matrices
