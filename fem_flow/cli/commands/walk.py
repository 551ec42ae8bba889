"""fem-flow walk"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fem_flow.cli import options
from fem_flow.cli.options import PATH, Count, refuse
from fem_flow.cli.progress import showing_progress

if TYPE_CHECKING:
    from fem_flow.geometry.domain.domain import Domain
    from fem_flow.walks.chains import Chains

THIN = 100  # of hit-and-run
NOT_MIXED = 3  # the exit status


@click.command()
@click.option("-n", "--draws", type=Count(1), default=2_500, show_default=True, help="Points to keep of each chain.")
@options.points_option
@options.shape_options
@click.option("--part", type=click.IntRange(0), help="One connected part of the shape; 0 is the largest.")
@click.option("--method", type=click.Choice(["ball", "hit-and-run"]), default="ball", show_default=True)
@click.option("--chains", type=Count(1), default=4, show_default=True, help="Independent chains, started far apart.")
@options.radius_option
@click.option(
    "--thin", type=Count(1), help="Steps from one draw to the next.  [default: enough to mix; 100 for hit-and-run]"
)
@click.option("--lazy", is_flag=True, help="Stay put at half of the steps.")
@options.seed_option
@options.picture_option
@click.option("--trace", type=PATH, help="Also draw each chain's coordinates against time.")
@options.quiet_option
def walk(shape: Path, output: Path | None, picture: Path | None, trace: Path | None, **choices: Any) -> None:
    """Sample SHAPE with a random walk, and report whether it mixed.

    A .npy output has ArviZ's axes (chains, draws, dim). The other formats label each point with its chain. If the
    walk has not mixed, the output is written and the exit status is 3.
    """
    if choices["method"] != "ball":
        refuse(["radius"], "is for the ball walk")
    with showing_progress(choices["quiet"], prints_results=output is None):
        import numpy as np

        from fem_flow import report
        from fem_flow.cli.inputs import read_shape
        from fem_flow.cli.outputs import check_outputs, emit
        from fem_flow.core.files import atomic_path, atomic_paths
        from fem_flow.io.write.points import axes_of

        with atomic_paths(output, picture, trace, inputs=[shape]) as (draft, picture, trace):
            domain = options.part_of(read_shape(shape, choices), choices["part"])
            check_outputs(draft, picture, domain.dim)
            check_outputs(None, trace, domain.dim)
            chains = _walk(domain, choices)
            if draft and draft.suffix.lower() == ".npy":
                with atomic_path(draft) as file, file.open("wb") as stream:
                    np.save(stream, chains.draws)
            else:
                blocks = [(points, {"chain": chain}) for chain, points in enumerate(chains.draws)]
                emit(draft, blocks, axes_of(domain))
            if picture or trace:
                _draw(picture, trace, chains, domain)
            facts = {"volume": domain.volume, "walk": chains.to_dict()}
            notes = [chains.verdict, *report.rejection_note(domain.dim, facts)]
    click.echo(report.summary(report.domain_facts(domain), [facts], notes), err=output is None)
    if not chains.converged:
        raise click.exceptions.Exit(NOT_MIXED)


def _draw(picture: Path | None, trace: Path | None, chains: Chains, domain: Domain) -> None:
    from fem_flow.io.walk_pictures import write_sample_picture, write_trace_picture

    if picture:
        write_sample_picture(picture, chains, domain)
    if trace:
        write_trace_picture(trace, chains, domain)


def _walk(domain: Domain, choices: dict[str, Any]) -> Chains:
    from fem_flow.walks.ball_walk import ball_walk, walk_until_mixed
    from fem_flow.walks.gap.bracket import best_radius
    from fem_flow.walks.hit_and_run import hit_and_run

    draws, chains, radius, thin, lazy = (choices[name] for name in ("draws", "chains", "radius", "thin", "lazy"))
    if choices["method"] == "hit-and-run":
        return hit_and_run(domain, draws, chains, thin=thin or THIN, lazy=lazy, rng=choices["seed"])
    if thin:
        radius = best_radius(domain) if radius is None else radius
        return ball_walk(domain, draws, chains, radius, thin, lazy=lazy, rng=choices["seed"])
    return walk_until_mixed(domain, draws, chains, radius, lazy=lazy, rng=choices["seed"])
