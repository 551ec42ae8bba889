"""The main job: from a shape to its potential flow, the map, BALLWALK samples and a certificate."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from threading import TIMEOUT_MAX, Thread
from typing import NamedTuple

import numpy as np

from fem_flow.core.arguments import checked_count, checked_positive
from fem_flow.core.arrays import Floats
from fem_flow.core.child import ChildStopped, call_in_child
from fem_flow.core.errors import ConvergenceError, InputError, MeshingError
from fem_flow.core.files import PathLike
from fem_flow.core.progress import report, within
from fem_flow.core.random import Seed, generator
from fem_flow.core.threads import thread_count
from fem_flow.geometry.domain.domain import LEAST_CELLS, Domain, cells_of_parts
from fem_flow.io.write.folder import output_folder
from fem_flow.io.write.points import write_points
from fem_flow.maps.base import Map
from fem_flow.maps.density.source import SourceMap, source_map
from fem_flow.maps.elastic.map import ElasticMap, elastic_map
from fem_flow.maps.flows.potential import PotentialMap, potential_map
from fem_flow.paths.path import DomainPath, as_path
from fem_flow.points.parts import apportion
from fem_flow.points.sample import sample
from fem_flow.report import (
    PROBES,
    Facts,
    domain_facts,
    flow_facts,
    lipschitz_facts,
    map_facts,
    path_facts,
    run_notes,
    summary,
)
from fem_flow.theory.certificate import Certificate, certify
from fem_flow.walks.ball_walk import walk_until_mixed
from fem_flow.walks.chains import Chains
from fem_flow.walks.gap.bracket import span

CHAINS = 4
LEAST_DRAWS = 250  # of each chain, so that even a part with few samples has a verdict and diagnostics worth reading
SMALL_SHARE, SMALL_CELLS, SMALL_PROBES = 0.01, 40, 500
MANY_PARTS = 16  # from which the work is worth the start of other processes
MANY_FACETS = 2_000  # on the boundary, from which the elastic map takes longer than the start of a process
MOST_ELASTIC_CELLS = 100_000  # of a solid. That map only adds the paper's bound, and the certificate needs none.
MAX_SAMPLES = 10_000_000


def run(
    domain: Domain | DomainPath,
    samples: int = 10_000,
    cells: int | None = None,
    radius: float | None = None,
    rng: Seed = None,
) -> Result:
    """The main job: map and sample each part of a domain, and certify the walk.

    Args:
        domain: A domain, or a path of your own, whose last domain is then the one that is sampled.
        samples: How many points to keep. They are shared among the parts by volume.
        cells: About how many cells mesh the largest part. The others get cells of the same size, and a part with
            under a hundredth of the volume gets a coarser mesh, an unsteered path and no elastic map.
        radius: The walk's step. By default it is the one with the best spectral gap in each part.
        rng: A seed or a `numpy.random.Generator`.
    """
    path = as_path(domain, cells) if isinstance(domain, DomainPath) else None
    domain = path.domain if path else domain
    if not isinstance(domain, Domain):
        raise InputError(
            f"run needs a Domain or a DomainPath, not a {type(domain).__name__}. Use Domain(shape) or read_domain."
        )
    if radius is not None:
        checked_positive("radius", radius)
    random, volumes = generator(rng), np.array([part.volume for part in domain.parts])
    counts = apportion(checked_count("samples", samples, MAX_SAMPLES), volumes, random.random())
    sizes, seeds = cells_of_parts(domain, cells), random.integers(2**63, size=len(volumes)).tolist()
    jobs = []
    for number, part in enumerate(domain.parts):
        label = f"Part {number} (0 to {len(volumes) - 1})" if len(volumes) > 1 else ""
        is_small = number > 0 and part.volume < SMALL_SHARE * domain.volume
        alone = not is_small and len(volumes) < MANY_PARTS
        jobs.append(Job(part, int(counts[number]), sizes[number], radius, seeds[number], is_small, alone, label, path))
    return Result(domain, tuple(map(run_part, jobs) if len(jobs) < MANY_PARTS else _in_processes(jobs)))


class Job(NamedTuple):
    """The work on one part. It has a seed of its own, so that the order in which parts are done does not matter."""

    domain: Domain
    samples: int
    cells: int | None
    radius: float | None
    seed: int
    is_small: bool
    has_the_cores: bool
    label: str
    path: DomainPath | None


def run_part(job: Job) -> Part:
    domain, radius, random = job.domain, job.radius, generator(job.seed)
    if job.is_small:  # a step that spans the part has a gap in closed form
        radius = radius or span(domain)
    with within(job.label):
        g, elastic, facts = _mapped(job)
        starts = sample(g or domain, CHAINS, rng=random)  # uniform in the domain, since g keeps volume
        draws = max(-(-job.samples // CHAINS), LEAST_DRAWS)
        chains = walk_until_mixed(domain, draws, CHAINS, radius, starts, rng=random)
        facts |= {"volume": domain.volume, "samples": job.samples, "walk": chains.to_dict()}
        facts |= map_facts(g, random, SMALL_PROBES if job.is_small else PROBES) if g else {}
        bounded: Map | Domain = domain
        if isinstance(g, PotentialMap):
            facts |= path_facts(g.path)
            facts |= {} if job.is_small else flow_facts(g)
        if elastic:
            bounded, bounds = _with_lipschitz_bound(domain, elastic)
            facts |= bounds
        certificate = certify(bounded, chains.radius)
    kept = np.linspace(0, CHAINS * draws, job.samples, endpoint=False).astype(int)
    facts["certificate"] = certificate.to_dict()
    return Part(g, chains, certificate, chains.draws.reshape(-1, domain.dim)[kept], facts)


def _mapped(job: Job) -> tuple[PotentialMap | SourceMap | None, Callable[[], ElasticMap] | None, Facts]:
    """The potential flow, or else the source map, with the cause of each failure. The walk needs neither.

    With a flow comes a call that gives the elastic map, unless the part is small or the solid too large.
    """
    if job.path:
        return potential_map(job.path), partial(elastic_map, job.path), {}
    cells = min(job.cells, SMALL_CELLS) if job.is_small and job.cells and job.cells <= LEAST_CELLS else job.cells
    try:
        is_large = job.domain.dim == 3 and len(job.domain.inner_mesh(cells).cells) > MOST_ELASTIC_CELLS
        elastic = None if job.is_small or is_large else _elastic_map_to_come(job)
        g = potential_map(DomainPath.from_target(job.domain, cells, steer=not job.is_small))
        cause = f"On over {MOST_ELASTIC_CELLS:,} cells it would take longer than all the rest. elastic_map builds it."
        return g, elastic, {"lipschitz_error": cause} if is_large else {}
    except MeshingError as error:
        return None, None, {"map_error": str(error)}
    except ConvergenceError as error:
        facts = {"path_error": str(error)}
    try:
        return source_map(job.domain, cells), None, facts
    except ConvergenceError as error:
        return None, None, facts | {"map_error": str(error)}


def _elastic_map_to_come(job: Job) -> Callable[[], ElasticMap]:
    """For a large shape, another process starts on it now."""
    arguments: tuple[Domain | DomainPath, int | None] = job.domain, job.cells
    if job.domain.dim == 3:
        arguments = DomainPath.from_target(job.domain, job.cells, steer=False), None  # the flow reuses its rounding
    if not (job.has_the_cores and thread_count() > 1 and len(job.domain.inner_boundary[1]) > MANY_FACETS):
        return partial(elastic_map, *arguments)
    future: Future[ElasticMap] = Future()

    def wait() -> None:
        try:
            g = call_in_child(__name__, bounded_elastic_map.__name__, *arguments, seconds=TIMEOUT_MAX)
            vars(g)["domain"] = job.domain  # the copy that came back knows nothing of what was worked out here
            future.set_result(g)
        except Exception as error:
            future.set_exception(error)

    Thread(target=wait, daemon=True).start()  # a pool's thread would hold up the exit after Ctrl-C
    return future.result


def bounded_elastic_map(shape: Domain | DomainPath, cells: int | None) -> ElasticMap:
    """With its bound, which takes a while, worked out and kept."""
    g = elastic_map(shape, cells)
    assert g.lipschitz
    return g


def _with_lipschitz_bound(domain: Domain, build: Callable[[], ElasticMap]) -> tuple[Map | Domain, Facts]:
    """A potential flow has no such bound, so the paper's route takes the elastic map."""
    try:
        g = build()
        return g, lipschitz_facts(g)
    except (ChildStopped, ConvergenceError, InputError) as error:
        return domain, {"lipschitz_error": str(error)}


def _in_processes(jobs: list[Job]) -> Iterator[Part]:
    """Threads would gain nothing, as the work on a small part is nearly all in Python."""
    threads = ThreadPoolExecutor(thread_count())
    try:
        parts = threads.map(partial(call_in_child, __name__, run_part.__name__, seconds=TIMEOUT_MAX), jobs)
        for done in range(len(jobs)):
            report("Mapping and sampling the parts", done, len(jobs))
            yield next(parts)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """The results on one connected part.

    Attributes:
        map: The potential map. It is a source map where no path was found, and None where no mesh was.
        chains: The run of the ball walk.
        certificate: The bounds on its mixing.
        samples: Evenly spaced draws of the chains.
        facts: Its entry in the report.
    """

    map: PotentialMap | SourceMap | None
    chains: Chains
    certificate: Certificate
    samples: Floats
    facts: Facts


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `run` found. Printing it gives a short report.

    Attributes:
        domain: The one that was mapped and sampled.
        parts: A `Part` for each of `domain.parts`.
    """

    domain: Domain
    parts: tuple[Part, ...]

    @property
    def maps(self) -> tuple[PotentialMap | SourceMap | None, ...]:
        """One for each of `domain.parts`: a source map where no path was found, and None where no mesh was."""
        return tuple(part.map for part in self.parts)

    @property
    def samples(self) -> Floats:
        """(samples, dim), part after part."""
        return np.concatenate([part.samples for part in self.parts])

    @property
    def converged(self) -> bool:
        """Whether the walk is proved to have mixed in every part."""
        return all(part.chains.converged for part in self.parts)

    @property
    def report(self) -> Facts:
        """The contents of report.json."""
        names = map_names(len(self.parts))
        parts = [
            {"map": part.map and name, **deepcopy(part.facts)} for name, part in zip(names, self.parts, strict=True)
        ]
        return {
            "fem_flow": version("fem-flow"),
            "domain": domain_facts(self.domain),
            "samples": sum(part["samples"] for part in parts),
            "converged": self.converged,
            "parts": parts,
        }

    def write(self, folder: PathLike) -> None:
        """Write all the files, or none. Earlier results in the folder are replaced, and no other file is touched.

        Args:
            folder: Where to write. It is made if it does not exist.
        """
        with output_folder(folder, file_names(self.domain)) as drafts:
            self.write_into(drafts)

    def write_into(self, folder: Path) -> None:
        """Write the files one by one into an empty folder."""
        from fem_flow.io.pictures import write_overview
        from fem_flow.io.walk_pictures import write_mixing_picture
        from fem_flow.io.write.paraview import write_flow_into

        maps, names = {number: g for number, g in enumerate(self.maps) if g}, map_names(len(self.parts))
        for number, g in maps.items():
            g.save(folder / names[number])
        for name in ("samples.csv", "samples.vtu"):
            write_points(folder / name, self.samples, self.domain.geographic, self.domain.crs)
        (folder / "report.json").write_text(json.dumps(self.report, indent=2) + "\n", encoding="utf-8")
        if maps:
            write_flow_into(folder, maps)
        write_overview(folder / "overview.png", self.domain, list(maps.values()), self.samples)
        write_mixing_picture(folder / "mixing.png", self.parts[0].certificate)

    def __repr__(self) -> str:
        facts = [part.facts for part in self.parts]
        return summary(domain_facts(self.domain), facts, run_notes(self.domain.dim, facts))


def map_names(parts: int) -> list[str]:
    return ["map.npz"] if parts == 1 else [f"map_{part:0{len(str(parts - 1))}}.npz" for part in range(parts)]


def file_names(domain: Domain) -> list[str]:
    """What `Result.write` writes, but for the later frames of the flow."""
    fixed = ["flow.pvd", "tracers.pvd", "flow/0000.vtu", "view.py", "samples.csv", "samples.vtu", "report.json"]
    return [*fixed, "overview.png", "mixing.png", *map_names(len(domain.parts))]
