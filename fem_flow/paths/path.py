"""The family of domains Ω_t through which a flow passes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Floats, frozen
from fem_flow.geometry.bodies import Ball
from fem_flow.geometry.domain import Domain
from fem_flow.geometry.frame import Frame
from fem_flow.geometry.mesh import Mesh
from fem_flow.paths.stage import Stage


@dataclass(frozen=True, eq=False)
class DomainPath:
    """Meshes of one volume, from `reference` at t = 0 to `domain` at t = 1.

    The `stages` are in the inner coordinates of `frame`. A new one begins wherever the domain is remeshed.
    A Ball as the reference stands for the polygon or polyhedron inscribed in it, centred at the inner origin.
    """

    stages: tuple[Stage, ...]
    frame: Frame
    reference: Ball | Domain
    domain: Domain

    @classmethod
    def from_target(cls, domain: Domain, cells: int | None = None) -> DomainPath:
        """A path from the ball of the same volume to a connected domain, on a mesh of about this many cells."""
        from fem_flow.paths.release import path_from_ball

        return cls((path_from_ball(domain, cells),), domain.frame, Ball.of_volume(domain.dim, domain.volume), domain)

    @property
    def times(self) -> Floats:
        return frozen(np.concatenate([self.stages[0].times[:1], *(stage.times[1:] for stage in self.stages)]))

    @cached_property
    def meshes(self) -> tuple[Mesh, ...]:
        """The mesh at each of `times`, in the user's coordinates."""
        inner = [self.stages[0].mesh(0), *(s.mesh(step + 1) for s in self.stages for step in range(s.steps))]
        return tuple(mesh.moved(self.frame.to_user(mesh.points)) for mesh in inner)
