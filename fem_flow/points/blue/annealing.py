"""Langevin dynamics with inertia: warm sweeps that melt the starting pattern, then cold ones that settle it.

A sweep moves all points at once, from the positions before it, so its result does not depend on the threads.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.compiled import Axes, axes, kernel
from fem_flow.core.progress import report
from fem_flow.core.threads import in_chunks, in_parallel
from fem_flow.points.blue.field import field_at
from fem_flow.points.blue.neighbours import Neighbours, Tree

WIDTH = {2: 0.64, 3: 0.6}  # of the kernel, in spacings. Narrower kernels crystallise.
REACH = {2: 3.8, 3: 3.6}
STEP = 1.25  # times (1 + inertia) over the stiffness of the stiffest mode; a continuum is stable below 2
LONGEST_MOVE = 0.3  # in spacings
CHUNK = 16_384


class Stage(NamedTuple):
    """Sweeps at one temperature, with one list of neighbours."""

    sweeps: int
    temperature: float
    inertia: float


def anneal(
    sites: Floats,
    free: int,
    stages: tuple[Stage, ...],
    periodic: bool,
    rng: np.random.Generator,
    amend: Callable[[list[Neighbours]], None] | None = None,
) -> None:
    """Move the first `free` sites, in place. `amend` may change them after each stage."""
    dim = sites.shape[1] - 2
    velocities = np.zeros((free, dim))
    streams = rng.spawn(-(-free // CHUNK))
    variance = WIDTH[dim] ** 2 / 2
    stiffness = 1 / (np.e * variance)  # the greatest |ω|²·|Φ̂(ω)|²

    def push(near: Neighbours) -> None:
        rows = slice(near.first, near.last)
        noise = streams[near.first // CHUNK].random((near.last - near.first if jolt else 0, dim), np.float32)
        _push(
            axes(dim), sites[rows], field_at(sites, near), noise, pull, jolt, stage.inertia, variance, velocities[rows]
        )

    for done, stage in enumerate(stages):
        report("Relaxing blue noise", done, len(stages))
        pull = STEP * (1 + stage.inertia) / stiffness
        jolt = np.sqrt(12 * stage.temperature * pull * (1 - stage.inertia))  # uniform noise has variance 1/12
        lists = in_chunks(Tree(sites, REACH[dim], periodic).neighbours, free, CHUNK)
        for _ in range(stage.sweeps):
            in_parallel(push, lists)
            _move(axes(dim), sites, velocities)
        if amend:
            amend(lists)
        del lists


@kernel
def _push(
    axes: Axes,
    sites: Floats,
    field: Floats,
    noise: Floats,
    pull: float,
    jolt: float,
    inertia: float,
    variance: float,
    velocities: Floats,
) -> None:
    """Each point works in units of its own spacing, at which its kernel has the given variance."""
    dim = len(axes)
    for n in range(len(sites)):
        spacing, speed = np.sqrt(sites[n, dim] / variance), 0.0
        for a in range(dim):
            change = -pull * spacing ** (dim + 1) * field[n, a] + (jolt * (noise[n, a] - 0.5) if jolt else 0.0)
            velocities[n, a] = inertia * velocities[n, a] + spacing * change
            speed += velocities[n, a] ** 2
        if speed > (LONGEST_MOVE * spacing) ** 2:
            for a in range(dim):
                velocities[n, a] *= LONGEST_MOVE * spacing / np.sqrt(speed)


@kernel
def _move(axes: Axes, sites: Floats, velocities: Floats) -> None:
    for n in range(len(velocities)):
        for a in range(len(axes)):
            sites[n, a] += velocities[n, a]
