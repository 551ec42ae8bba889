"""From triangles as programs export them to the boundary of the solid that they enclose."""

from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.core.graphs import components
from fem_flow.geometry.boundary import rings
from fem_flow.geometry.boundary.boundary import Boundary, compacted, copies, representatives, shell_volumes
from fem_flow.geometry.boundary.crossings import first_crossing
from fem_flow.geometry.boundary.mend_surfaces import closed, drawn_apart, united, welded
from fem_flow.geometry.boundary.repair_polygons import Place
from fem_flow.geometry.boundary.surfaces import (
    edge_numbers,
    half_edges,
    outward,
    patch_rims,
    sheets_of,
    sorted_boundary,
    twin_pairs,
    wound_alike,
)
from fem_flow.geometry.mesh.facets import facet_normals, facet_sizes

WELD = 1e-8  # as a share of the extent: vertices this close are one
FLAT = 3e-7  # a face this low has no area, to the precision of float32
LEVEL = 1e-4  # radians between the planes of faces that count as one
NO_VOLUME = "The surface encloses no volume. Give a closed surface, or a flat mesh with z = 0."


def solid_boundary(vertices: Floats, faces: Ints, place: Place) -> tuple[Boundary, list[str]]:
    """The boundary of the solid inside a surface near the origin, and a sentence for each repair."""
    extent = np.ptp(vertices, axis=0).max()
    faces = _distinct(representatives(vertices, WELD * extent)[faces])
    if not len(faces):
        raise ShapeError(NO_VOLUME)
    count, faces = len(faces), _stitched(vertices, faces, FLAT * extent)
    repairs = [f"{len(faces) - count} faces were split to close cracks."] if len(faces) > count else []
    for mend in (welded, closed):
        vertices, faces, notes = mend(vertices, faces)
        if notes and not len(faces := _distinct(faces)):
            raise ShapeError(NO_VOLUME)
        repairs += notes
    _require_closed(vertices, faces, place)
    vertices, faces = _tidied(vertices, faces, FLAT * extent)
    if first_crossing(vertices, faces) is not None:
        vertices, faces, parted = drawn_apart(vertices, faces)
        vertices, faces, joined = united(vertices, faces)
        vertices, faces = _tidied(vertices, _distinct(representatives(vertices, WELD * extent)[faces]), FLAT * extent)
        repairs += parted + joined
        if (point := first_crossing(vertices, faces)) is not None:
            raise ShapeError(
                f"The surface intersects itself at {place(point)}, and has no clear inside. Repair it there."
            )
    faces = outward(vertices, faces)
    _require_two_sided(vertices, faces, place)
    boundary = sorted_boundary(vertices, faces)
    faces, shells = boundary.facets, boundary.shells
    areas = np.bincount(shells, facet_sizes(vertices, faces))
    if (empty := abs(shell_volumes(vertices, faces, shells)) <= FLAT * areas**1.5 / 100).all():
        raise ShapeError(NO_VOLUME)
    if empty.any():
        repairs.append(f"{empty.sum()} two-sided sheets enclose no volume, and were left out.")
        boundary = sorted_boundary(*compacted(vertices, faces[~empty[shells]]))
    return boundary, repairs


def _tidied(vertices: Floats, faces: Ints, tolerance: float) -> tuple[Floats, Ints]:
    faces = wound_alike(faces, twin_pairs(faces))
    return compacted(vertices, _unfolded(vertices, _without_flat_faces(vertices, faces, tolerance)))


def _distinct(faces: Ints) -> Ints:
    """Without collapsed faces and copies, and without walls between bodies, which come as two opposite faces."""
    faces = faces[(faces != faces[:, [1, 2, 0]]).all(axis=1)]
    order, fresh = copies(faces)
    if fresh.all():
        return faces
    single, copied = faces[order[fresh]], np.bincount(np.cumsum(fresh) - 1) > 1
    # Copies joined to one another form a wall if, with them all taken once, three faces meet along its rim.
    numbers = edge_numbers(single).reshape(-1, 3)
    on_rim = (np.bincount(numbers.ravel())[numbers] == 3).any(axis=1)
    sheets = sheets_of(single)
    walls = (np.bincount(sheets, on_rim) > 0) & (np.bincount(sheets, ~copied) == 0)
    return single[~walls[sheets]]


def _open_half_edges(faces: Ints) -> Ints:
    numbers = edge_numbers(faces)
    return np.flatnonzero(np.bincount(numbers)[numbers] % 2)


def _stitched(vertices: Floats, faces: Ints, tolerance: float) -> Ints:
    """The faces, split wherever an open edge runs through a vertex of another: a T-junction."""
    while len(sides := _open_half_edges(faces)):
        ends = half_edges(faces)[sides]
        loose, (tails, heads) = np.unique(ends), vertices[ends.T]
        near = KDTree(vertices[loose]).query((tails + heads) / 2, k=np.arange(min(8, len(loose))) + 1)[1]
        side, vertex = np.repeat(np.arange(len(sides)), near.shape[1]), loose[near.ravel()]
        along, distance = rings.projections(vertices[vertex], tails[side], heads[side])
        foreign = (faces[sides[side] // 3] != vertex[:, None]).all(axis=1)
        hits = np.flatnonzero(foreign & (distance <= tolerance) & (along > 0) & (along < 1))
        if not len(hits):
            break
        face, first = np.unique(sides[side[hits]] // 3, return_index=True)
        corner, vertex = sides[side[hits[first]]] % 3, vertex[hits[first]]
        faces, halves = faces.copy(), faces[face]
        faces[face, corner] = halves[np.arange(len(face)), (corner + 1) % 3] = vertex
        faces = np.concatenate([faces, halves])
    return faces


def _without_flat_faces(vertices: Floats, faces: Ints, tolerance: float) -> Ints:
    """Remove faces of no area: collapse a short edge, or else flip the longest, on which the third corner lies."""
    for _ in range(50):
        lengths = np.linalg.norm(np.diff(vertices[half_edges(faces)], axis=1), axis=2).reshape(-1, 3)
        heights = 2 * np.linalg.norm(facet_normals(vertices, faces), axis=1) / lengths.max(axis=1)
        flat = np.flatnonzero(heights <= np.minimum(tolerance, 1e-4 * lengths.max(axis=1)))
        if not len(flat):
            break
        pairs, twins = twin_pairs(faces), np.full(faces.size, -1)
        twins[pairs] = pairs[:, ::-1]
        faces, touched, merged = faces.copy(), np.zeros(len(vertices), bool), np.arange(len(vertices))
        neighbours = defaultdict(set)
        for tail, head in half_edges(faces[np.isin(faces, faces[flat]).any(axis=1)]).tolist():
            neighbours[tail].add(head)
        for face in flat:
            k = lengths[face].argmax()
            a, b, c = np.roll(faces[face], -k)
            other, j = divmod(twins[3 * face + k], 3)
            d = faces[other, (j + 2) % 3]
            if other < 0 or touched[[a, b, c, d]].any():
                continue
            near = a if lengths[face].argmin() == (k + 2) % 3 else b
            if lengths[face].min() <= tolerance:
                if len(neighbours[c] & neighbours[near]) > 2:  # the collapse would pinch a thin wall shut
                    continue
                merged[c] = near
            elif d not in neighbours[c]:
                faces[face], faces[other] = (c, a, d), (d, b, c)
            else:
                continue
            touched[[a, b, c, d]] = True
        if not touched.any():
            break
        faces = _distinct(merged[faces])
    return faces


def _unfolded(vertices: Floats, faces: Ints) -> Ints:
    """Triangulate anew each flat patch that folds over in its plane, as a concave face does when cut into a fan."""
    normals, pairs = facet_normals(vertices, faces), twin_pairs(faces)
    first, second = normals[pairs.T // 3]
    products = np.einsum("ij,ij->i", first, second)
    level = np.linalg.norm(np.cross(first, second), axis=1) < LEVEL * abs(products)
    patches = components(len(faces), pairs[level] // 3)
    on_rim = patch_rims(faces, pairs, patches)
    rims, owners = half_edges(faces)[on_rim], np.repeat(patches, 3)[on_rim]
    redone, fresh = [], []
    for patch in np.intersect1d(patches[pairs[level & (products < 0), 0] // 3], owners):
        used, flat, edges = rings.in_plane(vertices, rims[owners == patch], normals[patches == patch].sum(axis=0))
        if rings.is_noded(flat, edges):
            redone.append(patch)
            fresh.append(used[rings.triangles_in(rings.enclosed(flat, edges), flat)])
    return np.concatenate([faces[~np.isin(patches, redone)], *fresh])


def _require_closed(vertices: Floats, faces: Ints, place: Place) -> None:
    if len(sides := _open_half_edges(faces)):
        numbers = edge_numbers(faces)
        alone = sides[np.bincount(numbers)[numbers[sides]] == 1]
        tail, head = map(place, vertices[half_edges(faces)[(alone if len(alone) else sides)[0]]])
        if len(alone):
            raise ShapeError(
                f"The surface is open: {len(alone):,} edges have a face on one side only, such as that from {tail} to "
                f"{head}. Close its holes."
            )
        raise ShapeError(f"An odd number of faces meet at the edge from {tail} to {head}. Remove the inner wall.")


def _require_two_sided(vertices: Floats, faces: Ints, place: Place) -> None:
    """The faces must run along each edge as often in one direction as in the other."""
    ends, numbers = half_edges(faces), edge_numbers(faces)
    if len(wrong := np.flatnonzero(np.bincount(numbers, np.sign(ends[:, 1] - ends[:, 0]))[numbers])):
        where = place(vertices[ends[wrong[0]]].mean(axis=0))
        raise ShapeError(f"The surface intersects itself along an edge at {where}, and has no inside. Repair it there.")
