"""The only module that touches gmsh. It runs in the child process, and takes and returns plain arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gmsh
import meshio
import numpy as np
import pygmsh

from fem_flow.core.arrays import Floats, Ints

# gmsh's codes for cells and for algorithms.
TRIANGLE, TETRAHEDRON = 2, 4
FRONTAL_DELAUNAY, BOUNDARY_ONLY = 6, 3

UNSET = 1  # a number of edges to a full turn that no script would ask for
# For a curved model, by whether it is a solid: edges to a full turn, and the least edge as a share of the extent.
EDGES_PER_TURN = {False: 128, True: 40}
FINEST_EDGE = {False: 1e-3, True: 5e-3}


@contextmanager
def _session(**mesh_options: float) -> Iterator[pygmsh.geo.Geometry]:
    geometry = pygmsh.geo.Geometry()
    gmsh.initialize(readConfigFiles=False)  # pygmsh's own `with` would read the user's gmsh settings
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        gmsh.option.setNumber("General.NoPopup", 1)
        _set(**mesh_options)
        yield geometry
    finally:
        gmsh.finalize()


def _set(**mesh_options: float) -> None:
    for name, value in mesh_options.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)


def fill_rings(
    vertices: Floats, parts: list[list[Ints]], sizes: Floats, largest: float, grading: float
) -> tuple[Floats, Ints, Ints]:
    """Points, triangles and the part of each, inside each part's flat rings. The given vertices come first.

    Edges stay whole. The size of cells is the least, over vertices, of size + grading × distance, up to `largest`.
    """
    with _session(MeshSizeMax=largest, MeshSizeExtendFromBoundary=0, MeshSizeFromPoints=0) as geometry:
        gmsh.option.setNumber("Geometry.AutoCoherence", 0)
        gmsh.option.setNumber("Geometry.Tolerance", 1e-14)
        points = [geometry.add_point(vertex) for vertex in vertices.tolist()]

        def line(tail: int, head: int) -> Any:
            edge = geometry.add_line(points[tail], points[head])
            geometry.set_transfinite_curve(edge, 2, "Progression", 1.0)
            return edge

        for rings in parts:
            loops = [geometry.add_curve_loop(list(map(line, ring, np.roll(ring, -1)))) for ring in rings]
            geometry.add_plane_surface(loops[0], loops[1:])
        _grade(sizes, largest, grading)
        mesh = geometry.generate_mesh(dim=2, algorithm=FRONTAL_DELAUNAY)
        triangles = [_cells(TRIANGLE, part + 1) for part in range(len(parts))]
        owners = np.repeat(np.arange(len(parts)), list(map(len, triangles)))
        return mesh.points[:, : vertices.shape[1]], np.concatenate(triangles), owners


def fill_surface(
    vertices: Floats, shells: list[Ints], sizes: Floats, largest: float | None, grading: float
) -> tuple[Floats, Ints]:
    """New points, and tetrahedra on the vertices and those, between an outer shell and its cavities, which stay.

    Sizes are as in `fill_rings`. With no `largest`, nothing is refined or improved, and cavities are filled too.
    """
    with _session(MeshSizeExtendFromBoundary=0, MeshSizeFromPoints=0, Renumber=0, AngleToleranceFacetOverlap=0):
        # pygmsh has no way to give a surface by its triangles.
        surfaces = [gmsh.model.addDiscreteEntity(2) for _ in shells]
        gmsh.model.mesh.addNodes(2, surfaces[0], np.arange(len(vertices)) + 1, vertices.ravel())
        for surface, faces in zip(surfaces, shells, strict=True):
            gmsh.model.mesh.addElementsByType(surface, TRIANGLE, [], faces.ravel() + 1)
        gmsh.model.geo.addVolume([gmsh.model.geo.addSurfaceLoop([surface]) for surface in surfaces])
        gmsh.model.geo.synchronize()
        if largest is None:
            _set(Algorithm3D=BOUNDARY_ONLY, Optimize=0)
        else:
            _set(MeshSizeMax=largest, Optimize=1, OptimizeNetgen=1)
            for vertex in vertices.tolist():  # the size field measures from points of the model
                gmsh.model.geo.addPoint(*vertex)
            gmsh.model.geo.synchronize()
            _grade(sizes, largest, grading)
        gmsh.model.mesh.generate(3)
        return _points()[len(vertices) :], _cells(TETRAHEDRON)


def read_mesh(file: str) -> tuple[Floats, list[tuple[str, Ints]]]:
    """The points of an MSH file, and its blocks of cells under meshio's names."""
    with _session():
        gmsh.open(file)
        gmsh.model.mesh.renumberNodes()
        return _points(), _blocks(gmsh.model.getEntities(3)) or _blocks(gmsh.model.getEntities(2))


def read_model(file: str) -> tuple[Floats, list[tuple[str, Ints]]]:
    """As `read_mesh`, for a script or a CAD file: cells on its solids' boundaries, or else on its surfaces."""
    with _session(MeshSizeFromCurvature=UNSET):
        gmsh.open(file)
        if (dim := gmsh.model.getDimension()) < 2:
            return np.zeros((1, 3)), []
        sides = np.ptp(np.reshape(gmsh.model.getBoundingBox(-1, -1), (2, 3)), axis=0)
        solid = bool(dim == 3 or sides[2] > 1e-4 * sides.max())
        # As in gmsh's own output, physical groups choose what counts.
        groups = gmsh.model.getPhysicalGroups(dim)
        chosen = sorted({(dim, tag) for group in groups for tag in gmsh.model.getEntitiesForPhysicalGroup(*group)})
        if solid and not chosen:
            _join(dim, 1e-6 * sides.max())
        entities = chosen or gmsh.model.getEntities(dim)

        if gmsh.option.getNumber("Mesh.MeshSizeFromCurvature") == UNSET:
            _set(MeshSizeFromCurvature=EDGES_PER_TURN[solid])
        finest = max(gmsh.option.getNumber("Mesh.MeshSizeMin"), FINEST_EDGE[solid] * sides.max())
        largest = max(gmsh.option.getNumber("Mesh.MeshSizeMax"), finest)
        _set(MeshSizeMin=finest, MeshSizeMax=largest, MeshSizeExtendFromBoundary=solid)
        gmsh.model.mesh.generate(2)
        gmsh.model.mesh.renumberNodes()
        return _points(), _blocks(gmsh.model.getBoundary(entities, oriented=False) if dim == 3 else entities)


def _join(dim: int, tolerance: float) -> None:
    """Unite CAD solids, or sew loose faces such as those of IGES, so that their meshes agree where they meet."""
    cad = gmsh.model.occ
    if len(pieces := cad.getEntities(dim)) > 1:
        if dim == 3:
            cad.fuse(pieces[:1], pieces[1:])
        else:
            cad.healShapes([], tolerance, False, False, False, sewFaces=True, makeSolids=False)
        cad.synchronize()


def _points() -> Floats:
    """Row k is the node with tag k + 1."""
    tags, coordinates, _ = gmsh.model.mesh.getNodes()
    points = np.zeros((int(tags.max(initial=0)), 3))
    points[tags - 1] = coordinates.reshape(-1, 3)
    return points


def _cells(kind: int, entity: int = -1) -> Ints:
    nodes = gmsh.model.mesh.getElementProperties(kind)[3]
    return gmsh.model.mesh.getElementsByType(kind, entity)[1].astype(np.int64).reshape(-1, nodes) - 1


def _blocks(entities: list[tuple[int, int]]) -> list[tuple[str, Ints]]:
    kinds = [(kind, tag) for dim, tag in entities for kind in gmsh.model.mesh.getElementTypes(dim, tag)]
    return [(meshio.gmsh.gmsh_to_meshio_type[kind], _cells(kind, tag)) for kind, tag in kinds]


def _grade(sizes: Floats, largest: float, grading: float) -> None:
    """Set the size field, with one distance field for all the points of about the same size."""
    field = gmsh.model.mesh.field
    octaves = np.round(np.log2(sizes / largest))
    ramps = []
    for octave in np.unique(octaves[octaves < 0]):
        size = largest * 2**octave
        distance, ramp = field.add("Distance"), field.add("Threshold")
        field.setNumbers(distance, "PointsList", np.flatnonzero(octaves == octave) + 1)
        settings = {"InField": distance, "SizeMin": size, "SizeMax": largest, "DistMin": 0}
        for name, value in (settings | {"DistMax": (largest - size) / grading}).items():
            field.setNumber(ramp, name, value)
        ramps.append(ramp)
    if ramps:
        least = field.add("Min")
        field.setNumbers(least, "FieldsList", ramps)
        field.setAsBackgroundMesh(least)
