"""fem-flow apply"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fem_flow.cli import options
from fem_flow.cli.options import PATH
from fem_flow.cli.progress import showing_progress
from fem_flow.core.errors import OutsideError
from fem_flow.core.progress import report

if TYPE_CHECKING:
    from fem_flow.core.arrays import Floats


@click.command()
@click.argument("map_file", metavar="MAP", type=PATH)
@click.argument("points", type=PATH)
@options.points_option
@click.option("--inverse", is_flag=True, help="Take points of the shape back to the reference.")
@click.option("--time", type=click.FloatRange(0, 1), help="Stop a potential flow at this time.")
@options.picture_option
@options.quiet_option
def apply(
    map_file: Path, points: Path, output: Path | None, inverse: bool, time: Any, picture: Path | None, quiet: bool
) -> None:
    """Take POINTS of the reference through a saved MAP.

    POINTS is a .csv, .npy, .vtu or .geojson file. The results keep their order.
    """
    if inverse:
        options.refuse(["time"], "does not go with --inverse")
    with showing_progress(quiet, prints_results=output is None):
        from fem_flow.cli.outputs import check_outputs, emit_and_draw
        from fem_flow.core.files import atomic_paths
        from fem_flow.io.read.points import point_chunks
        from fem_flow.maps.loading import load_map

        g: Any = load_map(map_file)
        if time is not None and not hasattr(g, "path"):
            raise click.UsageError(f"--time is for a potential flow, and this map is of the kind {g.kind!r}.")
        move = g.inverse if inverse else g if time is None else partial(g, t=time)
        source, target = (g.domain, g.reference) if inverse else (g.reference, g.domain)
        chunks = _moved(move, point_chunks(points, g.dim), source, "domain" if inverse else "reference")
        check_outputs(output, picture, g.dim)
        with atomic_paths(output, picture, inputs=[map_file, points]) as (draft, picture):
            emit_and_draw(draft, picture, chunks, target)


def _moved(move: Callable[[Floats], Floats], chunks: Iterator[Floats], source: Any, name: str) -> Iterator[Floats]:
    done = 0
    for chunk in chunks:
        report("Mapping", done)
        try:
            yield move(chunk)
        except OutsideError as error:
            raise OutsideError(_outside(chain([chunk], chunks), done, source, name) or str(error)) from error
        done += len(chunk)


def _outside(chunks: Iterator[Floats], done: int, source: Any, name: str) -> str:
    """The map's own message knows one chunk, so count over the rest of the file."""
    count, first = 0, ""
    for chunk in chunks:
        (rows,) = (~source.contains(chunk)).nonzero()
        if len(rows) and not count:
            first = f"the first is point {done + rows[0]:,}, counting from 0, at {chunk[rows[0]].tolist()}"
        count, done = count + len(rows), done + len(chunk)
    remedy = "For points of the reference, leave out" if name == "domain" else "For points of the shape, add"
    return first and f"{count:,} of {done:,} points lie outside the map's {name}; {first}. {remedy} --inverse."
