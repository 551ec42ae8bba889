"""Closed triangle surfaces: their edges, their orientation, and which of them lies inside which."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.boundary import Boundary, components, shell_volumes
from fem_flow.geometry.mesh import determinants


def half_edges(faces: Ints) -> Ints:
    """Row 3·f + k runs from corner k of face f to the next corner."""
    return faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)


def edge_numbers(faces: Ints) -> Ints:
    """For each half-edge, a number that it shares with all those between the same two vertices."""
    tails, heads = half_edges(faces).T
    return np.unique(np.minimum(tails, heads) * (faces.max() + 1) + np.maximum(tails, heads), return_inverse=True)[1]


def twin_pairs(faces: Ints) -> Ints:
    """The two half-edges of each edge that has exactly two."""
    numbers = edge_numbers(faces)
    paired = np.flatnonzero(np.bincount(numbers)[numbers] == 2)
    return paired[np.argsort(numbers[paired], kind="stable")].reshape(-1, 2)


def area_normals(vertices: Floats, faces: Ints) -> Floats:
    a, b, c = vertices[faces.T]
    return np.cross(b - a, c - a) / 2


def wound_alike(faces: Ints) -> Ints:
    """The faces, some turned over so that neighbours agree wherever the surface has two sides."""
    pairs, tails, count = twin_pairs(faces), faces.ravel(), len(faces)
    first, second = pairs.T // 3
    clash = tails[pairs[:, 0]] == tails[pairs[:, 1]]
    # Node f is a face as given and node count + f is its reverse. A two-sided shell falls into two components.
    links = np.concatenate([[first, second + count * clash], [first + count, second + count * ~clash]], axis=1)
    sides = components(2 * count, links.T)
    return np.where((sides[:count] > sides[count:])[:, None], faces[:, ::-1], faces)


def shells_of(faces: Ints) -> Ints:
    return components(len(faces), twin_pairs(faces) // 3)


def nested(vertices: Floats, faces: Ints) -> Boundary:
    """The boundary of the solid inside closed shells that do not cross. A shell within an odd number is a cavity."""
    shells = shells_of(faces)
    volumes = shell_volumes(vertices, faces, shells)
    members = np.split(np.argsort(shells, kind="stable"), np.cumsum(np.bincount(shells))[:-1])
    probes = vertices[faces[[rows[0] for rows in members]]].mean(axis=1)
    depths, parents = np.zeros(len(volumes), np.int64), np.arange(len(volumes))
    for shell in np.argsort(-abs(volumes)):  # so that the last shell found round another is the closest
        corners = vertices[faces[members[shell]]]
        boxed = ((probes > corners.min(axis=(0, 1))) & (probes < corners.max(axis=(0, 1)))).all(axis=1)
        for inner in np.flatnonzero(boxed & (abs(volumes) < abs(volumes[shell]))):
            if abs(_solid_angle(corners - probes[inner])) > 2 * np.pi:
                depths[inner], parents[inner] = depths[inner] + 1, shell
    cavity = depths % 2 == 1
    faces = np.where(((volumes < 0) != cavity)[shells, None], faces[:, ::-1], faces)
    owners = np.unique(np.where(cavity, parents, np.arange(len(volumes))), return_inverse=True)[1]
    order = np.lexsort([cavity, owners])
    counts = np.bincount(shells)[order]
    rows = np.concatenate([members[shell] for shell in order])
    return Boundary(vertices, faces[rows], np.repeat(np.arange(len(order)), counts), owners[order])


def genus(boundary: Boundary) -> int:
    """The number of handles, from Euler's formula on each shell. A shell that pinches itself counts one there."""
    faces, shells = boundary.facets, boundary.shells
    tables = faces, edge_numbers(faces).reshape(-1, 3)
    vertices, edges = (len(np.unique(shells[:, None] * (table.max() + 1) + table)) for table in tables)
    pinched_edges = 3 * len(faces) // 2 - edges
    return (2 * len(boundary.owners) - (vertices - edges - pinched_edges + len(faces)) + 1) // 2 or int(
        pinched_edges > 0
    )


def _solid_angle(triangles: Floats) -> float:
    """Signed, as seen from the origin (Van Oosterom and Strackee)."""
    units = triangles / np.linalg.norm(triangles, axis=2, keepdims=True)
    return 2 * np.arctan2(determinants(units), 1 + (units * np.roll(units, 1, axis=1)).sum(axis=(1, 2))).sum()
