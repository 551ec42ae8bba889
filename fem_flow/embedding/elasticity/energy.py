"""The elastic energy of a mesh whose vertices have moved from their rest positions.

Let eᵢ be the logarithms of the singular values of a cell's deformation F, v = Σ eᵢ, and ēᵢ = eᵢ − v/d. The density

    ψ = Σ cosh(q ēᵢ) · cosh(k (v − v₀))

is convex in e, treats a map and its inverse alike, and is infinite for a flat cell, so no minimiser has a fold.
The larger q is, the more the worst cell counts. Because the factors multiply, a cell holds its volume as firmly as it
resists shear; were they added, the most stretched cells would give their volume away.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.jit.compiled import axes
from fem_flow.embedding.elasticity import kernels
from fem_flow.fem.assembly import Pattern
from fem_flow.geometry.mesh.mesh import Mesh

WEIGHT_FLOOR = 0.05  # of the mean cell: real outlines force tiny cells, which would otherwise be sacrificed
ENERGY_FLOOR = 0.3  # of the mean density: under a high exponent, nothing else would keep the mild cells in shape
LARGEST_EXPONENT = 600  # exp overflows at 709, and the sum over cells needs some room


@dataclass(frozen=True, eq=False)
class Strain:
    """Vertex positions, and each cell's deformation there as F = U Σ Vᵀ."""

    points: Floats
    sigma: Floats
    left: Floats
    turned: Floats  # the rest gradients of the barycentric coordinates, times V

    @classmethod
    def of(cls, rest: Mesh, points: Floats) -> Strain:
        return cls(points, *kernels.principal(axes(rest.dim), points, rest.cells, rest.gradients))

    @property
    def folded(self) -> bool:
        return not self.sigma.min() > 0

    @cached_property
    def logs(self) -> Floats:
        """e, as (dim, cells)."""
        return np.log(np.ascontiguousarray(self.sigma.T))

    @property
    def swelling(self) -> Floats:
        """v for each cell."""
        return self.logs.sum(axis=0)

    @property
    def stretch(self) -> Floats:
        """For each cell, the most that the map back to rest would stretch it, once its volume was put right."""
        return np.exp(self.logs.mean(axis=0) - self.logs.min(axis=0))


class EnergyTerm(Protocol):
    """A further energy of the vertices' positions, with its derivatives in the form that `Elasticity` gives them."""

    def value(self, points: Floats) -> float: ...

    def derivatives(self, points: Floats) -> tuple[Floats, Floats | float]: ...


@dataclass(frozen=True, eq=False)
class Elasticity:
    """The energy, with q = `shear`, k = `bulk` and v₀ = `bias`.

    A `tension` T multiplies it by exp(T), so that the balance between the two holds at any exponent and stretch.
    """

    rest: Mesh
    pattern: Pattern
    weights: Floats
    shear: float = 1.0
    bulk: float = 1.0
    bias: Floats | float = 0.0
    tension: EnergyTerm | None = None

    @classmethod
    def of(cls, rest: Mesh, weight_floor: float = WEIGHT_FLOOR) -> Elasticity:
        return cls(rest, Pattern(rest.cells), rest.volumes + weight_floor * rest.volumes.mean())

    def stiffened(self, shear: float, bulk: float) -> Elasticity:
        return replace(self, shear=shear, bulk=bulk)

    def densities(self, state: Strain) -> Floats:
        distortion, swelling = self._arguments(state)
        return np.cosh(distortion).sum(axis=0) * np.cosh(swelling)

    def compliances(self, state: Strain) -> Floats:
        """How much each cell's log volume would yield to a force on it, were the cell alone."""
        energies = self.weights * self.densities(state)
        return energies.sum() / (energies * self.bulk**2)

    def shortfalls(self, state: Strain) -> Floats:
        """The share ENERGY_FLOOR of the mean density, over each cell's own."""
        densities = self.densities(state)
        return ENERGY_FLOOR * np.average(densities, weights=self.weights) / densities

    def value(self, state: Strain) -> float:
        """The logarithm of the energy."""
        if state.folded:
            return np.inf
        with np.errstate(over="ignore"):
            elastic = np.log((self.weights * self.densities(state)).sum())
        return float(elastic + (self.tension.value(state.points) if self.tension else 0))

    def derivatives(self, state: Strain, braces: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """Of `value`: the gradient (vertices, dim), and a positive Hessian as the dim × dim blocks of `pattern`.

        `braces` multiply each cell's part in the Hessian. They shorten a step there, and leave the minimum where it is.
        """
        dim, q, k = self.rest.dim, self.shear, self.bulk
        distortion, swelling = self._arguments(state)
        if not abs(distortion).max() + abs(swelling).max() < LARGEST_EXPONENT:
            raise ConvergenceError("The embedding's energy overflows: some cells are flat to round-off.")
        cosh, sinh = np.cosh(distortion), np.sinh(distortion)
        shape, slope = cosh.sum(axis=0), q * (sinh - sinh.mean(axis=0))
        size, growth = self.weights * np.cosh(swelling), self.weights * k * np.sinh(swelling)
        total = (shape * size).sum()
        size, growth = size / total, growth / total
        first = slope * size + shape * growth
        mixed = slope * growth - q * q / dim * cosh * size
        second = mixed + mixed[:, None] + shape * size * (k * k + (q / dim) ** 2)
        second[range(dim), range(dim)] += q * q * cosh * size
        gradient, blocks = np.zeros_like(state.points), np.zeros((len(self.pattern.columns), dim, dim))
        if self.tension:
            forces, stiffness = self.tension.derivatives(state.points)
            gradient, blocks = gradient + forces, blocks + stiffness
        decomposition = state.sigma, state.left, state.turned
        kernels.assemble(
            axes(dim),
            self.rest.cells,
            self.pattern.slots,
            *decomposition,
            first,
            second,
            braces * np.ones(len(shape)),
            gradient,
            blocks,
        )
        return gradient, blocks

    def _arguments(self, state: Strain) -> tuple[Floats, Floats]:
        swelling = state.swelling
        return self.shear * (state.logs - swelling / self.rest.dim), self.bulk * (swelling - self.bias)
