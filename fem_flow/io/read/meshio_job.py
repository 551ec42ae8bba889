"""Reading with meshio, in the child process: its readers print, and some never return from a truncated file."""

import base64
import io
import re
import tempfile
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace

import meshio
from meshio._helpers import reader_map  # meshio.read hides the cause of a failure, and exits

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import FileError


def _first_run(text: str | bytes) -> bytes:
    """meshio hands over all the rest of a VTU's appended data, and counts on decoding to stop at the first padding."""
    data = text.encode() if isinstance(text, str) else text
    end = data.find(b"=")
    return base64.b64decode(data if end < 0 else data[: end + 1 + data.startswith(b"==", end)])


meshio.vtu._vtu.base64 = SimpleNamespace(b64decode=_first_run, b64encode=base64.b64encode)


def read(file: str, kind: str) -> tuple[Floats, list[tuple[str, Ints]]]:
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
