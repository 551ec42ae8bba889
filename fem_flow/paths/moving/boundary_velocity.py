"""The velocity ∇h on the boundary, where h solves the Dirichlet problem (6).

Write h = c − w as in (7). As w vanishes on the boundary, its gradient there is normal, and

    v = ∇c − σ n,    σ = ∂w/∂n.

The first term is the user's own. The second comes from the residual of a quadratic solution, which is far more accurate
than that solution's gradient at a vertex. A ripple of wave number k on the boundary grows at the rate σ k.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats
from fem_flow.core.user_functions import central_differences
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.problems import DirichletProblem
from fem_flow.fem.reference import flux_moments
from fem_flow.fem.surface import SurfaceLaplacian, hat_products
from fem_flow.geometry.mesh.facets import at_vertices, facet_normals
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.moving.moving_mesh import MovingMesh

ZIGZAG = 1.5  # the wave number at which the scheme sees the shortest ripple, in inverse heights of a facet
SLIDING_LENGTH = 1.0  # over which vertices make room for each other, in a domain of unit volume
SLIDING_ONSET = 4.0  # they slide freely once σ is this many times smaller than the variation of ∇c, or larger


class Advance(NamedTuple):
    """At each vertex of the rim: its velocity, σ, and the wave number of the ripple that changes fastest."""

    velocities: Floats
    slopes: Floats
    wave_numbers: Floats


class BoundaryVelocity:
    """Serves all positions of one mesh. With a `smoothing` length, σ n is blurred along the boundary."""

    def __init__(self, mover: MovingMesh, smoothing: float) -> None:
        space, facets = LagrangeSpace(mover.rest.topology, 2), mover.facets
        self._mover, self._smoothing, self._surface = mover, smoothing, SurfaceLaplacian(facets)
        self._solve, self._moments = DirichletProblem(space), flux_moments(space.dim, space.order)
        self._facet_nodes = np.searchsorted(space.boundary_dofs, space.face_dofs)
        facet, node = np.divmod(np.unique(space.face_dofs, return_index=True)[1], len(space.face_nodes))
        rows = np.repeat(np.arange(len(facet)), space.dim)
        self._hats = sparse.csr_array((space.face_nodes[node].ravel(), (rows, facets[facet].ravel())))

    def __call__(self, mesh: Mesh, c: Callable[[Floats], Floats], step: float) -> Advance:
        """`step` is that of the differences which give ∇c."""
        rim, facets, poisson = self._mover.rim_of(mesh), self._mover.facets, self._solve.poisson
        nodes, normals = self._hats @ rim, facet_normals(rim, facets)
        values, gradients = c(nodes), central_differences(c, nodes, step)
        h = self._solve(mesh, values - values.mean())

        # Integrals against each vertex's hat function: of ∂w/∂n = ∂c/∂n − ∂h/∂n, and of n.
        fluxes = at_vertices(facets, np.einsum("fna,fa,in->fi", gradients[self._facet_nodes], normals, self._moments))
        fluxes -= self._hats.T @ poisson.reactions(h)[poisson.fixed]
        normals = at_vertices(facets, normals[:, None] / mesh.dim)
        lengths = np.linalg.norm(normals, axis=1)
        slopes, units = fluxes / lengths, normals / lengths[:, None]

        wave_numbers = np.zeros(len(rim))
        np.maximum.at(wave_numbers, facets, np.sqrt(np.einsum("fii->fi", hat_products(rim[facets]))))
        wave_numbers *= ZIGZAG
        if not self._smoothing:
            velocities = self._spaced(rim, units, gradients[: len(rim)], slopes)
            return Advance(velocities + self._evening(rim, units, abs(slopes) * wave_numbers), slopes, wave_numbers)
        loads = np.column_stack([fluxes, -fluxes[:, None] * units, normals])
        slopes, drift, swell = np.split(self._surface.smoothed(rim, self._smoothing, loads), [1, 1 + mesh.dim], axis=1)
        drift -= swell * ((drift * normals).sum() + fluxes.sum()) / (swell * normals).sum()  # gives back the net flux
        wave_numbers = np.minimum(wave_numbers, 1 / self._smoothing)
        wave_numbers /= 1 + (wave_numbers * self._smoothing) ** 2
        return Advance(gradients[: len(rim)] + drift, slopes[:, 0], wave_numbers)

    def _spaced(self, rim: Floats, normals: Floats, gradients: Floats, slopes: Floats) -> Floats:
        """A velocity with the normal part of ∇c − σ n, under which the vertices do not crowd.

        The nearer c is to harmonic, the more they simply follow ∇c, which keeps the corners that such a flow keeps.
        """
        varying = gradients - gradients.mean(axis=0)
        varying *= min(SLIDING_ONSET * np.linalg.norm(slopes) / (np.linalg.norm(varying) + 1e-300), 1)
        speeds = (varying * normals).sum(axis=1) - slopes
        return gradients - varying + self._surface.least_deforming(rim, normals, speeds, SLIDING_LENGTH)

    def _evening(self, rim: Floats, normals: Floats, rates: Floats) -> Floats:
        """A slide towards each vertex's neighbours, as fast as the step allows, which disperses crowds that form."""
        facets = self._mover.facets
        offsets = at_vertices(facets, rim[facets].mean(axis=1, keepdims=True) - rim[facets])
        offsets *= (rates / np.bincount(facets.ravel()))[:, None]
        return offsets - normals * (offsets * normals).sum(axis=1, keepdims=True)
