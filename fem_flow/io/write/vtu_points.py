"""Points to VTU, each as a vertex cell. meshio would need them all at once."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from fem_flow.io.write.blocks import ROWS, Axes, Block, numeric_columns, short_blocks

VTK_VERTEX = 1
SPOOL_BYTES = 3 * 2**16  # read back at once


def write_vtu(file: Path, blocks: Iterable[Block], axes: Axes) -> None:
    """The file begins with the number of points, so they wait in scratch files beside it.

    Arrays are inline: meshio's reading of appended ones depends on the version of Python.
    """
    with ExitStack() as stack:
        stream, places = stack.enter_context(file.open("wb")), stack.enter_context(TemporaryFile(dir=file.parent))
        spools: dict[str, tuple[str, IO[bytes]]] = {}
        count = 0
        for points, tags in short_blocks(blocks):
            places.write(np.pad(points, ((0, 0), (0, 3 - len(axes.names)))).astype("<f8", order="C", copy=False).data)
            for name, column in numeric_columns(points, tags).items():
                if name not in spools:
                    kind = "Float64" if column.dtype.kind == "f" else "Int32"
                    spools[name] = kind, stack.enter_context(TemporaryFile(dir=file.parent))
                spools[name][1].write(column.astype(_dtype(spools[name][0])).data)
            count += len(points)

        def array(name: str, kind: str, parts: Iterable[bytes], width: int = 1) -> None:
            components = f' NumberOfComponents="{width}"' if width > 1 else ""
            stream.write(f'<DataArray Name="{escape(name)}" type="{kind}"{components} format="binary">'.encode())
            stream.writelines(_encoded(count * width * _dtype(kind).itemsize, parts))
            stream.write(b"</DataArray>\n")

        runs = [range(start, min(start + ROWS, count)) for start in range(0, count, ROWS)]
        stream.write(
            b'<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" header_type="UInt64">\n'
            b'<UnstructuredGrid><Piece NumberOfPoints="%d" NumberOfCells="%d">\n<Points>\n' % (count, count)
        )
        array("Points", "Float64", _replayed(places), 3)
        stream.write(b"</Points>\n<Cells>\n")
        for name, first in ("connectivity", 0), ("offsets", 1):
            array(
                name, "Int32", (np.arange(first + run.start, first + run.stop, dtype="<i4").tobytes() for run in runs)
            )
        array("types", "UInt8", (bytes([VTK_VERTEX]) * len(run) for run in runs))
        stream.write(b"</Cells>\n<PointData>\n")
        for name, (kind, spool) in spools.items():
            array(name, kind, _replayed(spool))
        stream.write(b"</PointData>\n</Piece></UnstructuredGrid>\n</VTKFile>\n")


def _dtype(kind: str) -> np.dtype:
    return np.dtype(kind.lower()).newbyteorder("<")


def _replayed(spool: IO[bytes]) -> Iterator[bytes]:
    spool.seek(0)
    return iter(partial(spool.read, SPOOL_BYTES), b"")


def _encoded(size: int, parts: Iterable[bytes]) -> Iterator[bytes]:
    """The size and the data as one run of base64, which takes three bytes at a time."""
    rest = size.to_bytes(8, "little")
    for part in parts:
        data = rest + part
        whole = len(data) - len(data) % 3
        yield b64encode(memoryview(data)[:whole])
        rest = data[whole:]
    yield b64encode(rest)
