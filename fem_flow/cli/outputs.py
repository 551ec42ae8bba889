"""Where the points of a command go: to a file or standard output, and perhaps into a picture."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.io.write.blocks import Axes, Block
from fem_flow.io.write.points import axes_of, point_writer, stream_csv, write_blocks

MOST_DRAWN = 200_000


def check_outputs(output: Path | None, picture: Path | None, dim: int) -> None:
    """Refuse a wrong suffix before the work, and not after it."""
    if output:
        point_writer(output, dim)
    if picture:
        from fem_flow.io.sheet import picture_format

        picture_format(picture)
        if dim not in (2, 3):
            raise InputError(f"Points in {dim}D cannot be drawn.")


def emit(output: Path | None, blocks: Iterable[Block], axes: Axes) -> None:
    if output:
        write_blocks(output, blocks, axes)
    else:
        stream_csv(sys.stdout.buffer, blocks, axes)
        sys.stdout.buffer.flush()


def emit_and_draw(output: Path | None, picture: Path | None, chunks: Iterable[Floats | Block], body: Body) -> None:
    """Write points of a body, with any further columns, as they come. The picture shows the first of them."""
    drawn: list[Floats] = []

    def blocks() -> Iterator[Block]:
        for chunk in chunks:
            points, tags = chunk if isinstance(chunk, tuple) else (chunk, {})
            if picture and (room := MOST_DRAWN - sum(map(len, drawn))):
                drawn.append(points[:room])
            yield points, tags

    emit(output, blocks(), axes_of(body))
    if picture:
        draw(picture, np.concatenate(drawn), body)


def draw(picture: Path, points: Floats, body: Body) -> None:
    from fem_flow.io.pictures import write_points_picture

    write_points_picture(picture, points, body if isinstance(body, Domain) else None, MOST_DRAWN)
