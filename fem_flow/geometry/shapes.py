"""Every kind of shape that `Domain` takes, checked, repaired and laid out."""

import json
import os
import sys
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import shapely

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError, LimitError, ShapeError
from fem_flow.core.limits import MAX_CELLS, MAX_VERTICES
from fem_flow.geometry import antimeridian, outline
from fem_flow.geometry.boundary import compacted, facet_sizes, representatives
from fem_flow.geometry.cells import simplices_of
from fem_flow.geometry.ellipsoid import Ellipsoid
from fem_flow.geometry.frame import Frame
from fem_flow.geometry.layout import Layout
from fem_flow.geometry.mesh import Mesh
from fem_flow.geometry.polygon_repair import NO_AREA, tidy_boundary, untangled, valid_region
from fem_flow.geometry.surface import sheets_of, twin_pairs, wound_alike
from fem_flow.geometry.surface_remeshing import COPLANAR
from fem_flow.geometry.topology import Topology

KINDS = "a shapely polygon, an (n, 2) ring, (vertices, faces), or a mesh from trimesh, meshio or scikit-fem"
LARGEST_COORDINATE, LEAST_EXTENT = 1e60, 1e-60  # so that products of four lengths stay within float64
SKFEM_CELLS = {"RefTri": "triangle", "RefQuad": "quad", "RefTet": "tetra", "RefHex": "hexahedron", "RefWedge": "wedge"}
SKFEM_HEXAHEDRON = [0, 3, 6, 2, 1, 5, 7, 4]


class CellBlocks(NamedTuple):
    """A mesh, with blocks of cells under meshio's names. Without `keep`, only the region that it covers matters."""

    points: Any
    blocks: list[tuple[str, Any]]
    keep: bool = True


def layout_of(shape: Any, ellipsoid: Ellipsoid | None = None) -> Layout:
    """With an `ellipsoid`, coordinates are longitude and latitude on it."""
    if (mesh := _cell_blocks(shape)) is None:
        return _of_polygons(_polygons(shape), ellipsoid)
    points, simplices = _checked_mesh(mesh.points, mesh.blocks)
    if points.shape[1] == 3 and ellipsoid:
        raise InputError("Only a plane shape can be in longitude and latitude.")
    if ellipsoid:
        return _of_polygons(shapely.polygons(points[simplices]), ellipsoid)
    frame = _frame_round(points)
    points = frame.to_inner(points)
    if simplices.shape[1] == points.shape[1]:
        return _of_surface(frame, points, simplices).normalised()
    layout = _of_mesh(frame, Mesh.from_cells(points, _once_each(simplices)))
    return (layout if mesh.keep else Layout(layout.frame, layout.boundary)).normalised()


def place(point: Floats) -> str:
    return f"({', '.join(f'{x:.10g}' for x in point + 0.0)})"


def _is_from(shape: Any, module: str, name: str) -> bool:
    """isinstance, without importing a library that the caller has not."""
    return module in sys.modules and isinstance(shape, getattr(sys.modules[module], name, ()))


def _cell_blocks(shape: Any) -> CellBlocks | None:
    """None for a shape that is not a mesh."""
    if isinstance(shape, CellBlocks):
        return shape
    if isinstance(shape, Mesh):
        return CellBlocks(shape.points, [("triangle" if shape.dim == 2 else "tetra", shape.cells)])
    if _is_from(shape, "meshio", "Mesh"):
        return CellBlocks(shape.points, [(block.type, block.data) for block in shape.cells])
    if _is_from(shape, "trimesh", "Trimesh"):
        return CellBlocks(shape.vertices, [("triangle", shape.faces)])
    if _is_from(shape, "trimesh", "Scene"):
        return _cell_blocks(shape.to_mesh())
    if _is_from(shape, "skfem", "Mesh"):
        kind = SKFEM_CELLS.get(shape.refdom.__name__, "line")
        return CellBlocks(shape.p.T, [(kind, shape.t[SKFEM_HEXAHEDRON].T if kind == "hexahedron" else shape.t.T)])
    if isinstance(shape, tuple | list) and len(shape) == 2 and _numbers(shape[1]).ndim == 2:
        return CellBlocks(shape[0], [("polygon", shape[1])])
    return None


def _numbers(values: Any) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        hint = " To read a file, call read_domain." if isinstance(values, str | os.PathLike) else ""
        raise InputError(f"A shape must be {KINDS}, not this {type(values).__name__}.{hint}") from error


def _check_points(points: Floats) -> None:
    if not len(points):
        raise ShapeError("The shape is empty. Give an outline or a mesh.")
    if len(points) > MAX_VERTICES:
        raise LimitError(f"The shape has {len(points):,} vertices, past the limit of {MAX_VERTICES:,}. Simplify it.")
    if len(bad := np.flatnonzero(~np.isfinite(points).all(axis=1))):
        raise ShapeError(f"Vertex {bad[0]} is {place(points[bad[0]])}. Remove coordinates that are NaN or infinite.")
    if abs(points).max() > LARGEST_COORDINATE or 0 < np.ptp(points, axis=0).max() < LEAST_EXTENT:
        raise LimitError(f"Lengths must lie between {LEAST_EXTENT:g} and {LARGEST_COORDINATE:g}. Change the units.")


def _frame_round(points: Floats) -> Frame:
    """One that only centres the points, which loses none of their digits."""
    return Frame((points.min(axis=0) + points.max(axis=0)) / 2, 1.0)


def _polygons(shape: Any) -> outline.Geometries:
    if hasattr(shape, "__geo_interface__") and not isinstance(shape, shapely.Geometry):
        shape = shapely.from_geojson(json.dumps(shape.__geo_interface__))
    if isinstance(shape, shapely.LinearRing):
        shape = shapely.get_coordinates(shape)
    if isinstance(shape, shapely.Geometry):
        _check_points(shapely.get_coordinates(shape))
        if not len(polygons := outline.polygons_in(shapely.force_2d(shape))):
            raise ShapeError(f"The shape is a {shape.geom_type} of only points or lines, with no area. Give a polygon.")
        return polygons
    ring = _numbers(shape)
    if ring.size and (ring.ndim != 2 or ring.shape[1] != 2):
        raise InputError(f"A shape must be {KINDS}, not an array of shape {ring.shape}.")
    _check_points(ring.reshape(-1, 2))
    if len(ring) < 3:
        raise ShapeError(NO_AREA)
    return np.array([shapely.Polygon(ring)])


def _of_polygons(polygons: outline.Geometries, ellipsoid: Ellipsoid | None) -> Layout:
    repairs: list[str] = []
    if ellipsoid:
        polygons, west, repairs = antimeridian.unwrapped(polygons, place)
    polygons, mended = valid_region(polygons, place)
    boundary = outline.from_polygons(polygons)
    if ellipsoid:
        from fem_flow.geometry.ground import Ground  # only lon/lat needs numba

        layout = Layout.of_ground(Ground(tidy_boundary(boundary.vertices, boundary.facets), west, ellipsoid))
    else:
        frame = _frame_round(boundary.vertices)
        layout = Layout(frame, tidy_boundary(frame.to_inner(boundary.vertices), boundary.facets)).normalised()
    return replace(layout, repairs=(*repairs, *mended))


def _checked_mesh(points: Any, blocks: list[tuple[str, Any]]) -> tuple[Floats, Ints]:
    """Distinct points, in the plane if they are level, and the simplices on them."""
    points = _numbers(points)
    if points.size and (points.ndim != 2 or points.shape[1] not in (2, 3)):
        raise InputError(f"A mesh's vertices must have shape (n, 2) or (n, 3), not {points.shape}.")
    if (count := sum(len(cells) for _, cells in blocks)) > MAX_CELLS:
        raise LimitError(f"The mesh has {count:,} cells, past the limit of {MAX_CELLS:,}. Coarsen it.")
    if not len(points):
        raise ShapeError("The mesh is empty. Give one with cells.")
    blocks = [(kind, _corners(kind, cells, len(points))) for kind, cells in blocks if len(cells)]
    if not np.isfinite(points).all():
        _check_points(points)
    # Cells are cut up by the numbers of their corners, so coincident ones must first have the same number.
    same = representatives(points, 0.0)
    points, simplices = compacted(points, simplices_of(points, [(kind, same[cells]) for kind, cells in blocks]))
    _check_points(points)
    level = points.shape[1] == 3 and np.ptp(points[:, 2]) <= 1e-12 * np.ptp(points, axis=0).max()
    if simplices.shape[1] == 4 and (level or points.shape[1] == 2):
        raise ShapeError("The mesh's solid cells all lie in one plane, so it has no volume.")
    return (points[:, :2] if level else points), simplices


def _corners(kind: str, cells: Any, count: int) -> Ints:
    if kind.startswith("polyhedron"):
        raise ShapeError("Polyhedral cells are not supported. Convert the mesh to tetrahedra.")
    given = _numbers(cells)
    if not ((given >= 0) & (given < count) & (given == np.floor(given))).all():
        raise ShapeError(f"The mesh's cells must list vertices by their rows, as whole numbers from 0 to {count - 1}.")
    if kind == "polygon" and given.shape[1] < 3:
        raise ShapeError("The mesh has only points or lines, which bound no region. Give a ring, or triangles.")
    return given.astype(np.int64)


def _once_each(simplices: Ints) -> Ints:
    """gmsh writes a cell once for each physical group that it is in."""
    corners = np.sort(simplices, axis=1)
    order = np.lexsort(corners.T)
    return simplices[np.sort(order[np.diff(corners[order], axis=0, prepend=-1).any(axis=1)])]


def _of_surface(frame: Frame, vertices: Floats, faces: Ints) -> Layout:
    from fem_flow.geometry.surface_repair import solid_boundary  # only solids need numba

    boundary, repairs = solid_boundary(vertices, faces, lambda point: place(frame.to_user(point)))
    margin = 2 * COPLANAR * float(np.ptp(vertices, axis=0).max())  # meshing flattens faces that are all but coplanar
    return Layout(replace(frame, margin=margin), boundary, repairs=tuple(repairs))


def _rim(mesh: Mesh) -> Ints:
    """The edges round each sheet of triangles, anticlockwise. A triangle that folds back counts against the sheet."""
    if not mesh.volume > 0:
        raise ShapeError(NO_AREA)
    cells = wound_alike(mesh.cells, twin_pairs(mesh.cells))
    sheets = sheets_of(cells)
    clockwise = np.bincount(sheets, Mesh(mesh.points, Topology(cells)).volumes) < 0
    return Topology(np.where(clockwise[sheets, None], cells[:, ::-1], cells)).boundary


def _of_mesh(frame: Frame, mesh: Mesh) -> Layout:
    """The region that the cells cover. The mesh itself is kept if they meet face to face and none is flat."""
    facets = mesh.topology.boundary
    if mesh.dim == 3:
        layout = _of_surface(frame, mesh.points, facets)
    else:
        layout = Layout(frame, tidy_boundary(*untangled(mesh.points, _rim(mesh))))
    boundary = layout.boundary
    volume_ratio = boundary.part_volumes.sum() / mesh.volume
    surface_ratio = facet_sizes(boundary.vertices, boundary.facets).sum() / facet_sizes(mesh.points, facets).sum()
    if max(abs(volume_ratio - 1), abs(surface_ratio - 1)) < 1e-9 and mesh.quality.min() > 1e-9:
        return replace(layout, mesh=mesh)
    repair = "The mesh's cells are flat, overlap or do not meet face to face, so only the region they cover is kept."
    return replace(layout, repairs=(*layout.repairs, repair))
