"""fem-flow apply"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fem_flow.cli import options
from fem_flow.cli.options import PATH
from fem_flow.cli.progress import showing_progress
from fem_flow.core.errors import OutsideError
from fem_flow.core.progress import report

if TYPE_CHECKING:
    from fem_flow.core.arrays import Floats
    from fem_flow.geometry.bodies.protocol import Body
    from fem_flow.io.write.blocks import Block
    from fem_flow.maps.base import Map

    Move = Callable[[Floats], Floats]


@click.command()
@click.argument("map_file", metavar="MAP", type=PATH)
@click.argument("points", type=PATH)
@options.points_option
@click.option("--inverse", is_flag=True, help="Take points of the shape back to the reference.")
@click.option("--time", type=click.FloatRange(0, 1), help="Stop a potential flow at this time.")
@options.picture_option
@options.quiet_option
def apply(
    map_file: Path,
    points: Path,
    output: Path | None,
    inverse: bool,
    time: float | None,
    picture: Path | None,
    quiet: bool,
) -> None:
    """Take POINTS of the reference through a saved MAP.

    POINTS is a table, a .npy or .vtu file, or a GIS layer. The results keep their order and, in a .csv, .geojson or
    .gpkg file, their other columns.
    """
    if inverse:
        options.refuse(["time"], "does not go with --inverse")
    with showing_progress(quiet, prints_results=output is None):
        from fem_flow.cli.outputs import check_outputs, emit_and_draw
        from fem_flow.core.files import atomic_paths
        from fem_flow.geometry.domain.domain import crs_of
        from fem_flow.io.read.points import point_rows
        from fem_flow.io.write.points import TEXT_SUFFIXES, axes_of
        from fem_flow.maps.loading import load_map

        g = load_map(map_file)
        move = g.inverse if inverse else g if time is None else _stopped(g, time)
        source, target = (g.domain, g.reference) if inverse else (g.reference, g.domain)
        with_others = output is None or output.suffix.lower() in TEXT_SUFFIXES
        rows = point_rows(points, g.dim, crs=crs_of(source), with_others=with_others)
        blocks = _moved(move, rows, source, "domain" if inverse else "reference", axes_of(target).names)
        check_outputs(output, picture, g.dim)
        with atomic_paths(output, picture, inputs=[map_file, points]) as (draft, picture):
            emit_and_draw(draft, picture, blocks, target)


def _stopped(g: Map, time: float) -> Move:
    from fem_flow.maps.flows.potential import PotentialMap

    if not isinstance(g, PotentialMap):
        raise click.UsageError(f"--time is for a potential flow, and this map is of the kind {g.kind!r}.")
    return partial(g, t=time)


def _moved(move: Move, blocks: Iterator[Block], source: Body, name: str, axes: Sequence[str]) -> Iterator[Block]:
    done = 0
    for points, others in blocks:
        report("Mapping", done)
        try:
            yield move(points), {f"{key}_given" if key.lower() in axes else key: tag for key, tag in others.items()}
        except OutsideError as error:
            rest = chain([points], (points for points, _ in blocks))
            raise OutsideError(_outside(rest, done, source, name) or str(error)) from error
        done += len(points)


def _outside(chunks: Iterator[Floats], done: int, source: Body, name: str) -> str:
    """The map's own message knows one chunk, so count over the rest of the file."""
    count, first = 0, ""
    for chunk in chunks:
        (rows,) = (~source.contains(chunk)).nonzero()
        if len(rows) and not count:
            first = f"the first is point {done + rows[0]:,}, counting from 0, at {chunk[rows[0]].tolist()}"
        count, done = count + len(rows), done + len(chunk)
    remedy = "For points of the reference, leave out" if name == "domain" else "For points of the shape, add"
    return first and f"{count:,} of {done:,} points lie outside the map's {name}; {first}. {remedy} --inverse."
