"""Closed triangle surfaces: their edges, their orientation, and which of them lies inside which."""

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.graphs import components
from fem_flow.core.matrices import determinants
from fem_flow.geometry.boundary.boundary import Boundary, ranks, shell_volumes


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


def wedge_pairs(vertices: Floats, faces: Ints) -> tuple[Ints, Bools]:
    """The half-edges that are next to each other round an edge with more than two, as where two cubes touch.

    Also whether the wedge between them is behind the first one's face.
    """
    numbers, ends = edge_numbers(faces), half_edges(faces)
    sides = np.flatnonzero(np.bincount(numbers)[numbers] > 2)
    _, first, edge = np.unique(numbers[sides], return_index=True, return_inverse=True)
    tails, heads = vertices[np.sort(ends[sides], axis=1).T]
    axes = (heads - tails) / np.linalg.norm(heads - tails, axis=1, keepdims=True)
    spokes = np.cross(axes, vertices[faces[sides // 3, (sides + 2) % 3]] - tails)
    zeros = spokes[first[edge]]
    order = np.lexsort([np.arctan2((np.cross(zeros, spokes) * axes).sum(axis=1), (zeros * spokes).sum(axis=1)), edge])
    sides, counts = sides[order], np.bincount(edge)
    following = np.repeat(np.cumsum(counts) - counts, counts) + (ranks(counts) + 1) % np.repeat(counts, counts)
    return np.column_stack([sides, sides[following]]), ends[sides, 0] > ends[sides, 1]


def wound_alike(faces: Ints, pairs: Ints) -> Ints:
    """The faces, some turned over so that the two half-edges of each pair run opposite ways, if they can."""
    tails, count = faces.ravel(), len(faces)
    first, second = pairs.T // 3
    clash = tails[pairs[:, 0]] == tails[pairs[:, 1]]
    # Node f is a face as given and node count + f is its reverse. A two-sided shell falls into two components.
    links = np.concatenate([[first, second + count * clash], [first + count, second + count * ~clash]], axis=1)
    sides = components(2 * count, links.T)
    return np.where((sides[:count] > sides[count:])[:, None], faces[:, ::-1], faces)


def sheets_of(faces: Ints) -> Ints:
    """A label shared by faces that are joined through edges with exactly two."""
    return components(len(faces), twin_pairs(faces) // 3)


def patch_rims(faces: Ints, pairs: Ints, patches: Ints) -> Bools:
    """For each half-edge, whether it is on the rim of its face's patch. `pairs` are the `twin_pairs`."""
    on_rim = np.ones(faces.size, bool)
    on_rim[pairs[patches[pairs[:, 0] // 3] == patches[pairs[:, 1] // 3]]] = False
    return on_rim


def outward(vertices: Floats, faces: Ints) -> Ints:
    """The faces of closed surfaces that do not cross, turned to face away from the solid that they bound."""
    pairs = np.concatenate([twin_pairs(faces), wedge_pairs(vertices, faces)[0]])
    faces, shells = wound_alike(faces, pairs), components(len(faces), pairs // 3)
    inward = (shell_volumes(vertices, faces, shells) < 0) != (_nesting(vertices, faces, shells)[0] % 2 == 1)
    return np.where(inward[shells, None], faces[:, ::-1], faces)


def sorted_boundary(vertices: Floats, faces: Ints) -> Boundary:
    """Outward faces sorted into shells and parts. Bodies that touch only along edges are apart."""
    wedges, solid = wedge_pairs(vertices, faces)
    shells = components(len(faces), np.concatenate([twin_pairs(faces), wedges[solid]]) // 3)
    cavity = shell_volumes(vertices, faces, shells) < 0
    outers = np.where(cavity, _nesting(vertices, faces, shells)[1], np.arange(len(cavity)))
    owners = np.unique(outers, return_inverse=True)[1]
    order = np.lexsort([cavity, owners])
    shells = np.argsort(order)[shells]
    rows = np.argsort(shells, kind="stable")
    return Boundary(vertices, faces[rows], shells[rows], owners[order])


def genus(boundary: Boundary) -> int:
    """The number of handles, from Euler's formula on each shell. A shell that pinches itself counts one there."""
    faces, shells = boundary.facets, boundary.shells
    tables = faces, edge_numbers(faces).reshape(-1, 3)
    vertices, edges = (len(np.unique(shells[:, None] * (table.max() + 1) + table)) for table in tables)
    pinched_edges = 3 * len(faces) // 2 - edges
    euler = vertices - edges - pinched_edges + len(faces)
    return (2 * len(boundary.owners) - euler + 1) // 2 or int(pinched_edges > 0)


def _nesting(vertices: Floats, faces: Ints, shells: Ints) -> tuple[Ints, Ints]:
    """For each shell, how many others lie round it, and the closest of them."""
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
    return depths, parents


def _solid_angle(triangles: Floats) -> float:
    """Signed, as seen from the origin (Van Oosterom and Strackee)."""
    units = triangles / np.linalg.norm(triangles, axis=2, keepdims=True)
    return 2 * np.arctan2(determinants(units), 1 + (units * np.roll(units, 1, axis=1)).sum(axis=(1, 2))).sum()
