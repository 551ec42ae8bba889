"""Conforming refinement, by cutting edges in half."""

from itertools import combinations

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology


def cell_edges(topology: Topology) -> tuple[Ints, Ints]:
    """The pairs of corners that make a cell's edges, and for each cell their rows in `topology.edges`."""
    pairs = np.array(list(combinations(range(topology.dim + 1), 2)))
    key = [topology.cells.max() + 1, 1]
    return pairs, np.searchsorted(topology.edges @ key, np.sort(topology.cells[:, pairs], axis=2) @ key)


def with_midpoints(values: Floats, halved: Ints) -> Floats:
    """Values at the vertices of a mesh, extended linearly to the vertices that halve these edges."""
    return np.concatenate([values, (values[halved[:, 0]] + values[halved[:, 1]]) / 2])


def halve_edges(mesh: Mesh, marked: Bools) -> tuple[Mesh, Ints]:
    """The mesh with the marked rows of `topology.edges` halved, and those edges in the order of the new vertices.

    Every cell halves its edges in one order, the longest first, so neighbours agree on the face between them.
    """
    size = len(mesh.points)
    halved = mesh.topology.edges[marked]
    if not len(halved):
        return mesh, halved
    points = with_midpoints(mesh.points, halved)
    key, lengths = [len(points), 1], _lengths(mesh.points, halved)
    keys, rank = halved @ key, np.argsort(np.argsort(lengths))
    pairs = np.array(list(combinations(range(mesh.topology.dim + 1), 2)))
    finished, cells = [], mesh.cells
    while len(cells):
        own = np.sort(cells[:, pairs], axis=2) @ key
        found = np.minimum(np.searchsorted(keys, own), len(keys) - 1)
        ranks = np.where(keys[found] == own, rank[found], -1)
        whole = ranks.max(axis=1) < 0
        finished.append(cells[whole])
        rows, first = np.arange((~whole).sum()), ranks[~whole].argmax(axis=1)
        halves = [cells[~whole], cells[~whole]]
        for end, half in enumerate(halves):
            half[rows, pairs[first, end]] = size + found[~whole][rows, first]
        cells = np.concatenate(halves)
    return Mesh(points, Topology(np.concatenate(finished))), halved


def bisect(mesh: Mesh, marked: Bools | Ints) -> tuple[Mesh, Ints]:
    """Halve the longest edge of each marked cell, with the result as from `halve_edges`."""
    return halve_edges(mesh, edges_to_bisect(mesh, marked))


def edges_to_bisect(mesh: Mesh, marked: Bools | Ints) -> Bools:
    """The longest edges of the marked cells, and of all cells that have a chosen edge, lest they grow thin (Rivara)."""
    edges = cell_edges(mesh.topology)[1]
    longest = edges[np.arange(len(edges)), _lengths(mesh.points, mesh.topology.edges)[edges].argmax(axis=1)]
    chosen = np.zeros(len(mesh.topology.edges), bool)
    while not chosen[longest[marked]].all():
        chosen[longest[marked]] = True
        marked = np.flatnonzero(chosen[edges].any(axis=1))
    return chosen


def quarter(mesh: Mesh) -> tuple[Mesh, Ints]:
    """Cut each triangle into four like it, with the result as from `halve_edges`."""
    halved = mesh.topology.edges
    nodes = np.column_stack([mesh.cells, len(mesh.points) + cell_edges(mesh.topology)[1]])
    cells = nodes[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2], [5, 4, 3]]].reshape(-1, 3)
    return Mesh(with_midpoints(mesh.points, halved), Topology(cells)), halved


def without_boundary_chords(mesh: Mesh) -> Mesh:
    """With no interior edge or face whose vertices are all on the boundary: its cells would lie flat on a sphere."""
    mesh = halve_edges(mesh, _chords(mesh.topology))[0]
    topology = mesh.topology
    faces = topology.faces[topology.inner_sides]
    ears = np.sort(faces[np.isin(faces, topology.boundary_vertices).all(axis=1)])
    if not len(ears):
        return mesh
    # Halving an edge of such a face puts a chord across it.
    key = [len(mesh.points), 1]
    mesh = halve_edges(mesh, np.isin(topology.edges @ key, ears[:, :2] @ key))[0]
    return halve_edges(mesh, _chords(mesh.topology))[0]


def _chords(topology: Topology) -> Bools:
    key = [topology.cells.max() + 1, 1]
    on_boundary = np.sort(topology.boundary[:, list(combinations(range(topology.dim), 2))], axis=2) @ key
    return np.isin(topology.edges, topology.boundary_vertices).all(axis=1) & ~np.isin(topology.edges @ key, on_boundary)


def _lengths(points: Floats, edges: Ints) -> Floats:
    return np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
