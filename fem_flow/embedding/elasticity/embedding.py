"""A mesh of the domain, laid over the reference body with no fold."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.constraints import BoundaryConstraint, Sphere
from fem_flow.embedding.elasticity.energy import Elasticity, Strain
from fem_flow.embedding.elasticity.newton import Newton
from fem_flow.embedding.elasticity.tension import BoundaryFacets, Tension
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.refine import with_midpoints


@dataclass(frozen=True, eq=False)
class Embedding:
    """The domain's `mesh`, its vertices' `points` in the reference, and the kind of walls that hold its boundary."""

    mesh: Mesh
    points: Floats
    walls: type[BoundaryConstraint]

    @cached_property
    def strain(self) -> Strain:
        return Strain.of(self.mesh, self.points)

    @cached_property
    def mechanics(self) -> tuple[Elasticity, Newton]:
        if self.strain.folded:
            raise ConvergenceError(
                "The embedding has cells that are flat to round-off. Simplify the thinnest features."
            )
        energy = Elasticity.of(self.mesh)
        if self.walls is Sphere and self.mesh.dim == 3:
            # Tilted facets stretch the cone map, and one that turned over would fold it.
            energy = replace(energy, tension=Tension(BoundaryFacets(self.mesh, energy.pattern), tilt=4.0, power=8.0))
        return energy, Newton(self.mesh, energy.pattern, self.walls.around(self.mesh.topology))

    @property
    def reference_mesh(self) -> Mesh:
        """The mesh in the reference, scaled to exactly the domain's volume."""
        laid = self.mesh.moved(self.points)
        return laid.scaled_to(self.mesh.volume, centre=0 * self.points[0]) if self.walls.slide else laid

    def at(self, state: Strain) -> Embedding:
        """The same mesh in another state. It shares the factorisation's pattern."""
        moved = replace(self, points=state.points)
        moved.__dict__.update(strain=state, mechanics=self.mechanics)
        return moved

    def relaxed(self, schedule: Iterable[tuple[float, float]], tolerance: float = 0.01, most: int = 60) -> Embedding:
        """At the least energy for each pair of exponents (q, k) in turn."""
        (energy, newton), state = self.mechanics, self.strain
        for shear, bulk in schedule:
            report("Relaxing the embedding")
            state = newton.relax(energy.stiffened(shear, bulk), state, tolerance, most)
        return self.at(state)

    def evened(self, schedule: Iterable[tuple[float, float]], most: int = 4) -> Embedding:
        """Like `relaxed`, with an augmented Lagrangian's update between the pairs, to draw the volumes to their own.

        Only the error's mean around each vertex is fed back: to ask that of every cell would lock the mesh.
        """
        (energy, newton), state, mesh = self.mechanics, self.strain, self.mesh
        bias = np.zeros(len(mesh.cells))
        for shear, bulk in schedule:
            report("Relaxing the embedding")
            state = newton.relax(replace(energy, shear=shear, bulk=bulk, bias=bias), state, 0.02, most)
            error = state.swelling - np.log(mesh.moved(state.points).volume / mesh.volume)
            shares = np.repeat(error * mesh.volumes / (mesh.dim + 1), mesh.dim + 1)
            bias = bias - (np.bincount(mesh.cells.ravel(), shares) / mesh.vertex_volumes)[mesh.cells].mean(axis=1)
        return self.at(state)

    def refined(self, mesh: Mesh, halved: Ints) -> Embedding:
        """The same embedding on a finer mesh, with the new boundary vertices moved out to the walls."""
        points = with_midpoints(self.points, halved)
        return Embedding(mesh, self.walls.around(mesh.topology).retract(points, 0 * points), self.walls)
