"""The cells of MSH files."""

import gmsh
import meshio

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.meshing.gmsh_jobs.session import cells_of_kind, node_points, session


def read_mesh(file: str) -> tuple[Floats, list[tuple[str, Ints]]]:
    """The points of an MSH file, and its blocks of cells under meshio's names."""
    with session():
        gmsh.open(file)
        gmsh.model.mesh.renumberNodes()
        return node_points(), blocks_on(gmsh.model.getEntities(3)) or blocks_on(gmsh.model.getEntities(2))


def blocks_on(entities: list[tuple[int, int]]) -> list[tuple[str, Ints]]:
    kinds = [(kind, tag) for dim, tag in entities for kind in gmsh.model.mesh.getElementTypes(dim, tag)]
    return [(meshio.gmsh.gmsh_to_meshio_type[kind], cells_of_kind(kind, tag)) for kind, tag in kinds]
