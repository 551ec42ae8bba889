"""fem-flow sample"""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fem_flow.cli import options
from fem_flow.cli.options import PATH, Count, refuse
from fem_flow.cli.progress import showing_progress
from fem_flow.core.arguments import MAX_POINTS, METHODS

if TYPE_CHECKING:
    from fem_flow.geometry.bodies.protocol import Body
    from fem_flow.io.write.blocks import Block
    from fem_flow.maps.base import Map
    from fem_flow.points.image_density import ImageDensity


@click.command()
@click.option("-n", "count", type=Count(1, MAX_POINTS), help="How many points; with --each, for each feature.")
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="A .csv, .npy, .vtu, .geojson or .gpkg file, or a .svg or .png stipple.  [default: CSV on standard output]",
)
@options.shape_options
@click.option(
    "--method", type=click.Choice(METHODS), help="[default: uniform; halton for a survey; blue-noise for a picture]"
)
@click.option(
    "--density", type=PATH, metavar="IMAGE", help="A GeoTIFF of weights, or a picture: the darker, the denser."
)
@click.option("--fixed", type=PATH, metavar="POINTS", help="Points that blue noise holds in place.")
@click.option("--boundary", is_flag=True, help="Put the points on the boundary, and write their outward normals.")
@click.option(
    "--corner-angle",
    type=click.FloatRange(0, 180, min_open=True, max_open=True),
    metavar="DEGREES",
    help="Blue noise on the boundary keeps the corners and creases that turn by more.",
)
@click.option("--survey", is_flag=True, help="Also write each site's order and design weight.")
@click.option("--by-area", is_flag=True, help="A survey in which the features of --each share -n by their areas.")
@click.option("--count-column", metavar="NAME", help="A survey in which this column gives each feature's count.")
@options.seed_option
@options.picture_option
@click.option("--spectrum", type=PATH, help="Also draw the points' power spectrum.")
@options.each_options
@options.quiet_option
def sample(shape: Path, count: int | None, output: Path | None, each: bool, quiet: bool, **choices: Any) -> None:
    """Uniform, quasi-random or blue-noise points in SHAPE.

    SHAPE may also be a saved map (.npz) to sample through, or an image to stipple.
    """
    choices["survey"] |= choices["by_area"] or choices["count_column"] is not None
    _refuse_clashes(count, each, choices)
    method = choices["method"] or ("halton" if choices["survey"] else None)
    with showing_progress(quiet, prints_results=output is None):
        if each or count is None:
            from fem_flow.cli.commands.sample_each import sample_each

            sample_each(shape, count, output, method or "uniform", choices)
        else:
            _sample_one(shape, count, output, method, choices)


def _refuse_clashes(count: int | None, each: bool, choices: dict[str, Any]) -> None:
    if each:
        refuse(["density", "fixed", "picture", "spectrum"], "is for one shape, and does not go with --each")
    else:
        refuse(["workers", "scheduler", "by_area", "count_column"], "needs --each")
    if (count is None) == (choices["count_column"] is None):
        raise click.UsageError("Give the number of points by -n, or else by --each with --count-column.")
    if choices["count_column"] is not None:
        refuse(["by_area"], "does not go with --count-column")
    if choices["boundary"]:
        refuse(["density", "fixed", "spectrum", "survey", "by_area", "count_column"], "does not go with --boundary")
    if not (choices["boundary"] and choices["method"] == "blue-noise"):
        refuse(["corner_angle"], "needs --boundary and --method blue-noise")
    if choices["survey"] and choices["method"] == "blue-noise":
        raise click.UsageError("Blue noise avoids the edge, so its sites have no design weights. Use --method halton.")


def _sample_one(shape: Path, count: int, output: Path | None, method: str | None, choices: dict[str, Any]) -> None:
    import numpy as np

    from fem_flow.cli.outputs import check_outputs, draw, emit_and_draw
    from fem_flow.core.files import atomic_paths
    from fem_flow.io.images import IMAGE_SUFFIXES, is_georeferenced
    from fem_flow.io.write.stipple import STIPPLE_SUFFIXES, write_stipple

    is_picture = shape.suffix.lower() in IMAGE_SUFFIXES and not choices["boundary"] and not is_georeferenced(shape)
    is_stipple = output is not None and output.suffix.lower() in STIPPLE_SUFFIXES
    if is_stipple:
        refuse(["survey"], "does not go with a stipple")
    inputs = [shape, choices["density"], choices["fixed"]]
    with atomic_paths(output, choices["picture"], choices["spectrum"], inputs=inputs) as (draft, picture, spectrum):
        source, body, image = _source(shape, choices)
        check_outputs(None if is_stipple else draft, picture, body.dim)
        check_outputs(None, spectrum, body.dim)
        if is_stipple and body.dim != 2:
            raise click.UsageError("A stipple is of a plane shape. For a solid, use --picture.")
        blocks = _blocks(source, body, image, count, method or ("blue-noise" if is_picture else "uniform"), choices)
        if is_stipple or spectrum:
            blocks = list(blocks)
            points = np.concatenate([points for points, _ in blocks])
        if spectrum:
            from fem_flow.io.spectrum_picture import write_spectrum_picture

            write_spectrum_picture(spectrum, points, body)
        if not is_stipple:
            emit_and_draw(draft, picture, blocks, body)
            return
        write_stipple(draft, points, body.bounds, float(image.values.mean()) if is_picture and image else None)
        if picture:
            draw(picture, points, body)


def _source(shape: Path, choices: dict[str, Any]) -> tuple[Body | Map, Body, ImageDensity | None]:
    """What to sample, the body that the points will lie in, and the density."""
    from fem_flow.cli.inputs import read_shape
    from fem_flow.io.images import IMAGE_SUFFIXES, image_box, is_georeferenced, read_image
    from fem_flow.io.rasters import raster_footprint, read_density
    from fem_flow.points.image_density import ImageDensity

    source: Body | Map
    if shape.suffix.lower() in IMAGE_SUFFIXES and not choices["boundary"]:
        refuse([*options.SHAPE_CHOICES, "density"], "does not go with an image as the shape")
        if is_georeferenced(shape):
            footprint = raster_footprint(shape)
            return footprint, footprint, read_density(shape, footprint)
        box = image_box(ink := read_image(shape))
        return box, box, ImageDensity(ink, box.bounds)
    if options.is_saved_map(shape):
        from fem_flow.maps.loading import load_map

        refuse(options.SHAPE_CHOICES, "does not go with a saved map")
        source = load_map(shape)
        body = source.domain
        if not source.preserves_volume:
            refuse(["survey"], "does not go with a density map. Give the shape, and the density as --density")
    else:
        source = body = read_shape(shape, choices)
    return source, body, read_density(choices["density"], body) if choices["density"] else None


def _blocks(
    source: Body | Map, body: Body, image: ImageDensity | None, count: int, method: str, choices: dict[str, Any]
) -> Iterable[Block]:
    from fem_flow.geometry.domain.domain import crs_of
    from fem_flow.io.read.points import read_points
    from fem_flow.points.boundary.sample import normal_columns, sample_boundary
    from fem_flow.points.routes import RouteWarning
    from fem_flow.points.sample import sample_chunks
    from fem_flow.points.survey import design_columns

    if choices["boundary"]:
        points, normals = sample_boundary(body, count, method, choices["seed"], corner_angle=choices["corner_angle"])
        return [(points, normal_columns(normals))]
    fixed = choices["fixed"] and read_points(choices["fixed"], body.dim, crs_of(body))
    with warnings.catch_warnings(record=True, action="always", category=RouteWarning) as caught:
        chunks = sample_chunks(source, count, method, image, choices["seed"], fixed=fixed)
    options.tell(*(str(warning.message) for warning in caught))
    return design_columns(chunks, count, body, image) if choices["survey"] else ((points, {}) for points in chunks)
