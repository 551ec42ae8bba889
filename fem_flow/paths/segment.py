"""A stretch of a path over which the mesh keeps its cells, and only its vertices move."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fem_flow.core.arguments import checked_count
from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology

MAX_STEPS = 4_096


@dataclass(frozen=True, eq=False)
class PathSegment:
    """Vertex `positions` (steps + 1, vertices, dim) at increasing `times`. All the meshes have one volume.

    The interval between two neighbouring times is called a slab.
    """

    topology: Topology
    times: Floats
    positions: Floats

    @property
    def steps(self) -> int:
        return len(self.times) - 1

    def mesh(self, step: int) -> Mesh:
        return Mesh(self.positions[step], self.topology)

    def slab_at(self, time: float) -> int:
        """The slab that holds this time; at a step, the one that ends there."""
        return int(np.clip(np.searchsorted(self.times, time) - 1, 0, self.steps - 1))

    def mesh_at(self, time: float) -> Mesh:
        """The vertices move linearly within a slab. That changes the volume slightly, so it is scaled back."""
        slab = self.slab_at(time)
        share = (time - self.times[slab]) / (self.times[slab + 1] - self.times[slab])
        points = (1 - share) * self.positions[slab] + share * self.positions[slab + 1]
        return Mesh(points, self.topology).scaled_to(self.mesh(slab).volume)

    def velocities_at(self, time: float) -> Floats:
        """Of the vertices: those of the slab, and at a step, the mean of the two slabs that meet there."""
        slab = self.slab_at(time)
        steps = slice(slab, slab + 2 + (time == self.times[slab + 1]))
        return (np.diff(self.positions[steps], axis=0) / np.diff(self.times[steps])[:, None, None]).mean(axis=0)

    def at_steps(self, steps: Ints) -> PathSegment:
        """With these steps alone."""
        whole = len(steps) == len(self.times)
        return self if whole else PathSegment(self.topology, self.times[steps], self.positions[steps])

    @property
    def strains(self) -> Floats:
        """For each slab, the root mean square over the domain of the gradient of the vertices' shift."""
        strains = np.empty(self.steps)
        for slab, (before, after) in enumerate(pairwise(self.positions)):
            middle = Mesh((before + after) / 2, self.topology)
            gradients = (after - before)[middle.cells].swapaxes(1, 2) @ middle.gradients
            strains[slab] = np.sqrt(np.einsum("cab,cab,c", gradients, gradients, middle.volumes) / middle.volume)
        return strains

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"cells": self.topology.cells, "times": self.times, "positions": self.positions}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> PathSegment:
        return cls(Topology(arrays["cells"]), arrays["times"], arrays["positions"])


def even_times(steps: int, multiple: int = 1) -> Floats:
    """The ends of at least this many equal steps, in a number that `multiple` divides."""
    count = -(-checked_count("steps", steps, MAX_STEPS) // multiple) * multiple
    return np.arange(count + 1) / count
