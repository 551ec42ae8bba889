"""Repairs that change a surface beyond round-off: seams, holes, scraps, slight crossings and bodies that overlap.

Each returns the surface with a sentence for what it did, and leaves alone a flaw too large to have one plain meaning.
"""

import numpy as np
from manifold3d import Error, Manifold, Mesh64

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.graphs import components
from fem_flow.geometry.boundary.boundary import compacted, representatives, shell_volumes
from fem_flow.geometry.boundary.crossings import crossings
from fem_flow.geometry.boundary.surfaces import edge_numbers, half_edges, sheets_of, twin_pairs, wound_alike
from fem_flow.geometry.mesh.facets import facet_normals, facet_sizes

SEAM = 1e-4  # as a share of the extent: the widest gap that is welded. Text files of five digits leave such gaps
SMALL_HOLES = 0.03  # as a share of a sheet's area: the most that is filled. An open box lacks a sixth
SCRAPS = 0.01  # as a share of the whole area: the most that is left out
SLIGHT = 1e-3  # as a share of the volume: the most that is swept in drawing crossings apart
SMOOTHING, SMOOTHING_ROUNDS = 0.25, 30  # the share of the way to its neighbours' mean that a vertex moves in a round

Mended = tuple[Floats, Ints, list[str]]


def welded(vertices: Floats, faces: Ints) -> Mended:
    """With the ends of free edges joined across hairline seams. Some faces may collapse."""
    loose, same = np.unique(half_edges(faces)[_free_sides(faces)]), np.arange(len(vertices))
    if not len(loose):
        return vertices, faces, []
    extent = np.ptp(vertices, axis=0).max()
    same[loose] = loose[representatives(vertices[loose], SEAM * extent)]
    gaps = np.linalg.norm(vertices[same] - vertices, axis=1) / extent
    note = f"{np.count_nonzero(gaps):,} vertices were moved, by up to {gaps.max():.1e} of the extent, to close seams."
    return vertices, same[faces], [note] * bool(gaps.any())


def closed(vertices: Floats, faces: Ints) -> Mended:
    """With each small hole filled by a fan from its middle, and without scraps, which are mostly rim."""
    if not len(_free_sides(faces)):
        return vertices, faces, []
    faces = wound_alike(faces, twin_pairs(faces))
    sheets, sides = sheets_of(faces), _free_sides(faces)
    rims, owners = half_edges(faces)[sides], sheets[sides // 3]
    holes = np.unique(components(len(vertices), rims)[rims[:, 0]], return_inverse=True)[1]
    middles = np.column_stack([np.bincount(holes, x) for x in vertices[rims[:, 0]].T]) / np.bincount(holes)[:, None]
    fans, vertices = np.column_stack([rims[:, ::-1], len(vertices) + holes]), np.concatenate([vertices, middles])
    areas = np.bincount(sheets, facet_sizes(vertices, faces))
    missing = np.bincount(owners, facet_sizes(vertices, fans), len(areas))
    filled, scraps, notes = missing <= SMALL_HOLES * areas, missing > areas / 2, []
    if count := len(np.unique(holes[filled[owners]])):
        notes.append(f"{count:,} holes, of {missing[filled].sum() / areas.sum():.1e} of the area, were filled.")
    share = areas[scraps].sum() / areas.sum()
    scraps &= share <= SCRAPS
    if scraps.any():
        notes.append(f"{scraps.sum():,} stray scraps, of {share:.1e} of the area, were left out.")
    return vertices, np.concatenate([faces[~scraps[sheets]], fans[filled[owners]]]), notes


def drawn_apart(vertices: Floats, faces: Ints) -> Mended:
    """Where a body crosses itself, the vertices with the least area round them are smoothed until it does not."""
    edges, moved, sheets = half_edges(faces), vertices.copy(), sheets_of(faces)
    areas = np.bincount(faces.ravel(), np.repeat(facet_sizes(vertices, faces), 3))
    allowed = SLIGHT * abs(shell_volumes(vertices, faces, sheets)).sum()
    for _ in range(SMOOTHING_ROUNDS):
        pairs = crossings(moved, faces)[1]
        involved = faces[pairs[sheets[pairs[:, 0]] == sheets[pairs[:, 1]]]].reshape(-1, 6)
        shifts = (moved - vertices)[faces].mean(axis=1)
        if (swept := abs(np.einsum("fa,fa->f", shifts, facet_normals(vertices, faces))).sum()) > allowed:
            break
        if not len(involved):
            count, share = (moved != vertices).any(axis=1).sum(), swept * SLIGHT / allowed
            note = f"{count:,} vertices were moved, through {share:.1e} of the volume, to undo slight crossings."
            return moved, faces, [note] * bool(count)
        chosen = np.unique(involved[areas[involved] <= 2 * areas[involved].min(axis=1, keepdims=True)])
        means = np.column_stack([np.bincount(edges[:, 0], x) for x in moved[edges[:, 1]].T])
        moved[chosen] += SMOOTHING * (means[chosen] / np.bincount(edges[:, 0])[chosen, None] - moved[chosen])
    return vertices, faces, []


def united(vertices: Floats, faces: Ints) -> Mended:
    """The union of bodies that overlap, by manifold3d. As elsewhere, a shell wholly inside a body is a cavity."""
    sheets = sheets_of(faces)
    volumes = shell_volumes(vertices, faces, sheets)
    first, second = sheets[crossings(vertices, faces)[1].T]
    # A body that still crosses itself has no clear inside. Nor have two that face opposite ways: is one a dent?
    if not len(first) or (first == second).any() or (volumes[first] * volumes[second] <= 0).any():
        return vertices, faces, []
    meeting, solid, total = np.union1d(first, second), Manifold(), 0.0
    for sheet in np.argsort(-abs(volumes)):
        points, own = compacted(vertices, faces[sheets == sheet][:, :: 1 if volumes[sheet] > 0 else -1])
        if (body := Manifold(Mesh64(points, np.ascontiguousarray(own, np.uint64)))).status() != Error.NoError:
            return vertices, faces, []
        # A body that meets another adds to the solid, unless it is turned inside out as cavities are.
        adds = sheet in meeting and volumes[sheet] * volumes[abs(volumes).argmax()] > 0
        cavity = not adds and (body - solid).volume() < body.volume() / 2
        solid, total = (solid - body, total - body.volume()) if cavity else (solid + body, total + body.volume())
    mesh, overlap = solid.to_mesh64(), abs(total / solid.volume() - 1)
    note = f"{len(meeting):,} bodies that meet, and overlap by {overlap:.1e} of the volume, were united."
    return np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, np.int64), [note]


def _free_sides(faces: Ints) -> Ints:
    """The half-edges that have a face on one side only."""
    numbers = edge_numbers(faces)
    return np.flatnonzero(np.bincount(numbers)[numbers] == 1)
