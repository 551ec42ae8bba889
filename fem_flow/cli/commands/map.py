"""fem-flow map"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from fem_flow.cli import options
from fem_flow.cli.options import PATH, refuse
from fem_flow.cli.progress import showing_progress
from fem_flow.core.errors import FemFlowError

if TYPE_CHECKING:
    from fem_flow.geometry.bodies.protocol import Body
    from fem_flow.geometry.domain.domain import Domain
    from fem_flow.maps.chain import ChainMap

    PartResult = tuple[bytes, list[float | None]] | str

INDEX = "maps.csv"
COLUMNS = ["feature", "name", "part", "file", "volume", "cells", "lipschitz", "error"]


@click.command("map")
@click.option("-o", "--output", type=PATH, required=True, help="The map's file; with --each, a folder.")
@options.shape_options
@click.option("--part", type=click.IntRange(0), help="One connected part of the shape; 0 is the largest.")
@click.option(
    "--method",
    type=click.Choice(["elastic", "potential", "source"]),
    default="elastic",
    show_default=True,
    help="The continuous map of least stretch, the potential flow, or a flow from a source, which needs no search.",
)
@click.option("--reference", type=click.Choice(["ball", "box"]), default="ball", show_default=True)
@options.cells_option
@click.option("--mesh", type=PATH, help="Also write the mesh with its stretch per cell, as .vtu.")
@options.picture_option
@options.each_options
@options.quiet_option
def map_(shape: Path, output: Path, method: str, reference: str, cells: int | None, each: bool, **rest: Any) -> None:
    """Build a map from a ball or a box onto SHAPE, and save it."""
    if method != "elastic" and reference == "box":
        raise click.UsageError("A flow starts from a ball. Use --method elastic for a box.")
    recipe = Recipe(method, reference, cells)
    if each:
        refuse(["part", "mesh", "picture"], "is for one map, and does not go with --each")
        _map_each(recipe, shape, output, rest)
    else:
        refuse(["workers", "scheduler"], "needs --each")
        _map_one(recipe, shape, output, rest)


@dataclass(frozen=True)
class Recipe:
    method: str
    reference: str
    cells: int | None

    def build(self, domain: Domain, cells: int | None) -> ChainMap:
        import fem_flow as ff
        from fem_flow.maps.density.source import source_map

        if self.method == "potential":
            return ff.potential_map(domain, cells)
        if self.method == "source":
            return source_map(domain, cells)
        return ff.elastic_map(domain, cells, self.reference)

    def __call__(self, number: int, domain: Domain) -> list[PartResult]:
        """For each part of a feature, its map as a file's bytes with the figures for the index, or else its error."""
        from fem_flow.geometry.domain.domain import cells_of_parts

        results: list[PartResult] = []
        for part, cells in zip(domain.parts, cells_of_parts(domain, self.cells), strict=True):
            try:
                g = self.build(part, cells)
            except FemFlowError as error:
                results.append(str(error))
                continue
            with TemporaryDirectory() as folder:
                g.save(file := Path(folder, "map.npz"))
                results.append((file.read_bytes(), [part.volume, len(g.inner_mesh.cells), g.lipschitz]))
        return results


def _map_one(recipe: Recipe, shape: Path, output: Path, choices: dict[str, Any]) -> None:
    mesh, picture = choices["mesh"], choices["picture"]
    if mesh and mesh.suffix.lower() != ".vtu":
        raise click.UsageError("--mesh writes a .vtu file. Give a name that ends so.")
    if output.is_file() and not options.is_saved_map(output):  # it may belong to the input, as a shapefile's .dbf does
        raise click.ClickException(f"{output} exists, and is not a saved map. Choose another name.")
    with showing_progress(choices["quiet"]):
        from fem_flow import report
        from fem_flow.cli.inputs import read_shape
        from fem_flow.cli.outputs import check_outputs
        from fem_flow.core.files import atomic_paths
        from fem_flow.maps.flows.potential import PotentialMap

        check_outputs(None, picture, 2)
        with atomic_paths(output, mesh, picture, inputs=[shape]) as drafts:
            domain = options.part_of(read_shape(shape, choices), choices["part"])
            if len(domain.parts) > 1:
                raise click.ClickException(
                    f"A map needs a connected shape, and this one has {len(domain.parts):,} parts. "
                    "Add --part 0 for the largest, or --each to map them all into a folder."
                )
            g = recipe.build(domain, recipe.cells)
            facts = report.map_facts(g) | (report.lipschitz_facts(g) if g.lipschitz else {})
            if isinstance(g, PotentialMap):
                facts |= report.path_facts(g.path)
            _write(g, *drafts)
    click.echo(report.summary(report.domain_facts(domain), [facts], [_reference_line(g.reference)]))


def _write(g: ChainMap, output: Path, mesh: Path | None, picture: Path | None) -> None:
    g.save(output)
    if mesh:
        from fem_flow.io.write.paraview import write_map_mesh

        write_map_mesh(mesh, g)
    if picture:
        from fem_flow.io.pictures import write_map_picture

        write_map_picture(picture, g)


def _reference_line(body: Body) -> str:
    from fem_flow.geometry.bodies.convex import Ball

    if isinstance(body, Ball):
        return f"The reference is the ball of radius {body.radius!r} about the origin."
    return f"The reference is the box from {body.bounds[0].tolist()} to {body.bounds[1].tolist()}."


def _map_each(recipe: Recipe, shape: Path, output: Path, choices: dict[str, Any]) -> None:
    with showing_progress(choices["quiet"]):
        from fem_flow.cli.each import Batch
        from fem_flow.io.write.folder import output_folder
        from fem_flow.io.write.points import csv_row

        batch = Batch.of(shape, choices)
        with output_folder(output, [INDEX], inputs=[shape]) as drafts, (drafts / INDEX).open("wb") as index:
            index.write(",".join(COLUMNS).encode() + b"\n")
            for number, name, outcome in batch.run(recipe):
                if isinstance(outcome, str):
                    index.write(csv_row([number, name, *[None] * 5, outcome]))
                    continue
                for part, result in enumerate(outcome):
                    if isinstance(result, str):
                        batch.fail(number, f"Part {part}: {result}")
                        index.write(csv_row([number, name, part, *[None] * 4, result]))
                    else:
                        (file := drafts / f"map_{number:04}_{part}.npz").write_bytes(result[0])
                        index.write(csv_row([number, name, part, file.name, *result[1], None]))
    click.echo(f"Wrote {output}. {output / INDEX} lists the maps.")
    batch.finish()
