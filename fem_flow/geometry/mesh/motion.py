"""Motions of a mesh's vertices: how far they may go with no fold, and their rigid part."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.matrices import cofactors, determinants
from fem_flow.geometry.mesh.mesh import Mesh

LEAST_VOLUME = 0.3  # the share of its volume that a cell keeps all through a step


def _volume_polynomial(mesh: Mesh, step: Floats) -> Floats:
    """(dim + 1, cells): coefficients of 1, s, s², … in each cell's relative volume at `points + s·step`."""
    spans, change = mesh.spans, mesh.moved(step).spans
    terms = [determinants(spans), np.einsum("cij,cij->c", cofactors(spans), change)]
    if mesh.dim == 3:
        terms.append(np.einsum("cij,cij->c", cofactors(change), spans))
    return np.array([*terms, determinants(change)]) / terms[0]


def _least(polynomial: Floats) -> Floats:
    """A lower bound on each polynomial over [0, 1]: the least of its Bernstein coefficients."""
    if len(polynomial) == 3:
        return (np.array([[1, 0, 0], [1, 1 / 2, 0], [1, 1, 1]]) @ polynomial).min(axis=0)
    return (np.array([[1, 0, 0, 0], [1, 1 / 3, 0, 0], [1, 2 / 3, 1 / 3, 0], [1, 1, 1, 1]]) @ polynomial).min(axis=0)


def safe_share(mesh: Mesh, step: Floats, least: float = LEAST_VOLUME) -> float:
    """A share of the step, up to 1, all along which every cell keeps the share `least` of its volume."""
    polynomial, share = _volume_polynomial(mesh, step), 1.0
    powers = np.arange(mesh.dim + 1)[:, None]
    while (doubtful := _least(polynomial * share**powers) < least).any() and share > 1e-12:
        polynomial, share = polynomial[:, doubtful], share * 0.8
    return share


def aligned(mesh: Mesh, target: Mesh) -> Floats:
    """The mesh's vertices after the rigid motion that brings its material closest to the target's."""
    turn, centre = nearest_rotation(mesh, target), mesh.centroid
    return (mesh.points - centre) @ turn + target.centroid


def nearest_rotation(mesh: Mesh, target: Mesh) -> Floats:
    """The R for which `mesh.points @ R` is closest to the target, less a translation (Kabsch)."""
    here, there = mesh.centres - mesh.centroid, target.centres - target.centroid
    left, _, right = np.linalg.svd((here * target.volumes[:, None]).T @ there)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return left @ right
