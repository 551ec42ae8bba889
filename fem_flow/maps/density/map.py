"""The Dacorogna–Moser map: a domain onto itself, taking uniform points to a given density.

The mass of each cell changes linearly in time, from its volume to its share of the density. One Poisson problem gives
fluxes that account for the change, and the order-1 transport follows them exactly. The image of the uniform law is
therefore the density's mean on each cell, and the mesh is refined until that is close enough to the density itself.
"""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.core.user_functions import Density, density_at
from fem_flow.fem.flux import balancing_fluxes
from fem_flow.flow.transport import Transport
from fem_flow.geometry.domain.domain import Domain, connected_domain
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.maps.chain import ChainMap
from fem_flow.maps.density.cell_means import resolved

ROUTE = "Dacorogna–Moser flow"
DEFAULT_TOLERANCE = {2: 0.01, 3: 0.05}  # the number of cells grows as tolerance^−dim
UNIFORM_SHARE = 1e-4  # of the tolerance: mixed in, because a cell with no mass cannot be crossed


def density_map(domain: Domain, density: Density, tolerance: float | None = None) -> DensityMap:
    """A map of a connected domain onto itself that takes uniform points to a density.

    The density is seen only at quadrature points, so a very narrow peak or a lone pixel can be missed; `sample` has
    exact ways for those.

    Args:
        domain: A connected Domain.
        density: A function from (n, dim) points to n values. It need not be normalised, may jump, and may be zero in
            places.
        tolerance: The limit on the estimated total variation distance from that law, which is the largest error in the
            probability of any set. By default it is 0.01 in 2D and 0.05 in 3D.
    """
    domain = connected_domain(domain)
    tolerance = DEFAULT_TOLERANCE[domain.dim] if tolerance is None else tolerance
    if not (isinstance(tolerance, Real) and 0 < tolerance < 1):
        raise InputError(f"tolerance is a total variation distance, so it must lie between 0 and 1, not {tolerance!r}.")
    mixed = UNIFORM_SHARE * tolerance
    mesh, means, error = resolved(
        domain.inner_mesh(), lambda points: density_at(density, domain.inner_frame.to_user(points)), tolerance - mixed
    )
    mean = means @ mesh.volumes / mesh.volume
    masses = mesh.volumes * ((1 - mixed) * means / mean + mixed)
    leg = _Leg.of(mesh, masses, balancing_fluxes(mesh, mesh.volumes - masses))
    return DensityMap(
        domain, domain, domain.inner_frame, (leg,), None, ROUTE, mass=float(mean * domain.volume), error=error + mixed
    )


@dataclass(frozen=True, eq=False)
class _Leg:
    """Transport on a mesh that stands still."""

    source: Mesh
    transport: Transport

    @classmethod
    def of(cls, mesh: Mesh, masses: Floats, fluxes: Floats) -> _Leg:
        return cls(mesh, Transport(mesh.topology, np.array([mesh.volumes, masses]), [fluxes]))

    @property
    def target(self) -> Mesh:
        return self.source

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None:
        self.transport.carry(cells, weights, backward, tangents)

    def to_arrays(self) -> Arrays:
        mesh, masses, fluxes = self.source, self.transport.masses[1], self.transport.fluxes[0]
        return {"points": mesh.points, "cells": mesh.cells, "masses": masses, "fluxes": fluxes}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> _Leg:
        return cls.of(Mesh(arrays["points"], Topology(arrays["cells"])), arrays["masses"], arrays["fluxes"])


@dataclass(frozen=True, eq=False, repr=False)
class DensityMap(ChainMap):
    """What `density_map` gives. det J at x is the density's mean over the domain, over its mean on the cell of g(x).

    Attributes:
        mass: The density's integral, as estimated by quadrature.
        error: The total variation distance from the density, likewise.
    """

    kind = "density"
    preserves_volume = False
    leg_type = _Leg
    mass: float = np.nan
    error: float = np.nan

    def _to_arrays(self) -> Arrays:
        return {**super()._to_arrays(), "mass": np.array(self.mass), "error": np.array(self.error)}

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        return replace(super()._from_arrays(arrays), mass=float(arrays["mass"]), error=float(arrays["error"]))
