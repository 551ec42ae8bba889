"""The region that a surface bounds, or that the cells of a mesh cover."""

from dataclasses import replace

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.bodies.coordinates import as_numbers, format_point, frame_round
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.boundary.boundary import copies
from fem_flow.geometry.boundary.repair_polygons import NO_AREA, tidy_boundary, untangled
from fem_flow.geometry.boundary.surfaces import sheets_of, twin_pairs, wound_alike
from fem_flow.geometry.domain.curved_cells import bent_edges, curved_gain
from fem_flow.geometry.domain.data import DomainData
from fem_flow.geometry.domain.foreign_meshes import CellBlocks, checked_blocks, checked_mesh, kept_axes
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.geometry.meshing.remesh import COPLANAR

EXACT = 1e-9  # a smaller error in the volume is round-off


def data_of_cells(given: CellBlocks) -> DomainData:
    """Of a closed surface, or of cells that fill a region, which become its mesh if they are sound and to be kept."""
    points, simplices = checked_mesh(given.points, given.blocks)
    frame = frame_round(points)
    points = frame.to_inner(points)
    if simplices.shape[1] == points.shape[1]:
        data = _of_surface(frame, points, simplices)
    else:
        data = _of_mesh(frame, Mesh.from_cells(points, _once_each(simplices)))
        data = data if given.keep else replace(data, mesh=None, repairs=())
    return _with_curvature(data, given).normalised()


def _with_curvature(data: DomainData, given: CellBlocks) -> DomainData:
    """With the error of the flat facets, against the cells of higher order or the model that they came from."""
    nodes, boundary, gain, sag = as_numbers(given.points), data.boundary, 0.0, given.sag
    blocks = checked_blocks(given.blocks, len(nodes))
    ends, offsets = bent_edges(nodes, blocks)
    if len(ends):
        axes = kept_axes(nodes[np.concatenate([cells.ravel() for _, cells in blocks])])[: boundary.dim]
        rim = (data.mesh.points, data.mesh.topology.boundary) if data.mesh else (boundary.vertices, boundary.facets)
        gain, sag = curved_gain(*rim, data.frame.to_inner(nodes[:, axes][ends]), offsets[:, axes])
    volume = float(boundary.part_volumes.sum())
    error = volume / (given.true_volume or volume + gain) - 1
    if abs(error) < EXACT and not sag:
        return data
    report = (
        f"The curved boundary was cut into flat facets, which changes the {('area', 'volume')[boundary.dim - 2]} by "
        f"{100 * error:+.2g}%."
    )
    frame = replace(data.frame, margin=data.frame.margin + sag)
    return replace(data, frame=frame, repairs=(*data.repairs, report), sag=sag, volume_error=error)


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
