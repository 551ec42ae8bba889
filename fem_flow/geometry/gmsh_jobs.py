"""The only module that touches gmsh. It runs in the child process, and takes and returns plain arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

import gmsh
import numpy as np
import pygmsh

from fem_flow.core.arrays import Floats, Ints


@contextmanager
def _session(**mesh_options: float) -> Iterator[pygmsh.geo.Geometry]:
    geometry = pygmsh.geo.Geometry()
    gmsh.initialize(readConfigFiles=False)  # pygmsh's own `with` would read the user's gmsh settings
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        for name, value in mesh_options.items():
            gmsh.option.setNumber(f"Mesh.{name}", value)
        yield geometry
    finally:
        gmsh.finalize()


def fill_rings(
    vertices: Floats, parts: list[list[Ints]], sizes: Floats, largest: float, grading: float
) -> tuple[Floats, Ints]:
    """Triangles inside each part's rings, whose edges stay whole. The given vertices come first.

    The size of cells is the least, over vertices, of size + grading × distance, and at most `largest`.
    """
    with _session(MeshSizeMax=largest, MeshSizeExtendFromBoundary=0, MeshSizeFromPoints=0) as geometry:
        gmsh.option.setNumber("Geometry.AutoCoherence", 0)
        gmsh.option.setNumber("Geometry.Tolerance", 1e-14)
        points = [geometry.add_point(vertex) for vertex in vertices.tolist()]
        for rings in parts:
            loops = []
            for ring in rings:
                lines = [geometry.add_line(points[a], points[b]) for a, b in zip(ring, np.roll(ring, -1), strict=True)]
                for line in lines:
                    geometry.set_transfinite_curve(line, 2, "Progression", 1.0)
                loops.append(geometry.add_curve_loop(lines))
            geometry.add_plane_surface(loops[0], loops[1:])
        _grade(sizes, largest, grading)
        mesh = geometry.generate_mesh(dim=2, algorithm=6)
        return mesh.points[:, :2], mesh.get_cells_type("triangle")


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
