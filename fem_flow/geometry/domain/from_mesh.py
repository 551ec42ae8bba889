"""The region that a surface bounds, or that the cells of a mesh cover."""

from dataclasses import replace

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.bodies.coordinates import format_point, frame_round
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.boundary.boundary import copies
from fem_flow.geometry.boundary.repair_polygons import NO_AREA, tidy_boundary, untangled
from fem_flow.geometry.boundary.surfaces import sheets_of, twin_pairs, wound_alike
from fem_flow.geometry.domain.data import DomainData
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.geometry.meshing.remesh import COPLANAR


def layout_of_simplices(points: Floats, simplices: Ints, keep: bool) -> DomainData:
    """Of a closed surface, or of cells that fill a region. With `keep`, these become its mesh if they are sound."""
    frame = frame_round(points)
    points = frame.to_inner(points)
    if simplices.shape[1] == points.shape[1]:
        return _of_surface(frame, points, simplices).normalised()
    data = _of_mesh(frame, Mesh.from_cells(points, _once_each(simplices)))
    return (data if keep else DomainData(data.frame, data.boundary)).normalised()


def _once_each(simplices: Ints) -> Ints:
    """gmsh writes a cell once for each physical group that it is in."""
    order, fresh = copies(simplices)
    return simplices[np.sort(order[fresh])]


def _of_surface(frame: Frame, vertices: Floats, faces: Ints) -> DomainData:
    from fem_flow.geometry.boundary.repair_surfaces import solid_boundary  # only solids need numba

    boundary, repairs = solid_boundary(vertices, faces, lambda point: format_point(frame.to_user(point)))
    margin = 2 * COPLANAR * float(np.ptp(vertices, axis=0).max())  # meshing flattens faces that are all but coplanar
    return DomainData(replace(frame, margin=margin), boundary, repairs=tuple(repairs))


def _of_mesh(frame: Frame, mesh: Mesh) -> DomainData:
    """The region that the cells cover. The mesh itself is kept if they meet face to face and none is flat."""
    facets = mesh.topology.boundary
    if mesh.dim == 3:
        data = _of_surface(frame, mesh.points, facets)
    else:
        data = DomainData(frame, tidy_boundary(*untangled(mesh.points, _rim(mesh))))
    boundary = data.boundary
    volume_ratio = boundary.part_volumes.sum() / mesh.volume
    surface_ratio = facet_sizes(boundary.vertices, boundary.facets).sum() / facet_sizes(mesh.points, facets).sum()
    if max(abs(volume_ratio - 1), abs(surface_ratio - 1)) < 1e-9 and mesh.quality.min() > 1e-9:
        return replace(data, mesh=mesh)
    repair = "The mesh's cells are flat, overlap or do not meet face to face, so only the region they cover is kept."
    return replace(data, repairs=(*data.repairs, repair))


def _rim(mesh: Mesh) -> Ints:
    """The edges round each sheet of triangles, anticlockwise. A triangle that folds back counts against the sheet."""
    if not mesh.volume > 0:
        raise ShapeError(NO_AREA)
    cells = wound_alike(mesh.cells, twin_pairs(mesh.cells))
    sheets = sheets_of(cells)
    clockwise = np.bincount(sheets, Mesh(mesh.points, Topology(cells)).volumes) < 0
    return Topology(np.where(clockwise[sheets, None], cells[:, ::-1], cells)).boundary
