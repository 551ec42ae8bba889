"""Reading with meshio, in the child process: its readers print, and some never return from a truncated file."""

import io
import re
import tempfile
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import meshio
from meshio._helpers import reader_map  # meshio.read hides the cause of a failure, and exits

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError


def read(file: str, kind: str) -> tuple[Floats, list[tuple[str, Any]]]:
    """The points, and the named blocks of cells."""
    with redirect_stderr(io.StringIO()) as remarks:
        mesh = _read_ugrid(Path(file)) if kind == "ugrid" else reader_map[kind](file)
    if "cannot handle" in remarks.getvalue():  # it has left them out
        raise FileError("It has cells of a kind that meshio cannot read. Convert them to triangles or tetrahedra.")
    return mesh.points, [(block.type, block.data) for block in mesh.cells]


def _read_ugrid(file: Path) -> meshio.Mesh:
    """As text, meshio reads this format in single precision, and under NumPy 2 it writes 4 as `np.int64(4)`."""
    layout = meshio.ugrid._ugrid.determine_file_type(file.name)
    if layout["type"] != "ascii":
        return reader_map["ugrid"](file)
    with tempfile.TemporaryFile() as numbers:
        numbers.write(re.sub(rb"np\.\w+\(|\)", b"", file.read_bytes()))
        numbers.seek(0)
        return meshio.ugrid._ugrid.read_buffer(numbers, layout | {"float_type": "d"})
