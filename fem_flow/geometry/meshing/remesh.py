"""Surfaces of long or large triangles, as CAD programs export them, cut into well-shaped ones in the same planes."""

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.graphs import components
from fem_flow.geometry.boundary.boundary import Boundary, compacted, ranks, split_edges
from fem_flow.geometry.boundary.rings import enclosed, from_polygons, in_plane, plane_axes, rings_of
from fem_flow.geometry.boundary.surfaces import edge_numbers, half_edges, patch_rims, twin_pairs
from fem_flow.geometry.mesh.facets import facet_normals, facet_sizes
from fem_flow.geometry.meshing.gmsh_process import call_gmsh
from fem_flow.geometry.meshing.sizing import GRADING, SizeField, cuts, shortest_edges

COPLANAR = 1e-6  # as a share of the extent; float32 files are no flatter
POOR_QUALITY, POOR_SHARE = 0.35, 0.1  # a surface is cut up if so much of its area is in triangles so poor
TOO_LONG = 2.0  # in mesh sizes
FACE_BUDGET = 3_000  # beyond its own faces, about how many a surface may spend on its small features


def well_shaped(boundary: Boundary, size: float) -> Boundary:
    """The same surface in triangles with edges up to about `size`. One that is good already is not touched."""
    vertices, faces = boundary.vertices, boundary.facets
    areas, lengths = facet_sizes(vertices, faces), facet_sizes(vertices, half_edges(faces)).reshape(-1, 3)
    poor = areas[triangle_quality(vertices, faces) < POOR_QUALITY].sum() > POOR_SHARE * areas.sum()
    if not poor and lengths.max() <= TOO_LONG * size:
        return boundary
    finest = min(size, np.sqrt(areas.sum() / (np.sqrt(3) / 4 * (FACE_BUDGET + len(faces))))) if poor else size
    patches = _flat_patches(vertices, faces)
    points, triangles, owners = _remeshed(vertices, faces, patches, finest, size)
    shells = boundary.shells[np.unique(patches, return_index=True)[1]][owners]
    order = np.argsort(shells, kind="stable")
    cut = Boundary(*compacted(points, triangles[order]), shells[order], boundary.owners)
    return _with_volume(cut, boundary.part_volumes.sum())


def triangle_quality(vertices: Floats, faces: Ints) -> Floats:
    """1 for an equilateral triangle, and 0 for a flat one."""
    squares = facet_sizes(vertices, half_edges(faces)).reshape(-1, 3) ** 2
    return 4 * np.sqrt(3) * facet_sizes(vertices, faces) / squares.sum(axis=1)


def _remeshed(vertices: Floats, faces: Ints, patches: Ints, finest: float, size: float) -> tuple[Floats, Ints, Ints]:
    """Points, triangles and the patch of each. A lone face whose edges are not cut stays as it is."""
    centres, normals = _mean_planes(vertices, faces, patches)
    seconds = 60 + 1e-2 * len(faces) + 1e-2 * facet_sizes(vertices, faces).sum() / finest**2
    vertices, sides, owners = _cut_rims(vertices, faces, patches, finest, size)
    stays = (np.bincount(owners) == 3) & (np.bincount(patches) == 1)
    if not len(redone := np.flatnonzero(~stays)):
        return vertices, faces, patches
    rims = np.split(sides[np.argsort(owners, kind="stable")], np.cumsum(np.bincount(owners))[:-1])
    sizes = np.clip(1.4 * shortest_edges(vertices, sides), finest, size)
    planes = centres[redone], normals[redone]
    points, triangles, part = _filled(vertices, [rims[patch] for patch in redone], *planes, sizes, size, seconds)
    kept = stays[patches]
    return points, np.concatenate([faces[kept], triangles]), np.concatenate([patches[kept], redone[part]])


def _filled(
    vertices: Floats, rims: list[Ints], centres: Floats, normals: Floats, sizes: Floats, size: float, seconds: float
) -> tuple[Floats, Ints, Ints]:
    """Points, triangles and the rim of each, in these planes. The given vertices come first.

    gmsh fits a plane through three corners, and may leave a patch empty if they are in line to round-off. So it gets
    each patch laid level, on a storey of its own.
    """
    originals, laid, parts, count = [], [], [], 0
    for storey, (rim, normal) in enumerate(zip(rims, normals, strict=True)):
        used, flat, edges = in_plane(vertices, rim, normal)
        rings = rings_of(from_polygons(enclosed(flat, edges), flat))[0]
        originals.append(used)
        laid.append(np.column_stack([flat, np.full(len(flat), storey * size / GRADING)]))
        parts.append([count + ring for ring in rings])
        count += len(used)
    numbers, origins = np.concatenate(originals), vertices[[used[0] for used in originals]]
    points, triangles, part = call_gmsh(
        "plane.fill_rings", np.concatenate(laid), parts, sizes[numbers], size, GRADING, seconds=seconds
    )
    origins -= np.einsum("ij,ij->i", origins - centres, normals)[:, None] * normals
    storeys = np.rint(points[count:, 2] * GRADING / size).astype(int)
    axes = np.array([plane_axes(normal) for normal in normals])
    inner = origins[storeys] + np.einsum("nak,nk->na", axes[storeys], points[count:, :2])
    return np.concatenate([vertices, inner]), np.append(numbers, len(vertices) + np.arange(len(inner)))[triangles], part


def _cut_rims(vertices: Floats, faces: Ints, patches: Ints, finest: float, size: float) -> tuple[Floats, Ints, Ints]:
    """The vertices with those added, and the half-edges round each patch, cut to size, with the patch of each."""
    on_crease = patch_rims(faces, twin_pairs(faces), patches)
    sides, owners = half_edges(faces)[on_crease], np.repeat(patches, 3)[on_crease]
    _, first, crease_of = np.unique(edge_numbers(faces)[on_crease], return_index=True, return_inverse=True)
    creases = sides[first]
    field = SizeField(vertices, np.clip(2 * shortest_edges(vertices, creases), finest, size), size)
    crease, added = cuts(vertices, creases, field)

    # Both half-edges of a crease pass through its new vertices, in opposite orders.
    per_crease = np.bincount(crease, minlength=len(creases))
    counts, forward = per_crease[crease_of], sides[:, 0] == creases[crease_of, 0]
    side, rank = np.repeat(np.arange(len(sides)), counts), ranks(counts)
    starts = len(vertices) + np.cumsum(per_crease) - per_crease
    stops = starts[crease_of[side]] + np.where(forward[side], rank, counts[side] - 1 - rank)
    return np.concatenate([vertices, added]), split_edges(sides, side, stops), np.repeat(owners, counts + 1)


def _with_volume(boundary: Boundary, volume: float) -> Boundary:
    """One Newton step along the normals gives back the little that flattening the patches took or added."""
    vertices, faces = boundary.vertices, boundary.facets
    gradient = _sums(faces.ravel(), np.repeat(facet_normals(vertices, faces), 3, axis=0)) / 3
    return boundary.moved(vertices + gradient * (volume - boundary.part_volumes.sum()) / (gradient**2).sum())


def _flat_patches(vertices: Floats, faces: Ints) -> Ints:
    """A label for each face, shared by neighbours that all lie in one plane."""
    tolerance = COPLANAR * np.ptp(vertices, axis=0).max()
    normals, pairs = facet_normals(vertices, faces), twin_pairs(faces) // 3
    areas = np.linalg.norm(normals, axis=1)

    def lie_in_planes(members: Ints, groups: Ints) -> Bools:
        """Whether each face lies in the mean plane of its group. A sliver is close to any, so must also face it."""
        centres, directions = (table[groups] for table in _mean_planes(vertices, faces[members], groups))
        heights = abs(np.einsum("ijk,ik->ij", vertices[faces[members]] - centres[:, None], directions)).max(axis=1)
        return (heights <= tolerance) & (np.einsum("ij,ij->i", normals[members], directions) > 0.9 * areas[members])

    pairs = pairs[lie_in_planes(pairs.ravel(), np.arange(pairs.size) // 2).reshape(-1, 2).all(axis=1)]
    # Small steps can add up along a curved face, so each face must also lie in the plane of its whole patch.
    flat = lie_in_planes(np.arange(len(faces)), components(len(faces), pairs))
    return components(len(faces), pairs[flat[pairs].all(axis=1)])


def _mean_planes(vertices: Floats, faces: Ints, groups: Ints) -> tuple[Floats, Floats]:
    """The centroid and the unit normal of each group of faces."""
    normals = facet_normals(vertices, faces)
    areas, directions = np.linalg.norm(normals, axis=1), _sums(groups, normals)
    centres = _sums(groups, areas[:, None] * vertices[faces].mean(axis=1)) / np.bincount(groups, areas)[:, None]
    return centres, directions / np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), np.finfo(float).tiny)


def _sums(groups: Ints, vectors: Floats) -> Floats:
    return np.column_stack([np.bincount(groups, column) for column in vectors.T])
