"""Langevin dynamics with inertia: warm sweeps that melt the starting pattern, then cold ones that settle it.

A sweep moves all points at once, from the positions before it, so its result does not depend on the threads.
"""

from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.progress import report
from fem_flow.core.threads import in_chunks, in_parallel
from fem_flow.points.blue.field import Core, field_at
from fem_flow.points.blue.neighbours import NONE_FLAT, BoxTree, Neighbours

WIDTH = {2: 0.74, 3: 0.62}  # of the kernel, in spacings. Narrower ones crystallise, and line up along walls.
REACH = 3.6
CORE = {2: Core(1.3, 0.3), 3: Core(1.66, 0.2)}  # Gaussians alone are soft enough to leave a rare close pair
STEP = 1.1  # times (1 + inertia) over the stiffness of the stiffest mode; a continuum is stable below 2
LONGEST_MOVE = 0.3  # in spacings
CHUNK = 16_384


class Phase(NamedTuple):
    """Sweeps at one temperature, with one list of neighbours."""

    sweeps: int
    temperature: float
    inertia: float


SCHEDULE = (Phase(5, 5e-4, 0.8), Phase(7, 0, 0.8), Phase(8, 0, 0.6))


class Dynamics:
    """Moves the first `free` sites in place. They may be changed between stages."""

    def __init__(
        self, sites: Floats, free: int, periodic: bool, rng: np.random.Generator, flat: Bools = NONE_FLAT
    ) -> None:
        self._sites, self._periodic, self._flat, self._dim = sites, periodic, flat, sites.shape[1] - 2
        self._velocities = np.zeros((free, self._dim))
        self._streams = rng.spawn(-(-free // CHUNK))

    def run(self, phase: Phase) -> list[Neighbours]:
        """Make the sweeps, and return the lists that they used."""
        sites, dim, velocities = self._sites, self._dim, self._velocities
        variance = WIDTH[dim] ** 2 / 2
        stiffness = 1 / (np.e * variance)  # the greatest |ω|²·|Φ̂(ω)|²
        pull = STEP * (1 + phase.inertia) / stiffness
        jolt = np.sqrt(12 * phase.temperature * pull * (1 - phase.inertia))  # uniform noise has variance 1/12

        def push(near: Neighbours) -> None:
            rows, field = slice(near.first, near.last), field_at(sites, near, CORE[dim])
            noise = self._streams[near.first // CHUNK].random((len(field) if jolt else 0, dim), np.float32)
            _push(axes(dim), sites[rows], field, noise, pull, jolt, phase.inertia, variance, velocities[rows])

        lists = in_chunks(BoxTree(sites, REACH, self._periodic, self._flat).neighbours, len(velocities), CHUNK)
        for sweep in range(phase.sweeps):
            report("Relaxing blue noise", sweep, phase.sweeps)
            in_parallel(push, lists)
            in_chunks(lambda rows: _move(axes(dim), sites[rows], velocities[rows]), len(velocities), 4 * CHUNK)
        return lists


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
