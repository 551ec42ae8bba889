"""Write docs/api.md from the docstrings. `make reference` runs this, and a test checks that the page is current."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import fill

import griffe

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "api.md"
INTRODUCTION = """# API reference

Every name here is in `fem_flow`, which the manual imports as `ff`. Points are `(n, dim)` arrays. Points and meshes are
in your own coordinates. Arguments after `*` are given by keyword, and an arrow points to the class of a result.
Results are immutable and can be pickled. Members named `inner_…` are for the package itself.

`make reference` writes this page from the docstrings.
"""

# A class is followed by those of its members that are public and are not under "Attributes" in its docstring.
CONTENTS = {
    "The main job": ["run", "Result maps samples converged report write", "Part"],
    "Shapes": [
        "read_domain",
        "Domain volume bounds geographic crs unit volume_error repairs holes genus is_ball parts contains mesh plot",
        "read_features",
        "Feature properties notes fault domain",
        "Mesh volumes quality moved to_skfem to_meshio plot",
        "Body contains",
        "Ball of_volume from_unit_cube",
        "Box from_unit_cube",
        "Polytope center",
        "Torus",
    ],
    "Paths and potentials": [
        "DomainPath meshes from_target from_boundary from_dirichlet plot",
        "solve_dirichlet",
        "solve_neumann",
        "Potential order mesh basis dofs __call__ gradient hessian to_meshio",
    ],
    "Building a map": [
        "potential_map",
        "elastic_map",
        "source_map",
        "star_map",
        "field_map",
        "density_map",
        "load_map",
    ],
    "Using a map": [
        "Map lipschitz inverse_lipschitz seam one_to_one __call__ inverse jacobian save plot",
        "FlowMap regularity __call__ jacobian velocity",
        "PotentialMap order path mesh trajectories potential",
        "Regularity gronwall paper_bound",
        "ElasticMap mesh stretch",
        "SourceMap",
        "StarMap",
        "FieldMap lipschitz",
        "DensityMap mesh",
    ],
    "Points": ["sample", "sample_chunks", "sample_route", "sample_boundary"],
    "Measures and the blue-noise model": [
        "spectrum",
        "Spectrum axes periodogram frequency radial_power anisotropy low_power effective_nyquist peak",
        "least_spacing",
        "bond_order",
        "energy",
        "gradient",
        "langevin_step",
        "refine",
    ],
    "Walks and certificates": [
        "walk_until_mixed",
        "ball_walk",
        "hit_and_run",
        "Chains steps ess rhat ess_bound converged verdict to_dict to_arviz plot",
        "certify",
        "Certificate to_dict plot",
        "neumann_eigenvalue",
        "lipschitz_lower_bound",
    ],
    "Files": [
        "read_points",
        "point_chunks",
        "write_points",
        "read_density",
        "read_image",
        "image_box",
        "write_flow",
        "write_map_mesh",
    ],
    "Pictures": [
        "write_animation",
        "write_map_picture",
        "write_stipple",
        "write_spectrum_picture",
        "write_sample_picture",
        "write_trace_picture",
        "write_mixing_picture",
    ],
    "Progress and errors": [
        "listening",
        "FemFlowError",
        "InputError",
        "ShapeError",
        "OutsideError",
        "LimitError",
        "FileError",
        "MeshingError",
        "ConvergenceError",
        "RouteWarning",
    ],
}
MADE_BY_USERS = {"Domain", "Ball", "Box", "Polytope", "Torus"}  # the other classes are only returned

PACKAGE = griffe.load("fem_flow", search_paths=[ROOT], docstring_parser="google")
ENTRIES = {name: members for entries in CONTENTS.values() for name, *members in map(str.split, entries)}


def arguments(thing: griffe.Object) -> list[griffe.Parameter]:
    """Those that a user passes."""
    if thing.is_function or thing.name in MADE_BY_USERS:
        return [each for each in thing.parameters if each.name not in ("self", "cls")]
    return []


def listed(thing: griffe.Object, kind: str) -> dict[str, str]:
    """The names and the texts in a docstring's sections of this kind: "parameters" or "attributes"."""
    sections = [section for section in thing.docstring.parse(warnings=False) if section.kind.value == kind]
    return {item.name: item.description for section in sections for item in section.value}


def prose(thing: griffe.Object) -> str:
    return "\n\n".join(each.value for each in thing.docstring.parse(warnings=False) if each.kind.value == "text")


def signature(name: str, thing: griffe.Object) -> str:
    words: list[str] = []
    for each in arguments(thing):
        if each.kind is griffe.ParameterKind.keyword_only and "*" not in words:
            words.append("*")
        stars = "**" if each.kind is griffe.ParameterKind.var_keyword else ""
        words.append(stars + each.name + ("" if stars or each.default is None else f"={each.default}"))
    return f"{name}({', '.join(words)})"


def bullets(items: dict[str, str]) -> str:
    """Neighbours with the same text share a line."""
    groups = groupby(items, key=lambda name: " ".join(items[name].split()))
    lines = [f"- `{'`, `'.join(names)}`: {text}" for text, names in groups]
    return "\n".join(fill(line, 120, subsequent_indent="  ", break_on_hyphens=False) for line in lines)


def blocks(name: str) -> Iterator[str]:
    thing = PACKAGE[name]
    yield f"### {name}"
    if thing.is_function or name in MADE_BY_USERS:
        returned = str(thing.returns).strip("'") if thing.is_function else None
        yield f"`{signature(name, thing)}`" + (f" → [{returned}](#{returned.lower()})" if returned in ENTRIES else "")
    if thing.is_class and (bases := [base.name for base in thing.mro() if base.name in ENTRIES]):
        yield f"This is a kind of [{bases[0]}](#{bases[0].lower()})."
    yield prose(thing)
    yield bullets(listed(thing, "parameters"))
    members = {member: thing.all_members[member] for member in ENTRIES[name]}
    attributes = listed(thing, "attributes") | {key: prose(each) for key, each in members.items() if each.is_attribute}
    if attributes:
        yield from ("It has these attributes:", bullets(attributes))
    for key, method in members.items():
        if method.is_function:
            yield f"**`{signature(f'{name}.{key}', method)}`**"
            yield from (prose(method), bullets(listed(method, "parameters")))


def page() -> str:
    parts = [INTRODUCTION.strip()]
    for title, entries in CONTENTS.items():
        parts += [f"## {title}", *(block for entry in entries for block in blocks(entry.split()[0]) if block)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
