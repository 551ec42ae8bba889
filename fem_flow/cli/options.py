"""The options and the messages that commands share."""

import secrets
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fem_flow.core.arguments import MAX_CELLS
from fem_flow.core.errors import FemFlowError

if TYPE_CHECKING:
    from fem_flow.geometry.domain.domain import Domain

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path)


class Count(click.IntRange):
    """A whole number, which may be written as 1e6, up to one of the stated limits."""

    name = "count"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        with suppress(ValueError):
            if "e" in str(value).lower() and float(value).is_integer():
                value = int(float(value))
        return super().convert(value, param, ctx)


def options(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


SHAPE_CHOICES = "select", "planar", "invert", "tolerance"
shape_options = options(
    click.argument("shape", type=PATH),
    click.option("--select", metavar="NAME", help="One feature of the file, by name or index.  [default: their union]"),
    click.option("--planar", is_flag=True, help="Take coordinates as flat, and do not measure on the ground."),
    click.option("--invert", is_flag=True, help="Take a picture's light part as the shape, as for an occupancy map."),
    click.option(
        "--tolerance",
        type=click.FloatRange(0, 1, min_open=True),
        help="The share of a CAD model's volume that its facets may miss.  [default: 0.001]",
    ),
)
each_options = options(
    click.option("--each", is_flag=True, help="Treat each feature of the file separately."),
    click.option(
        "--workers",
        type=Count(1, 1024),
        help="At most so many local processes for --each.  [default: one for each core]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run --each on the Dask cluster at this address."),
)
points_option = click.option(
    "-o", "--output", type=PATH, help="A .csv, .npy, .vtu, .geojson or .gpkg file.  [default: CSV on standard output]"
)
picture_option = click.option("--picture", type=PATH, help="Also draw the result, as .png, .svg or .pdf.")
cells_option = click.option("--cells", type=Count(1, MAX_CELLS), help="About how many cells mesh the shape.")
radius_option = click.option(
    "--radius", type=float, help="Of the ball walk's steps.  [default: that with the best spectral gap]"
)
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
seed_option = click.option(
    "--seed",
    type=click.IntRange(0),
    default=lambda: secrets.randbits(32),
    help="The same seed gives the same result.  [default: a new one]",
)


def given(*names: str) -> list[str]:
    """Those of these options that the user gave, as they are typed."""
    context = click.get_current_context()
    typed = [name for name in names if context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE]
    return [f"--{name.replace('_', '-')}" for name in typed]


def refuse(names: Sequence[str], reason: str) -> None:
    """An option that would have no effect is an error."""
    if typed := given(*names):
        raise click.UsageError(f"{typed[0]} {reason}.")


def part_of(domain: Domain, part: int | None) -> Domain:
    if part is not None and part >= len(domain.parts):
        raise click.ClickException(f"There is no part {part}: the parts run from 0 to {len(domain.parts) - 1}.")
    return domain if part is None else domain.parts[part]


def is_saved_map(file: Path) -> bool:
    """By its suffix, or under any other name by its content."""
    import zipfile

    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return "fem_flow_map.npy" in archive.namelist()
    return file.suffix.lower() == ".npz"


def tell(*lines: str) -> None:
    """Say something on standard error. Control characters from a user's file do not reach the terminal."""
    for line in lines:
        click.echo(printable(line), file=sys.stderr)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)


def explained(error: BaseException) -> str:
    if isinstance(error, FemFlowError):
        return printable(str(error))
    if isinstance(error, MemoryError):
        return "Out of memory. Ask for fewer cells or points."
    if isinstance(error, OSError):
        return printable(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    cause = printable(f"{type(error).__name__}: {error}")
    return f"{cause}\nThis is a fault in fem-flow. `fem-flow --debug` shows where."
