"""The cells of MSH files, scripts and CAD models."""

import gmsh
import meshio
import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.meshing.gmsh_jobs.session import cells_of_kind, node_points, session, set_options

UNSET = 1  # a number of edges to a full turn that no script would ask for
# For a curved model, by whether it is a solid: edges to a full turn, and the least edge as a share of the extent.
EDGES_PER_TURN = {False: 128, True: 40}
FINEST_EDGE = {False: 1e-3, True: 5e-3}


def read_mesh(file: str) -> tuple[Floats, list[tuple[str, Ints]]]:
    """The points of an MSH file, and its blocks of cells under meshio's names."""
    with session():
        gmsh.open(file)
        gmsh.model.mesh.renumberNodes()
        return node_points(), _blocks(gmsh.model.getEntities(3)) or _blocks(gmsh.model.getEntities(2))


def read_model(file: str) -> tuple[Floats, list[tuple[str, Ints]]]:
    """As `read_mesh`, for a script or a CAD file: cells on its solids' boundaries, or else on its surfaces."""
    with session(MeshSizeFromCurvature=UNSET):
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
            set_options(MeshSizeFromCurvature=EDGES_PER_TURN[solid])
        finest = max(gmsh.option.getNumber("Mesh.MeshSizeMin"), FINEST_EDGE[solid] * sides.max())
        largest = max(gmsh.option.getNumber("Mesh.MeshSizeMax"), finest)
        set_options(MeshSizeMin=finest, MeshSizeMax=largest, MeshSizeExtendFromBoundary=solid)
        gmsh.model.mesh.generate(2)
        gmsh.model.mesh.renumberNodes()
        return node_points(), _blocks(gmsh.model.getBoundary(entities, oriented=False) if dim == 3 else entities)


def _join(dim: int, tolerance: float) -> None:
    """Unite CAD solids, or sew loose faces such as those of IGES, so that their meshes agree where they meet."""
    cad = gmsh.model.occ
    if len(pieces := cad.getEntities(dim)) > 1:
        if dim == 3:
            cad.fuse(pieces[:1], pieces[1:])
        else:
            cad.healShapes([], tolerance, False, False, False, sewFaces=True, makeSolids=False)
        cad.synchronize()


def _blocks(entities: list[tuple[int, int]]) -> list[tuple[str, Ints]]:
    kinds = [(kind, tag) for dim, tag in entities for kind in gmsh.model.mesh.getElementTypes(dim, tag)]
    return [(meshio.gmsh.gmsh_to_meshio_type[kind], cells_of_kind(kind, tag)) for kind, tag in kinds]
