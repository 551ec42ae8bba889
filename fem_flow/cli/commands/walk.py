"""fem-flow walk"""

from pathlib import Path
from typing import Any

import click

from fem_flow.cli import options
from fem_flow.cli.options import PATH, Count, refuse
from fem_flow.cli.progress import showing_progress

THIN = 100


@click.command()
@click.option("-n", "--draws", type=Count(1), default=2_500, show_default=True, help="Points to keep of each chain.")
@options.points_option
@options.shape_options
@click.option("--part", type=click.IntRange(0), help="One connected part of the shape; 0 is the largest.")
@click.option("--method", type=click.Choice(["ball", "hit-and-run"]), default="ball", show_default=True)
@click.option("--chains", type=Count(1), default=4, show_default=True, help="Independent chains, started far apart.")
@options.radius_option
@click.option("--thin", type=Count(1), help="Steps from one draw to the next.  [default: enough to mix, or 100]")
@click.option("--lazy", is_flag=True, help="Stay put at half of the steps.")
@options.seed_option
@options.picture_option
@click.option("--trace", type=PATH, help="Also draw each chain's coordinates against time.")
@options.quiet_option
def walk(shape: Path, output: Path | None, picture: Path | None, trace: Path | None, **choices: Any) -> None:
    """Sample SHAPE with a random walk, and report whether it mixed.

    A .npy output has ArviZ's axes (chains, draws, dim). The other formats label each point with its chain.
    """
    if choices["method"] != "ball":
        refuse(["radius"], "is for the ball walk")
    with showing_progress(choices["quiet"], prints_results=output is None):
        import numpy as np

        from fem_flow import report
        from fem_flow.cli.outputs import check_outputs, emit
        from fem_flow.core.files import atomic_path, atomic_paths
        from fem_flow.io.read.shapes import read_domain
        from fem_flow.io.write.points import axis_names

        with atomic_paths(output, picture, trace, inputs=[shape]) as (draft, picture, trace):
            domain = options.part_of(read_domain(shape, choices["select"], choices["planar"]), choices["part"])
            check_outputs(draft, picture, domain.dim)
            check_outputs(None, trace, domain.dim)
            chains = _walk(domain, choices)
            if draft and draft.suffix.lower() == ".npy":
                with atomic_path(draft) as file, file.open("wb") as stream:
                    np.save(stream, chains.draws)
            else:
                blocks = [(points, {"chain": chain}) for chain, points in enumerate(chains.draws)]
                emit(draft, blocks, axis_names(domain.dim, domain.geographic))
            if picture or trace:
                _draw(picture, trace, chains, domain)
            text = report.summary(report.domain_facts(domain), [{"walk": chains.to_dict()}], [chains.verdict])
    click.echo(text, err=output is None)


def _draw(picture: Path | None, trace: Path | None, chains: Any, domain: Any) -> None:
    from fem_flow.io.walk_pictures import write_sample_picture, write_trace_picture

    if picture:
        write_sample_picture(picture, chains, domain)
    if trace:
        write_trace_picture(trace, chains, domain)


def _walk(domain: Any, choices: dict[str, Any]) -> Any:
    from fem_flow.walks.ball_walk import ball_walk, walk_until_mixed
    from fem_flow.walks.chains import MIN_ESS
    from fem_flow.walks.hit_and_run import hit_and_run

    draws, chains, thin, lazy = (choices[name] for name in ("draws", "chains", "thin", "lazy"))
    if choices["method"] == "hit-and-run":
        return hit_and_run(domain, draws, chains, thin=thin or THIN, lazy=lazy, rng=choices["seed"])
    if thin or lazy or chains < 2 or draws < 100 or chains * draws < 2 * MIN_ESS:
        return ball_walk(domain, draws, chains, choices["radius"], thin or THIN, lazy=lazy, rng=choices["seed"])
    return walk_until_mixed(domain, draws, chains, choices["radius"], rng=choices["seed"])
