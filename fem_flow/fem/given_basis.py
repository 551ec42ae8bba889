"""A user's own scikit-fem basis as a space to solve in. Its cells may be curved, or quadrilaterals or hexahedra."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import skfem
from scipy.spatial import KDTree

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.fem import forms
from fem_flow.geometry.mesh.mesh import Mesh

NEAREST = 4  # cells that are tried for a point at first. The search then widens among those that may hold it.
NEWTON_STEPS = 10  # to invert a cell's mapping: it converges quadratically from the centre
ON_BOUNDARY = 1e-9  # how far a point may lie outside a cell, in that cell's own coordinates
BULGE = 1.3  # how much further from its centre a curved cell may reach than its nodes do
STEP = 1e-4  # of the differences that give a Hessian, in a cell's own coordinates


@dataclass(frozen=True, eq=False)
class GivenBasis:
    given: skfem.CellBasis

    def __post_init__(self) -> None:
        element = self.given.elem
        if not (
            isinstance(element, skfem.ElementH1)
            and set(element.dofnames) == {"u"}
            and not element.interior_dofs == len(element.doflocs)
        ):
            raise InputError(f"The basis must be of continuous scalar Lagrange elements, not {type(element).__name__}.")
        if self.given.nelems != self.given.mesh.nelements or self.given.mesh.dim() not in (2, 3):
            raise InputError("The basis must cover all the cells of a mesh in 2D or 3D.")

    @property
    def order(self) -> int:
        return int(self.given.elem.facet_dofs if self.given.mesh.dim() == 2 else self.given.elem.edge_dofs) + 1

    @property
    def dofs(self) -> Ints:
        return self.given.element_dofs.T.astype(np.int64)

    @property
    def size(self) -> int:
        return int(self.given.N)

    @cached_property
    def boundary_dofs(self) -> Ints:
        return np.sort(self.given.get_dofs().flatten())

    def basis(self, mesh: Mesh) -> skfem.CellBasis:
        return self.given

    def node_points(self, mesh: Mesh) -> Floats:
        return self.given.doflocs.T

    def stiffness(self, mesh: Mesh) -> Floats:
        return forms.laplace.elemental(self.given).tolocal()

    def derivative(self, values: Floats, points: Floats, rank: int, reach: float = ON_BOUNDARY) -> Floats:
        """Values, gradients or Hessians, by `rank`. They are NaN for a point further outside than `reach`."""
        cells, places, excess = self._located(points)
        if rank < 2:
            result = self._evaluated(values, cells, places)[rank]
        else:
            shifts = STEP * np.eye(len(places))[:, :, None, None]
            ahead, behind = ([self._evaluated(values, cells, places + way * s)[1] for s in shifts] for way in (1, -1))
            inverses = self.given.mapping.invDF(places, cells)[..., 0]
            result = np.einsum("kna,kbn->nab", np.subtract(ahead, behind) / (2 * STEP), inverses)
        result[~(excess <= reach)] = np.nan
        return result

    def _evaluated(self, values: Floats, cells: Ints, places: Floats) -> tuple[Floats, Floats]:
        basis = self.given
        fields = [basis.elem.gbasis(basis.mapping, places, node, tind=cells)[0] for node in range(basis.Nbfun)]
        coefficients = values[basis.element_dofs[:, cells]]
        shapes, slopes = np.array(fields)[..., 0], np.array([field.grad for field in fields])[..., 0]
        return (coefficients * shapes).sum(axis=0), np.einsum("kn,kan->na", coefficients, slopes)

    def _located(self, points: Floats) -> tuple[Ints, Floats, Floats]:
        """For each point: its cell, its coordinates there as (dim, n, 1), and how far outside that cell it lies."""
        tree, radii = self._centres
        cells, places = np.zeros(len(points), int), np.zeros((points.shape[1], len(points), 1))
        excess, pending = np.full(len(points), np.inf), np.flatnonzero(np.isfinite(points).all(axis=1))
        tried = 0
        while len(pending) and tried < len(radii):
            ranks = range(tried + 1, min(max(NEAREST, 4 * tried), len(radii)) + 1)
            distances, candidates = tree.query(points[pending], list(ranks))
            for gaps, nearby in zip(distances.T, candidates.T, strict=True):
                hopeful = (excess[pending] > ON_BOUNDARY) & (gaps <= radii[nearby])
                if len(rows := pending[hopeful]):
                    found, outside = self._inverted(points[rows], nearby[hopeful])
                    better = outside < excess[rows]
                    rows = rows[better]
                    cells[rows], places[:, rows], excess[rows] = (
                        nearby[hopeful][better],
                        found[:, better],
                        outside[better],
                    )
            pending, tried = pending[(excess[pending] > ON_BOUNDARY) & (distances[:, -1] <= radii.max())], ranks[-1]
        return cells, places, excess

    @np.errstate(all="ignore")  # Newton's method may diverge in a cell that does not hold the point
    def _inverted(self, points: Floats, cells: Ints) -> tuple[Floats, Floats]:
        mapping, corners = self.given.mapping, self.given.mesh.refdom.p
        places = np.tile(corners.mean(axis=1)[:, None, None], (1, len(points), 1))
        for _ in range(NEWTON_STEPS):
            step = np.einsum(
                "abnq,bnq->anq", mapping.invDF(places, cells), points.T[..., None] - mapping.F(places, cells)
            )
            places = (places + step).clip(-0.5, 1.5)
        is_simplex = corners.shape[1] == len(corners) + 1
        beyond = places.sum(axis=0) if is_simplex else places.max(axis=0)
        return places, np.max([-places.min(axis=0), beyond - 1, abs(step).max(axis=0)], axis=0)[:, 0]

    @cached_property
    def _centres(self) -> tuple[KDTree, Floats]:
        """The cells' centres, and how far each cell may reach from its own."""
        mesh = self.given.mesh
        nodes = mesh.doflocs.T[mesh.dofs.element_dofs]
        centres = nodes.mean(axis=0)
        return KDTree(centres), BULGE * np.linalg.norm(nodes - centres, axis=2).max(axis=0)
