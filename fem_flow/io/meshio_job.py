"""Reading with meshio, in the child process: its readers print, and some never return from a truncated file."""

import io
from contextlib import redirect_stderr
from typing import Any

from meshio._helpers import reader_map  # meshio.read hides the cause of a failure, and exits

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError


def read(file: str, kind: str) -> tuple[Floats, list[tuple[str, Any]]]:
    """The points, and the named blocks of cells."""
    with redirect_stderr(io.StringIO()) as remarks:
        mesh = reader_map[kind](file)
    if "cannot handle" in remarks.getvalue():  # it has left them out
        raise FileError("It has cells of a kind that meshio cannot read. Convert them to triangles or tetrahedra.")
    return mesh.points, [(block.type, block.data) for block in mesh.cells]
