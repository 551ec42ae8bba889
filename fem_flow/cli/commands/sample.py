"""fem-flow sample"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fem_flow.cli import options
from fem_flow.cli.options import PATH, Count, refuse
from fem_flow.cli.progress import showing_progress
from fem_flow.core.arguments import MAX_POINTS, METHODS

if TYPE_CHECKING:
    from fem_flow.core.arrays import Floats
    from fem_flow.geometry.domain.domain import Domain

POINTS_AHEAD = 2_000_000  # that each worker of --each may have ready


@click.command()
@click.option(
    "-n", "count", type=Count(1, MAX_POINTS), required=True, help="How many points; with --each, for each feature."
)
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="A .csv, .npy, .vtu or .geojson file, or a stipple as .svg or .png.  [default: CSV on standard output]",
)
@options.shape_options
@click.option("--method", type=click.Choice(METHODS), help="[default: uniform, or blue-noise for an image]")
@click.option("--density", type=PATH, metavar="IMAGE", help="Stretched over a 2D shape: the darker, the denser.")
@click.option("--fixed", type=PATH, metavar="POINTS", help="Points that blue noise holds in place.")
@options.seed_option
@options.picture_option
@click.option("--spectrum", type=PATH, help="Also draw the points' power spectrum.")
@options.each_options
@options.quiet_option
def sample(shape: Path, count: int, output: Path | None, each: bool, quiet: bool, **choices: Any) -> None:
    """Uniform, quasi-random or blue-noise points in SHAPE.

    SHAPE may also be a saved map (.npz) to sample through, or an image to stipple.
    """
    if each:
        refuse(["density", "fixed", "picture", "spectrum"], "is for one shape, and does not go with --each")
    else:
        refuse(["workers", "scheduler"], "needs --each")
    with showing_progress(quiet, prints_results=output is None):
        (_sample_each if each else _sample_one)(shape, count, output, choices)


def _sample_one(shape: Path, count: int, output: Path | None, choices: dict[str, Any]) -> None:
    import numpy as np

    from fem_flow.cli.outputs import check_outputs, emit_and_draw
    from fem_flow.core.files import atomic_paths
    from fem_flow.io.images import IMAGE_SUFFIXES
    from fem_flow.io.read.points import read_points
    from fem_flow.io.write.stipple import STIPPLE_SUFFIXES
    from fem_flow.points.sample import sample_chunks

    is_image = shape.suffix.lower() in IMAGE_SUFFIXES
    is_stipple = output is not None and output.suffix.lower() in STIPPLE_SUFFIXES
    inputs = [shape, choices["density"], choices["fixed"]]
    with atomic_paths(output, choices["picture"], choices["spectrum"], inputs=inputs) as (draft, picture, spectrum):
        source, body, ink = _source(shape, is_image, choices)
        check_outputs(None if is_stipple else draft, picture, body.dim)
        check_outputs(None, spectrum, body.dim)
        if is_stipple and body.dim != 2:
            raise click.UsageError("A stipple is of a plane shape. For a solid, use --picture.")
        method = choices["method"] or ("blue-noise" if is_image else "uniform")
        fixed = choices["fixed"] and read_points(choices["fixed"], body.dim)
        chunks: Any = sample_chunks(source, count, method, ink, choices["seed"], fixed=fixed)
        if is_stipple or spectrum:
            chunks = [points := np.concatenate(list(chunks))]
        if spectrum:
            from fem_flow.io.spectrum_picture import write_spectrum_picture

            write_spectrum_picture(spectrum, points, body)
        if is_stipple:
            _stipple(draft, picture, points, body, float(ink.mean()) if is_image else None)
        else:
            emit_and_draw(draft, picture, chunks, body)


def _source(shape: Path, is_image: bool, choices: dict[str, Any]) -> tuple[Any, Any, Any]:
    """What to sample, the body that the points will lie in, and the density."""
    from fem_flow.io.images import image_box, read_image

    if is_image:
        refuse(["select", "planar", "density"], "does not go with an image as the shape")
        box = image_box(ink := read_image(shape))
        return box, box, ink
    density = choices["density"] and read_image(choices["density"])
    if options.is_saved_map(shape):
        from fem_flow.maps.loading import load_map

        refuse(["select", "planar"], "does not go with a saved map")
        g = load_map(shape)
        return g, g.domain, density
    from fem_flow.io.read.shapes import read_domain

    domain = read_domain(shape, choices["select"], choices["planar"])
    options.tell(*domain.repairs)
    return domain, domain, density


def _stipple(file: Path, picture: Path | None, points: Floats, body: Any, coverage: float | None) -> None:
    from fem_flow.cli.outputs import draw
    from fem_flow.io.write.stipple import write_stipple

    write_stipple(file, points, body.bounds, coverage)
    if picture:
        draw(picture, points, body)


@dataclass(frozen=True)
class Recipe:
    count: int
    method: str
    seed: int

    def __call__(self, number: int, domain: Domain) -> Floats:
        """A feature's random stream depends on its index alone, and not on where or when it runs."""
        from numpy.random import SeedSequence

        from fem_flow.points.sample import sample

        return sample(domain, self.count, self.method, rng=SeedSequence(self.seed, spawn_key=[number]))


def _sample_each(shape: Path, count: int, output: Path | None, choices: dict[str, Any]) -> None:
    from fem_flow.cli.each import Batch
    from fem_flow.cli.outputs import check_outputs, emit
    from fem_flow.core.files import atomic_paths
    from fem_flow.io.write.points import axis_names

    check_outputs(output, None, 2)
    batch = Batch.of(shape, choices)
    recipe = Recipe(count, choices["method"] or "uniform", choices["seed"])
    outcomes = batch.run(recipe, ahead=min(POINTS_AHEAD // count + 1, 16))
    blocks: Any = (
        (got, {"feature": number, "name": name}) for number, name, got in outcomes if not isinstance(got, str)
    )
    with atomic_paths(output, inputs=[shape]) as (draft,):
        first = next(blocks)
        geographic = all(feature.ellipsoid for feature in batch.features.values())
        emit(draft, chain([first], blocks), axis_names(first[0].shape[1], geographic))
    batch.finish()
