"""The main job: from a shape to its potential flow, the map, BALLWALK samples and a certificate."""

import json
from copy import deepcopy
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from fem_flow.core.arguments import checked_count, checked_positive
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError, InputError
from fem_flow.core.files import PathLike
from fem_flow.core.progress import within
from fem_flow.core.random import Seed, generator
from fem_flow.geometry.domain.domain import Domain, cells_of_parts
from fem_flow.io.write.folder import output_folder
from fem_flow.io.write.points import write_points
from fem_flow.maps.elastic.map import elastic_map
from fem_flow.maps.flows.potential import PotentialMap, potential_map
from fem_flow.paths.path import DomainPath
from fem_flow.points.parts import apportion
from fem_flow.points.sample import sample
from fem_flow.report import Facts, domain_facts, lipschitz_facts, map_facts, path_facts, summary
from fem_flow.theory.certificate import certify
from fem_flow.walks.ball_walk import walk_until_mixed
from fem_flow.walks.chains import Chains

CHAINS = 4
LEAST_DRAWS = 500  # of each chain, so that even a part with few samples has diagnostics
MAX_SAMPLES = 10_000_000


def run(
    domain: Domain, samples: int = 10_000, cells: int | None = None, radius: float | None = None, rng: Seed = None
) -> "Result":
    """Map and sample each part of a domain.

    The `samples` are shared out by volume. The largest part is meshed with about `cells` cells, and the others with
    cells of the same size. The walk's step `radius` is tuned for each part, unless it is given.
    """
    if not isinstance(domain, Domain):
        raise InputError(f"run needs a Domain, not a {type(domain).__name__}. Use Domain(shape) or read_domain(file).")
    if radius is not None:
        checked_positive("radius", radius)
    random, volumes = generator(rng), np.array([part.volume for part in domain.parts])
    counts = apportion(checked_count("samples", samples, MAX_SAMPLES), volumes, random.random())
    parts = []
    for number, (part, size) in enumerate(zip(domain.parts, cells_of_parts(domain, cells), strict=True)):
        with within(f"Part {number} (0 to {len(volumes) - 1})" if len(volumes) > 1 else ""):
            parts.append(_run_part(part, int(counts[number]), size, radius, random))
    return Result(domain, tuple(parts))


def _run_part(
    domain: Domain, samples: int, cells: int | None, radius: float | None, random: np.random.Generator
) -> "Part":
    path = DomainPath.from_target(domain, cells)
    g = potential_map(path)
    starts = g(sample(g.reference, CHAINS, rng=random))  # uniform in the domain, since g keeps volume
    draws = max(-(-samples // CHAINS), LEAST_DRAWS)
    chains = walk_until_mixed(domain, draws, CHAINS, radius, starts, rng=random)
    facts = {"volume": domain.volume, "samples": samples, "walk": chains.to_dict()}
    facts |= path_facts(path) | map_facts(g, random) | _certified(path, chains)
    kept = np.linspace(0, CHAINS * draws, samples, endpoint=False).astype(int)
    return Part(g, chains, chains.draws.reshape(-1, domain.dim)[kept], facts)


def _certified(path: DomainPath, chains: Chains) -> Facts:
    """A potential flow has no Lipschitz bound, so the certificate rests on the elastic map of the same embedding."""
    try:
        g = elastic_map(path)
        return lipschitz_facts(g) | {"certificate": certify(g, radius=chains.radius).to_dict()}
    except (ConvergenceError, InputError) as error:
        return {"certificate": None, "certificate_error": str(error)}


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """The results on one connected part: its `samples` are evenly spaced draws of the `chains`."""

    map: PotentialMap
    chains: Chains
    samples: Floats
    facts: Facts


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `run` found. Printing it gives a short report."""

    domain: Domain
    parts: tuple[Part, ...]

    @property
    def maps(self) -> tuple[PotentialMap, ...]:
        """One for each of `domain.parts`."""
        return tuple(part.map for part in self.parts)

    @property
    def samples(self) -> Floats:
        """(samples, dim), part after part."""
        return np.concatenate([part.samples for part in self.parts])

    @property
    def report(self) -> Facts:
        """The contents of report.json."""
        names = map_names(len(self.parts))
        parts = [{"map": name, **deepcopy(part.facts)} for name, part in zip(names, self.parts, strict=True)]
        return {
            "fem_flow": version("fem-flow"),
            "domain": domain_facts(self.domain),
            "samples": sum(part["samples"] for part in parts),
            "converged": all(part.chains.converged for part in self.parts),
            "parts": parts,
        }

    def write(self, folder: PathLike) -> None:
        """Write all the files, or none. Earlier results in the folder are replaced, and no other file is touched."""
        with output_folder(folder, file_names(self.domain)) as drafts:
            self.write_into(drafts)

    def write_into(self, folder: Path) -> None:
        """Write the files one by one into an empty folder."""
        from fem_flow.io.pictures import write_overview
        from fem_flow.io.write.paraview import write_flow

        for name, g in zip(map_names(len(self.parts)), self.maps, strict=True):
            g.save(folder / name)
        for name in ("samples.csv", "samples.vtu"):
            write_points(folder / name, self.samples, self.domain.geographic)
        (folder / "report.json").write_text(json.dumps(self.report, indent=2) + "\n", encoding="utf-8")
        write_flow(folder, self.maps)
        write_overview(folder / "overview.png", self.domain, self.maps, self.samples)

    def __repr__(self) -> str:
        notes = []
        for number, part in enumerate(self.parts):
            label = f"Part {number}: " if len(self.parts) > 1 else ""
            if not part.chains.converged:
                notes.append(f"{label}The walk was not long enough. {part.chains.verdict}")
            if cause := part.facts.get("certificate_error"):
                notes.append(f"{label}No certificate. {cause}")
        if all(part.chains.converged for part in self.parts):
            notes.append("The walk's diagnostics pass.")
        return summary(domain_facts(self.domain), [part.facts for part in self.parts], notes)


def map_names(parts: int) -> list[str]:
    return ["map.npz"] if parts == 1 else [f"map_{part:0{len(str(parts - 1))}}.npz" for part in range(parts)]


def file_names(domain: Domain) -> list[str]:
    """What `Result.write` writes, but for the later frames of the flow."""
    fixed = ["flow.pvd", "flow/0000.vtu", "samples.csv", "samples.vtu", "report.json", "overview.png"]
    return [*fixed, *map_names(len(domain.parts))]
