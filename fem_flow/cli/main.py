"""The entry point: the commands, and how they end."""

import gc
import os
import sys
from typing import Any

import click

from fem_flow.cli.commands.apply import apply
from fem_flow.cli.commands.map import map_
from fem_flow.cli.commands.run import run
from fem_flow.cli.commands.sample import sample
from fem_flow.cli.commands.walk import walk
from fem_flow.cli.options import explained
from fem_flow.cli.stopping import supervise


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError:
            raise
        except Exception as error:
            if ctx.params["debug"]:
                raise
            raise click.ClickException(explained(error)) from error


@click.group(cls=_Commands, commands=[run, map_, apply, sample, walk])
@click.version_option(package_name="fem-flow", message="fem-flow %(version)s")
@click.option("--debug", is_flag=True, help="Show the traceback of an error.")
def commands(debug: bool) -> None:
    """Volume-preserving maps from a convex body onto a 2D or 3D shape, and samplers built on them."""


def main() -> None:
    """Run as a process of its own, which may set what a library must leave alone."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and slow ours down
    gc.set_threshold(100_000)  # the default would scan the large libraries again and again while they load
    sys.modules["xarray"] = None  # type: ignore[assignment]  # or arviz-stats loads it, with pandas, for nothing
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    supervise()
    try:
        commands(prog_name="fem-flow", help_option_names=["-h", "--help"])
    finally:
        gc.freeze()  # and once more at exit
