"""Meshes from other libraries, as checked points and simplices."""

import sys
from collections.abc import Sequence, Sized
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import MAX_CELLS
from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError, LimitError, ShapeError
from fem_flow.geometry.bodies.coordinates import as_numbers, check_points
from fem_flow.geometry.boundary.boundary import compacted, representatives
from fem_flow.geometry.domain.cell_types import to_simplices
from fem_flow.geometry.mesh.mesh import Mesh

SKFEM_CELLS = {"RefTri": "triangle", "RefQuad": "quad", "RefTet": "tetra", "RefHex": "hexahedron", "RefWedge": "wedge"}
SKFEM_HEXAHEDRON = [0, 3, 6, 2, 1, 5, 7, 4]
LEVEL = 1e-12  # of the extent: round-off


class CellBlocks(NamedTuple):
    """A mesh, with blocks of cells under meshio's names. Without `keep`, only the region that it covers matters.

    Cells that were cut from a curved model may come with its `true_volume`, and the `sag` within which they follow it.
    """

    points: ArrayLike
    blocks: Sequence[tuple[str, ArrayLike]]
    keep: bool = True
    true_volume: float | None = None
    sag: float = 0.0


def cell_blocks(shape: Any) -> CellBlocks | None:
    """None for a shape that is not a mesh. Its type is known only by name, since its library may not be loaded."""
    if isinstance(shape, CellBlocks):
        return shape
    if isinstance(shape, Mesh):
        return CellBlocks(shape.points, [("triangle" if shape.dim == 2 else "tetra", shape.cells)])
    if is_from(shape, "meshio", "Mesh"):
        return CellBlocks(shape.points, [(block.type, block.data) for block in shape.cells])
    if is_from(shape, "trimesh", "Trimesh"):
        return CellBlocks(shape.vertices, [("triangle", shape.faces)])
    if is_from(shape, "trimesh", "Scene"):
        return cell_blocks(shape.to_mesh())
    if is_from(shape, "skfem", "Mesh"):
        kind = SKFEM_CELLS.get(shape.refdom.__name__, "line")
        cells = shape.dofs.element_dofs.T  # the corners, and then any nodes of higher order
        order = [*SKFEM_HEXAHEDRON, *range(8, cells.shape[1])] if kind == "hexahedron" else slice(None)
        return CellBlocks(shape.p.T, [(kind, cells[:, order])])
    if isinstance(shape, tuple | list) and len(shape) == 2 and as_numbers(shape[1]).ndim == 2:
        return CellBlocks(shape[0], [("polygon", shape[1])])
    return None


def checked_mesh(given: ArrayLike, named_cells: Sequence[tuple[str, ArrayLike]]) -> tuple[Floats, Ints]:
    """Distinct points, in the plane if they are level, and the simplices on them."""
    points = as_numbers(given)
    if points.size and (points.ndim != 2 or points.shape[1] not in (2, 3)):
        raise InputError(f"A mesh's vertices must have shape (n, 2) or (n, 3), not {points.shape}.")
    if (count := sum(len(cast(Sized, cells)) for _, cells in named_cells)) > MAX_CELLS:
        raise LimitError(f"The mesh has {count:,} cells, past the limit of {MAX_CELLS:,}. Coarsen it.")
    if not len(points):
        raise ShapeError("The mesh is empty. Give one with cells.")
    blocks = checked_blocks(named_cells, len(points))
    if not np.isfinite(points).all():
        check_points(points)
    # Cells are cut up by the numbers of their corners, so coincident ones must first have the same number.
    same = representatives(points, 0.0)
    points, simplices = compacted(points, to_simplices(points, [(kind, same[cells]) for kind, cells in blocks]))
    check_points(points)
    points = points[:, kept_axes(points)]
    if simplices.shape[1] == 4 and points.shape[1] == 2:
        raise ShapeError("The mesh's solid cells all lie in one plane, so it has no volume.")
    return points, simplices


def kept_axes(points: Floats) -> list[int]:
    """All, or the other two if the points are level along one, as a drawing in a y-up program is."""
    sides = np.ptp(points, axis=0)
    level = np.flatnonzero(sides <= LEVEL * sides.max())[-1:]
    return [axis for axis in range(len(sides)) if len(sides) == 2 or axis not in level]


def checked_blocks(blocks: Sequence[tuple[str, ArrayLike]], count: int) -> list[tuple[str, Ints]]:
    return [(kind, _corners(kind, cells, count)) for kind, cells in blocks if len(cast(Sized, cells))]


def is_from(shape: object, module: str, name: str) -> bool:
    """isinstance, without importing a library that the caller has not."""
    return module in sys.modules and isinstance(shape, getattr(sys.modules[module], name, ()))


def _corners(kind: str, cells: ArrayLike, count: int) -> Ints:
    if kind.startswith("polyhedron"):
        raise ShapeError("Polyhedral cells are not supported. Convert the mesh to tetrahedra.")
    given = as_numbers(cells)
    if not ((given >= 0) & (given < count) & (given == np.floor(given))).all():
        raise ShapeError(f"The mesh's cells must list vertices by their rows, as whole numbers from 0 to {count - 1}.")
    if kind == "polygon" and given.shape[1] < 3:
        raise ShapeError("The mesh has only points or lines, which bound no region. Give a ring, or triangles.")
    return given.astype(np.int64)
