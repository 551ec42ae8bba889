"""--each: one job for each feature of a file, where a feature that fails costs only itself."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from fem_flow.cli.inputs import how_measured
from fem_flow.cli.options import SHAPE_CHOICES, explained, tell
from fem_flow.cli.workers import WorkersLost, cluster, local_processes
from fem_flow.core.errors import InputError
from fem_flow.core.progress import report
from fem_flow.core.threads import thread_count
from fem_flow.geometry.domain.domain import Domain
from fem_flow.io.read.features import Feature, in_one_system, selected
from fem_flow.io.read.shapes import read_features
from fem_flow.io.write.blocks import Axes
from fem_flow.io.write.points import axis_names

type Job[Result] = Callable[[int, Domain], Result]

SOME_FAILED = 3  # the exit status


@dataclass
class Batch:
    """`features` are keyed by their index in the file."""

    features: dict[int, Feature]
    workers: int
    scheduler: str | None
    failed: set[int] = field(default_factory=set)
    loss: str = ""
    """Why the workers were lost, if they were."""

    @classmethod
    def of(cls, shape: Path, choices: dict[str, Any]) -> Batch:
        if choices["workers"] and choices["scheduler"]:
            raise click.UsageError("--workers counts local processes, and does not go with --scheduler.")
        features = read_features(shape, **{name: choices[name] for name in SHAPE_CHOICES[1:] if name in choices})
        chosen = set(features if choices["select"] is None else selected(features, choices["select"]))
        numbered = {number: feature for number, feature in enumerate(features) if feature in chosen}
        numbered = dict(zip(numbered, in_one_system(list(numbered.values())), strict=True))
        return cls(numbered, choices["workers"] or thread_count(), choices["scheduler"])

    def axes(self, dim: int) -> Axes:
        first = next(iter(self.features.values()))
        return Axes(axis_names(dim, first.geographic), first.crs)

    def run[Result](self, job: Job[Result], ahead: int = 16) -> Iterator[tuple[int, str, Result | str]]:
        """Each feature's index, name and result, in the file's order. The result of one that failed is the reason.

        Results wait in memory for their turn, so each worker gets only so many jobs `ahead`.
        """
        waiting, started, results = deque(self.features), deque[Future](), 0
        told: set[str] = set()
        with cluster(self.scheduler) if self.scheduler else local_processes(self.workers) as (submit, workers):
            for done, (number, feature) in enumerate(self.features.items()):
                report("Working through the features", done, len(self.features))
                while waiting and len(started) < ahead * workers:
                    following = waiting.popleft()
                    started.append(submit(_attempt, job, following, self.features[following]))
                try:
                    outcome, repairs, measures = started.popleft().result()
                except WorkersLost as error:
                    self.failed.add(number)
                    self.loss = str(error)
                    yield number, feature.name, self.loss
                    continue
                except Exception as error:  # its worker died
                    outcome, repairs, measures = explained(error), (), []
                tell(*(sentence for sentence in measures if sentence not in told))
                told.update(measures)
                tell(*(f"Feature {number} ({feature.name!r}): {repair}" for repair in repairs))
                if isinstance(outcome, str):
                    self.fail(number, outcome)
                else:
                    results += 1
                yield number, feature.name, outcome
        if not results:
            raise InputError(f"{self.loss} Every feature failed, so nothing was written.".lstrip())

    def fail(self, number: int, reason: str) -> None:
        self.failed.add(number)
        tell(f"Feature {number} ({self.features[number].name!r}) failed. {reason}")

    def finish(self) -> None:
        if self.loss:
            tell(f"Error: {self.loss} Start it again for the features that are missing.")
        if self.failed:
            tell(f"{len(self.failed):,} of {len(self.features):,} features failed. The others are written.")
            click.get_current_context().exit(SOME_FAILED)


def _attempt[Result](
    job: Job[Result], number: int, feature: Feature
) -> tuple[Result | str, tuple[str, ...], list[str]]:
    try:
        domain = feature.domain()
        return job(number, domain), domain.repairs, how_measured(domain)
    except Exception as error:
        return explained(error), (), []
