"""Surfaces of long or large triangles, as CAD programs export them, cut into well-shaped ones in the same planes."""

from dataclasses import replace

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry import outline
from fem_flow.geometry.boundary import Boundary, compacted, components, facet_sizes, ranks, split_edges
from fem_flow.geometry.gmsh_process import call_gmsh
from fem_flow.geometry.sizing import GRADING, SizeField, cuts, shortest_edges
from fem_flow.geometry.surface import area_normals, edge_numbers, half_edges, twin_pairs

COPLANAR = 2e-7  # as a share of the extent; float32 files are no flatter
POOR_QUALITY, POOR_SHARE = 0.35, 0.1  # a surface is cut up if so much of its area is in triangles so poor
TOO_LONG = 2.0  # in mesh sizes
FACE_BUDGET = 3_000  # beyond its own faces, about how many a surface may spend on its small features


def well_shaped(boundary: Boundary, size: float) -> Boundary:
    """The same surface in triangles with edges up to about `size`. One that is good already is not touched."""
    vertices, faces = boundary.vertices, boundary.facets
    areas = np.linalg.norm(area_normals(vertices, faces), axis=1)
    lengths = facet_sizes(vertices, half_edges(faces)).reshape(-1, 3)
    poor = areas[4 * np.sqrt(3) * areas < POOR_QUALITY * (lengths**2).sum(axis=1)].sum() > POOR_SHARE * areas.sum()
    if not poor and lengths.max() <= TOO_LONG * size:
        return boundary

    patches = _flat_patches(vertices, faces)
    numbers, sides = edge_numbers(faces), half_edges(faces)
    pairs = twin_pairs(faces)
    on_crease = np.ones(len(sides), bool)
    on_crease[pairs[patches[pairs[:, 0] // 3] == patches[pairs[:, 1] // 3]]] = False
    _, first, crease_of = np.unique(numbers[on_crease], return_index=True, return_inverse=True)
    sides, owners = sides[on_crease], np.repeat(patches, 3)[on_crease]
    creases = sides[first]

    sizes = np.full(len(vertices), size)
    if poor:
        finest = np.sqrt(areas.sum() / (np.sqrt(3) / 4 * (FACE_BUDGET + len(faces))))
        sizes = np.clip(2 * shortest_edges(vertices, creases), min(finest, size), size)
    crease, added = cuts(vertices, creases, SizeField(vertices, sizes, size))
    sides, origins = _through_cuts(sides, crease_of, sides[:, 0] != creases[crease_of, 0], crease, len(vertices))
    vertices, owners = np.concatenate([vertices, added]), owners[origins]

    # A lone triangle with whole edges stays. Every other patch is meshed in its plane.
    stays = np.bincount(owners) == 3
    stays &= np.bincount(patches) == 1
    normals = np.zeros((len(stays), 3))
    np.add.at(normals, patches, area_normals(vertices, faces))
    rims = np.split(sides[np.argsort(owners, kind="stable")], np.cumsum(np.bincount(owners))[:-1])
    redone = np.flatnonzero(~stays)
    parts = [_rings(vertices, rims[patch], normals[patch]) for patch in redone]
    sizes = np.clip(1.4 * shortest_edges(vertices, sides), sizes.min(), size)
    seconds = 60 + 1e-2 * len(sides) + 1e-3 * areas.sum() / size**2
    points, triangles, part = call_gmsh("fill_rings", vertices, parts, sizes, size, GRADING, seconds=seconds)

    shells = np.empty(len(stays), np.int64)
    shells[patches] = boundary.shells
    shells = shells[np.concatenate([patches[stays[patches]], redone[part]])]
    order = np.argsort(shells, kind="stable")
    points, facets = compacted(points, np.concatenate([faces[stays[patches]], triangles])[order])
    return replace(boundary, vertices=points, facets=facets, shells=shells[order])


def _flat_patches(vertices: Floats, faces: Ints) -> Ints:
    """A label for each face, shared by neighbours that all lie in one plane."""
    tolerance = COPLANAR * np.ptp(vertices, axis=0).max()
    normals, pairs = area_normals(vertices, faces), twin_pairs(faces) // 3
    areas = np.linalg.norm(normals, axis=1)

    def lies_in_plane(face: Ints, of: Ints) -> np.ndarray:
        heights = np.einsum("ijk,ik->ij", vertices[faces[face]] - vertices[faces[of, :1]], normals[of])
        return (abs(heights).max(axis=1) <= tolerance * areas[of]) & ((normals[face] * normals[of]).sum(axis=1) > 0)

    smaller, larger = np.take_along_axis(pairs, np.argsort(areas[pairs], axis=1), axis=1).T
    pairs = pairs[lies_in_plane(smaller, larger)]
    # Small steps can add up along a curved face, so each face must also lie in the plane of its patch's largest.
    patches, by_area = components(len(faces), pairs), np.argsort(-areas)
    largest = by_area[np.unique(patches[by_area], return_index=True)[1]]
    return components(len(faces), pairs[lies_in_plane(np.arange(len(faces)), largest[patches])[pairs].all(axis=1)])


def _through_cuts(sides: Ints, crease_of: Ints, backward: np.ndarray, crease: Ints, first: int) -> tuple[Ints, Ints]:
    """Half-edges split at the new vertices `first`, `first` + 1, …, which lie in order on the creases `crease`.

    Also the half-edge that each piece comes from.
    """
    per_crease = np.bincount(crease, minlength=crease_of.max() + 1)
    counts = per_crease[crease_of]
    owner, rank = np.repeat(np.arange(len(sides)), counts), ranks(counts)
    stops = first + (np.cumsum(per_crease) - per_crease)[crease_of[owner]]
    stops += np.where(backward[owner], counts[owner] - 1 - rank, rank)
    return split_edges(sides, owner, stops), np.repeat(np.arange(len(sides)), counts + 1)


def _rings(vertices: Floats, rim: Ints, normal: Floats) -> list[Ints]:
    """The vertices of each ring round a flat patch, the outer one first."""
    used, edges = np.unique(rim, return_inverse=True)
    flat = (vertices[used] - vertices[used[0]]) @ outline.plane_axes(normal)
    return [used[ring] for ring in outline.rings_of(outline.from_polygons(outline.enclosed(flat, edges), flat))[0]]
