"""Cells with data, in the user's coordinates, as a .vtu file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import meshio
import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.bodies.frame import Frame

CELL_TYPES = {1: "vertex", 2: "line", 3: "triangle", 4: "tetra"}

Data = dict[str, np.ndarray]


class Piece(NamedTuple):
    """Cells of one kind."""

    points: Floats
    cells: Ints
    point_data: Data
    cell_data: Data


def piece_of(frame: Frame, inner: Floats, cells: Ints, point_data: Data, cell_data: Data) -> Piece:
    """A cell across the antimeridian gets vertices of its own, or it would be drawn across the whole world."""
    points, cells = frame.to_user(inner), cells.copy()
    if frame.geographic:
        turns = np.rint((points[cells, 0] - points[cells[:, :1], 0]) / 360)
        far = turns != 0
        sources = np.append(np.arange(len(points)), cells[far])
        cells[far] = np.arange(len(points), len(sources))
        points, point_data = points[sources], {name: values[sources] for name, values in point_data.items()}
        points[cells[far], 0] -= 360 * turns[far]
    return Piece(points, cells, point_data, cell_data)


def write_pieces(file: Path, pieces: Sequence[Piece]) -> None:
    """As one mesh. An array is NaN on the pieces that lack it."""
    offsets = np.cumsum([0, *(len(piece.points) for piece in pieces[:-1])])
    cells = np.concatenate([piece.cells + offset for piece, offset in zip(pieces, offsets, strict=True)])
    cell_data = _stacked([(len(piece.cells), piece.cell_data) for piece in pieces])
    mesh = meshio.Mesh(
        _in_space(np.concatenate([piece.points for piece in pieces])),
        [(CELL_TYPES[cells.shape[1]], cells.astype(np.int32))],
        _stacked([(len(piece.points), piece.point_data) for piece in pieces]),
        {name: [values] for name, values in cell_data.items()},
    )
    # Floats barely compress, and zlib would take most of the time. Runs of NaN repay it.
    is_padded = any(piece.point_data.keys() != mesh.point_data.keys() for piece in pieces)
    meshio.vtu.write(file, mesh, compression="zlib" if is_padded else None)


def _stacked(data: Sequence[tuple[int, Data]]) -> Data:
    examples = {name: values for _, own in data for name, values in own.items()}
    return {
        name: _in_space(
            np.concatenate(
                [
                    own[name] if name in own else np.full_like(like, np.nan, shape=(count, *like.shape[1:]))
                    for count, own in data
                ]
            )
        )
        for name, like in examples.items()
    }


def _in_space(values: np.ndarray) -> np.ndarray:
    return np.pad(values, ((0, 0), (0, 3 - values.shape[1]))) if values.ndim == 2 else values
