"""The weak forms as small tensors on the reference cell, for paths that need one form on many meshes.

On a straight simplex, a form's element matrix is a fixed linear function of a few numbers that describe the cell.
scikit-fem assembles each form of `forms.py` on some probe cells, and that function is read off. So the forms remain
the only statement of the problems. Nodes are in the order of `multi_indices`.
"""

from functools import cache

import numpy as np
import skfem

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem import forms
from fem_flow.fem.bernstein import multi_indices, rows_of
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import FACE_CORNERS, Topology

ELEMENTS = {
    2: {1: skfem.ElementTriP1, 2: skfem.ElementTriP2, 3: skfem.ElementTriP3},
    3: {1: skfem.ElementTetP1, 2: skfem.ElementTetP2},
}
PROBES = 12  # twice the number of entries that a tetrahedron's metric has, so that a form of another kind shows


def element_nodes(dim: int, order: int) -> Ints:
    """The multi-index of each of the scikit-fem element's nodes."""
    places = ELEMENTS[dim][order].doflocs
    return np.rint(order * np.column_stack([1 - places.sum(axis=1), places])).astype(np.int64)


@cache
def face_rows(dim: int, order: int) -> Ints:
    """(dim + 1, nodes of a face): the cell's nodes that lie on each face."""
    return rows_of(multi_indices(dim - 1, order) @ np.eye(dim + 1, dtype=int)[FACE_CORNERS[dim]], order)


def metrics(mesh: Mesh) -> Floats:
    """(cells, dim²): a cell's volume times ∇λₐ·∇λᵦ, through which alone it enters `forms.laplace`."""
    slopes = mesh.gradients[:, 1:]
    return np.einsum("cak,cbk->cab", slopes * mesh.volumes[:, None, None], slopes).reshape(len(slopes), -1)


@cache
def laplace_tensor(dim: int, order: int) -> Floats:
    """(dim², nodes, nodes): `metrics` times this gives the element matrices."""
    distortions = np.random.default_rng(0).uniform(-0.3, 0.3, (PROBES, dim, dim))
    probes, ours = _cells(np.eye(dim) + distortions), _our_order(dim, order)
    basis = skfem.CellBasis(probes.to_skfem(), ELEMENTS[dim][order]())
    matrices = forms.laplace.elemental(basis).tolocal()[:, ours][:, :, ours]
    tensor = np.tensordot(np.linalg.pinv(metrics(probes), rcond=1e-10), matrices, 1)
    assert np.allclose(np.tensordot(metrics(probes), tensor, 1), matrices), "The form is not linear in the metric."
    return tensor


@cache
def source_moments(dim: int, order: int) -> Floats:
    """(nodes,): `forms.source` on a cell, for a constant m whose integral is 1."""
    cell = _cells(np.eye(dim)[None])
    basis = skfem.CellBasis(cell.to_skfem(), ELEMENTS[dim][order]())
    return forms.source.assemble(basis, m=1 / cell.volume)[basis.element_dofs[_our_order(dim, order), 0]]


@cache
def flux_moments(dim: int, order: int) -> Floats:
    """(dim, nodes of a face): `forms.boundary_flux` on a face of size 1, with each corner's hat function for g."""
    cell = _cells(np.eye(dim)[None]).to_skfem()
    slanted = cell.facets_satisfying(lambda x: np.isclose(x.sum(axis=0), 1))  # face 0, where the hats are x, y and z
    basis = skfem.FacetBasis(cell, ELEMENTS[dim][order](), facets=slanted)
    loads = np.array([forms.boundary_flux.assemble(basis, g=hat) for hat in np.asarray(basis.global_coordinates())])
    return loads[:, basis.dofs.element_dofs[_our_order(dim, order), 0][face_rows(dim, order)[0]]] / basis.dx.sum()


def _cells(spans: Floats) -> Mesh:
    """Separate cells with these edges from the origin."""
    count, dim, _ = spans.shape
    corners = np.concatenate([np.zeros((count, 1, dim)), spans], axis=1)
    return Mesh(corners.reshape(-1, dim), Topology(np.arange(count * (dim + 1)).reshape(count, -1)))


def _our_order(dim: int, order: int) -> Ints:
    return rows_of(element_nodes(dim, order), order).argsort()
