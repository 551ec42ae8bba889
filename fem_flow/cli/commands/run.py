"""fem-flow run"""

from pathlib import Path
from typing import Any

import click

from fem_flow.cli import options
from fem_flow.cli.commands.walk import NOT_MIXED
from fem_flow.cli.options import PATH, Count
from fem_flow.cli.progress import showing_progress


@click.command()
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="The folder for the results.")
@options.shape_options
@click.option("-n", "--samples", type=Count(1), default=10_000, show_default=True, help="How many points to keep.")
@options.cells_option
@options.radius_option
@options.seed_option
@options.quiet_option
def run(shape: Path, output: Path, seed: int, quiet: bool, **choices: Any) -> None:
    """The main job: flow, map, BALLWALK samples and certificate.

    Finds the domains Ω_t from a ball to each part of SHAPE, solves for the potential flow through them, integrates it
    into a map, and walks from starts that the map supplies. Writes flow.pvd, map.npz, samples.csv, samples.vtu,
    report.json, overview.png and mixing.png. If the walk has not mixed, the exit status is 3.
    """
    with showing_progress(quiet):
        from fem_flow import pipeline
        from fem_flow.cli.inputs import read_shape
        from fem_flow.io.write.folder import output_folder

        domain = read_shape(shape, choices)
        with output_folder(output, pipeline.file_names(domain), inputs=[shape]) as drafts:
            result = pipeline.run(domain, choices["samples"], choices["cells"], choices["radius"], rng=seed)
            result.write_into(drafts)
    click.echo(f"{result}\nWrote {output}, with seed {seed}. Open {output / 'flow.pvd'} in ParaView.")
    if not result.converged:
        raise click.exceptions.Exit(NOT_MIXED)
