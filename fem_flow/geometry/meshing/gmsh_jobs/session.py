"""What the jobs share: a clean session, the size field and the mesh as arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

import gmsh
import numpy as np
import pygmsh

from fem_flow.core.arrays import Floats, Ints


@contextmanager
def session(**mesh_options: float) -> Iterator[pygmsh.geo.Geometry]:
    geometry = pygmsh.geo.Geometry()
    gmsh.initialize(readConfigFiles=False)  # pygmsh's own `with` would read the user's gmsh settings
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        gmsh.option.setNumber("General.NoPopup", 1)
        set_options(**mesh_options)
        yield geometry
    finally:
        gmsh.finalize()


def set_options(**mesh_options: float) -> None:
    for name, value in mesh_options.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)


def node_points() -> Floats:
    """Row k is the node with tag k + 1."""
    tags, coordinates, _ = gmsh.model.mesh.getNodes()
    points = np.zeros((int(tags.max(initial=0)), 3))
    points[tags - 1] = coordinates.reshape(-1, 3)
    return points


def cells_of_kind(kind: int, entity: int = -1) -> Ints:
    nodes = gmsh.model.mesh.getElementProperties(kind)[3]
    return gmsh.model.mesh.getElementsByType(kind, entity)[1].astype(np.int64).reshape(-1, nodes) - 1


def grade(sizes: Floats, largest: float, grading: float) -> None:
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
