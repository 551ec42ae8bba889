"""fem-flow run"""

import shlex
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
@click.option("--animation", type=PATH, metavar="FILE.gif", help="Also draw the flow, as a checkerboard that moves.")
@options.seed_option
@options.quiet_option
def run(shape: Path, output: Path, animation: Path | None, seed: int, quiet: bool, **choices: Any) -> None:
    """The main job: flow, map, BALLWALK samples and certificate.

    Finds the domains Ω_t from a ball to each part of SHAPE, solves for the potential flow through them, integrates it
    into a map, and walks from starts that the map supplies. Writes flow.pvd, view.py, map.npz, samples.csv,
    samples.vtu, report.json, overview.png and mixing.png. If the walk has not mixed, the exit status is 3.
    """
    with showing_progress(quiet):
        from fem_flow import pipeline
        from fem_flow.cli.inputs import read_shape
        from fem_flow.core.files import atomic_paths
        from fem_flow.io.pictures import check_animation, write_animation
        from fem_flow.io.write.folder import output_folder
        from fem_flow.maps.flows.potential import PotentialMap

        if animation:
            check_animation(animation)
        domain = read_shape(shape, choices)
        within = [animation.name] if animation and animation.resolve().parent == output.resolve() else []
        with (
            output_folder(output, pipeline.file_names(domain) + within, inputs=[shape]) as drafts,
            atomic_paths(None if within else animation, inputs=[shape]) as (film,),
        ):
            result = pipeline.run(domain, choices["samples"], choices["cells"], choices["radius"], rng=seed)
            result.write_into(drafts)
            flows = any(isinstance(g, PotentialMap) for g in result.maps)
            if animation:
                write_animation(film or drafts / animation.name, [g for g in result.maps if g])
    click.echo(f"{result}\nWrote {output}, with seed {seed}.")
    if flows:
        click.echo(f"To see the flow: paraview --script={shlex.quote(str(output / 'view.py'))}")
    if not result.converged:
        raise click.exceptions.Exit(NOT_MIXED)
