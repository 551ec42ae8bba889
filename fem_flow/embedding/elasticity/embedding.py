"""A mesh of the domain, laid over the reference body with no fold."""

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

# Of the mean cell. The worst stretch counts however small its cell is. A solid's smallest cells are slivers, though,
# which should not rule the rest.
WEIGHT_FLOOR = {2: 1.0, 3: 0.2}
CONVERGED = 0.01  # the share of the energy that is left to remove
MAX_STEPS = 60  # a coast with fjords takes about 40 for one pair of exponents
FACET_BARRIER = {"tilt": 4.0, "power": 8.0}  # a high power, so that the most tilted facet counts most


@dataclass(frozen=True, eq=False)
class Embedding:
    """The domain's `mesh`, its vertices' `points` in the reference, and what holds its boundary.

    `caps` names the iterations that stopped at their caps on the way here.
    """

    mesh: Mesh
    points: Floats
    constraint: type[BoundaryConstraint]
    caps: tuple[str, ...] = ()

    @cached_property
    def strain(self) -> Strain:
        return Strain.of(self.mesh, self.points)

    @cached_property
    def mechanics(self) -> tuple[Elasticity, Newton]:
        if self.strain.folded:
            raise ConvergenceError(
                "The embedding has cells that are flat to round-off. Simplify the thinnest features."
            )
        energy = Elasticity.of(self.mesh, WEIGHT_FLOOR[self.mesh.dim])
        if self.constraint is Sphere and self.mesh.dim == 3:
            # Tilted facets stretch the cone map, and one that turned over would fold it.
            energy = replace(energy, tension=Tension(BoundaryFacets(self.mesh, energy.pattern), **FACET_BARRIER))
        return energy, Newton(self.mesh, energy.pattern, self.constraint.around(self.mesh.topology))

    @cached_property
    def reference_mesh(self) -> Mesh:
        """The mesh in the reference, scaled to exactly the domain's volume."""
        laid = self.mesh.moved(self.points)
        return laid.scaled_to(self.mesh.volume, centre=0 * self.points[0]) if self.constraint.slide else laid

    def at(self, state: Strain) -> Embedding:
        """The same mesh in another state. It shares the factorisation's pattern."""
        moved = replace(self, points=state.points)
        moved.__dict__.update(strain=state, mechanics=self.mechanics)
        return moved

    def capped(self, iteration: str, cap: int) -> Embedding:
        """The same, with a note that this iteration stopped at its cap."""
        note = f"{iteration} stopped at its cap of {cap} steps"
        noted = replace(self, caps=tuple(dict.fromkeys([*self.caps, note])))
        noted.__dict__.update(strain=self.strain, mechanics=self.mechanics)
        return noted

    def relaxed(self, schedule: Iterable[tuple[float, float]], tolerance: float = CONVERGED) -> Embedding:
        """At the least energy for each pair of exponents (q, k) in turn. Each but the last is only a start."""
        (energy, newton), state, unfinished = self.mechanics, self.strain, False
        for shear, bulk in schedule:
            report("Relaxing the embedding")
            state, unfinished = newton.relax(energy.stiffened(shear, bulk), state, tolerance, MAX_STEPS)
        return self.at(state).capped("relaxation", MAX_STEPS) if unfinished else self.at(state)

    def improved(self, shear: float, bulk: float, steps: int, tolerance: float) -> Embedding:
        """After so many steps, or fewer if no more than the share `tolerance` of the energy is left to remove."""
        report("Relaxing the embedding")
        energy, newton = self.mechanics
        return self.at(newton.relax(energy.stiffened(shear, bulk), self.strain, tolerance, steps)[0])

    def evened(self, schedule: Iterable[tuple[float, float]], most: int) -> Embedding:
        """Like `relaxed`, with an augmented Lagrangian's update between the pairs, to draw the volumes to their own.

        Only the error's mean around each vertex is fed back: to ask that of every cell would lock the mesh.
        """
        (energy, newton), state, mesh = self.mechanics, self.strain, self.mesh
        bias = np.zeros(len(mesh.cells))
        for shear, bulk in schedule:
            report("Relaxing the embedding")
            state = newton.relax(replace(energy, shear=shear, bulk=bulk, bias=bias), state, CONVERGED, most)[0]
            error = state.swelling - np.log(mesh.moved(state.points).volume / mesh.volume)
            shares = np.repeat(error * mesh.volumes / (mesh.dim + 1), mesh.dim + 1)
            bias = bias - (np.bincount(mesh.cells.ravel(), shares) / mesh.vertex_volumes)[mesh.cells].mean(axis=1)
        return self.at(state)

    def refined(self, mesh: Mesh, halved: Ints) -> Embedding:
        """The same embedding on a finer mesh, with the new boundary vertices moved out to the reference's boundary."""
        points = with_midpoints(self.points, halved)
        return Embedding(
            mesh, self.constraint.around(mesh.topology).retract(points, 0 * points), self.constraint, self.caps
        )
