"""Simplices from the cell blocks of any finite element mesh."""

import re
from collections.abc import Iterable

import numpy as np
import shapely

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.boundary.rings import plane_axes, polygons_in, triangles_in

# Corners are numbered as in meshio, VTK and gmsh, and come before the nodes of higher order.
SOLID_FACES = {
    "tetra": [[0, 1, 2], [0, 1, 3], [1, 2, 3], [0, 2, 3]],
    "pyramid": [[0, 1, 2, 3], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
    "wedge": [[0, 1, 2], [3, 4, 5], [0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]],
    "hexahedron": [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]],
}
CORNERS = {"triangle": 3, "quad": 4, "polygon": None}
VTK_GRID_CELLS = {"pixel": ("quad", [0, 1, 3, 2]), "voxel": ("hexahedron", [0, 1, 3, 2, 4, 5, 7, 6])}


def base_kind(name: str) -> str:
    """meshio's name for the cell of first order with the same corners."""
    kind = re.sub(r"^vtk_lagrange_|\d+$", "", name.lower())
    return {"tetrahedron": "tetra", "quadrilateral": "quad"}.get(kind, kind)


def to_simplices(points: Floats, blocks: Iterable[tuple[str, Ints]]) -> Ints:
    """The tetrahedra of the solid cells or, if there are none, the triangles of the flat ones."""
    solid, flat = [], []
    for name, cells in blocks:
        kind = base_kind(name)
        if kind in VTK_GRID_CELLS:
            kind, order = VTK_GRID_CELLS[kind]
            cells = cells[:, order]
        if kind in SOLID_FACES:
            solid.append(cells[:, :4] if kind == "tetra" else _cones(cells, SOLID_FACES[kind]))
        elif kind in CORNERS:
            flat.append(_triangles(points, cells[:, : CORNERS[kind]]))
        elif kind not in ("vertex", "line", "curve", "poly_vertex", "poly_line"):
            raise ShapeError(f"Cells of type {name} are not supported. Convert the mesh to triangles or tetrahedra.")
    if not sum(map(len, solid or flat)):
        raise ShapeError("The mesh has only points or lines, which bound no region. Mesh its surfaces or volumes.")
    simplices = np.concatenate(solid or flat)
    return simplices[np.diff(np.sort(simplices, axis=1), axis=1).all(axis=1)]  # a collapsed cell repeats a corner


def _fans(faces: Ints) -> Ints:
    """(faces, triangles, 3): cut from the lowest-numbered corner, so that both cells at a face cut it alike."""
    count = faces.shape[1]
    turned = np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + np.arange(count)) % count, axis=1)
    return turned[:, [[0, k, k + 1] for k in range(1, count - 1)]]


def _cones(cells: Ints, faces: list[list[int]]) -> Ints:
    """Tetrahedra from each cell's lowest-numbered corner to its faces. Those that it lies on give collapsed ones."""
    triangles = np.concatenate([_fans(cells[:, face]) for face in faces], axis=1)
    apexes = triangles.min(axis=(1, 2), keepdims=True)
    return np.concatenate([triangles, np.broadcast_to(apexes, (*triangles.shape[:2], 1))], axis=2).reshape(-1, 4)


def _triangles(points: Floats, faces: Ints) -> Ints:
    """Triangles that cover flat faces, convex or not."""
    fans = _fans(faces)
    if faces.shape[1] == 3:
        return faces
    corners = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))[fans]
    normals = np.cross(corners[:, :, 1] - corners[:, :, 0], corners[:, :, 2] - corners[:, :, 0])
    sums = normals.sum(axis=1)
    lengths = np.einsum("ij,ij->i", sums, sums)
    convex = (np.einsum("ikj,ij->ik", normals, sums) > 1e-9 * lengths[:, None]).all(axis=1) | (lengths == 0)
    triangles = [fans[convex].reshape(-1, 3)]
    for face, normal in zip(faces[~convex], sums[~convex], strict=True):
        flat = points[face] if points.shape[1] == 2 else (points[face] - points[face[0]]) @ plane_axes(normal)
        triangles.append(face[triangles_in(polygons_in(shapely.make_valid(shapely.Polygon(flat))), flat)])
    return np.concatenate(triangles)
