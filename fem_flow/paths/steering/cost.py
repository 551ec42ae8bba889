"""What a path costs: how far its mesh is from moving as a potential flow, and how much that mesh ends up stretched.

A potential flow cannot turn the material, and pays for each turn with shear. For each cell and step, let
G = (E′ − E)·((E′ + E)/2)⁻¹ be the gradient of the motion, where E and E′ hold the cell's edges before and after. Then

    cost = (2/p) log Σ w qᵖ cosh(log J₀)ᵏ  +  Σ_steps (1/Δt) Σ w (μ (tr G)² + μ |curl G|² + ν ‖dev sym G‖²)
           +  (1 + μ) Σ_meshes Δt Σ w (J + 1/J − 2).

F is a cell's deformation from the first mesh to the last, and q = ‖F‖² / (det F)^(2/d). J is the cell's volume over
that in the target, and w its share of the target. As μ grows, the mesh itself moves as a potential flow, and so the
first term becomes the stretch of the flow. The last mesh is the target. The first one's boundary slides on the sphere.
"""

from dataclasses import dataclass
from functools import cached_property
from math import factorial

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import axes
from fem_flow.core.threads import in_parallel
from fem_flow.embedding.elasticity.tension import BoundaryFacets, Shape, Tension
from fem_flow.fem.assembly import Pattern
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.steering import kernels

SHEAR = 0.004  # ν: it only keeps the path from wandering, and any more raises the stretch
POWER = 2  # p: higher ones chase the few cells at corners, which no path can help
BULK = 2  # k: without it, the most stretched cells hide their stretch by changing their volume
WEIGHT_FLOOR = 0.01  # of the mean cell: real outlines force tiny cells, which would otherwise be crushed
TILT, TILT_POWER = 0.5, 8.0  # a barrier on the lean of a solid's facets in the ball, which the cone map pays for
MANY_CELLS = 10_000  # from which a slab's terms take longer than the start of a thread


class Material:
    """The target's mesh, with the tables that every cost on it shares."""

    def __init__(self, target: Mesh) -> None:
        self.target, self.pattern, self.rim = target, Pattern(target.cells), target.topology.boundary_vertices
        weights = target.volumes + WEIGHT_FLOOR * target.volumes.mean()
        self.weights, self.determinants = weights / weights.sum(), target.volumes * factorial(target.dim)
        self.tilt = None
        if target.dim == 3:
            self.tilt = Tension(BoundaryFacets(target, self.pattern), tilt=TILT, power=TILT_POWER)


@dataclass(frozen=True, eq=False)
class Cost:
    """A function of the vertices' positions (times, vertices, dim), with μ = `firmness`."""

    material: Material
    times: Floats
    firmness: float

    @cached_property
    def moduli(self) -> tuple[float, float, float]:
        """The factors of ‖G‖², G:Gᵀ and (tr G)² in the second term."""
        return self.firmness + SHEAR / 2, SHEAR / 2 - self.firmness, self.firmness - SHEAR / self.material.target.dim

    def __call__(self, positions: Floats) -> tuple[float, Floats]:
        """The cost, which is infinite where a cell is inverted, and its gradient along the constraints."""
        material, steps = self.material, np.diff(self.times)
        mesh, slopes = (axes(material.target.dim), material.target.cells), np.zeros((len(steps), *positions[:2].shape))

        def of_slab(k: int) -> float:
            share = (1 + self.firmness) * steps[k]
            volume = kernels.volume_cost(
                *mesh, share * material.weights, material.determinants, positions[k], slopes[k, 0]
            )
            motion = kernels.motion_cost(
                *mesh, material.weights / steps[k], self.moduli, positions[k : k + 2], slopes[k]
            )
            return np.inf if min(volume, motion) < 0 else volume - 2 * share + motion

        each = in_parallel if len(material.weights) > MANY_CELLS else map
        # A step that is too long mostly folds the first mesh, so that one is tried alone.
        if (total := of_slab(0)) == np.inf or (total := total + sum(each(of_slab, range(1, len(steps))))) == np.inf:
            return total, slopes[0]
        stretch, slope, _ = self.stretch(positions)
        if material.tilt:
            shape = Shape(positions[0], material.tilt.skin.facets)
            if (stretch := stretch + material.tilt.of(shape)) < np.inf:
                slope += material.tilt.gradient(shape)
        gradient = np.zeros_like(positions)
        gradient[0] = self._along_sphere(positions[0], slopes[0, 0] + slope)
        np.add(slopes[1:, 0], slopes[:-1, 1], out=gradient[1:-1])
        return total + stretch, gradient

    def stretch(self, positions: Floats) -> tuple[float, Floats, Floats]:
        """The first term, its gradient by the first mesh, and for each cell the metric that makes its stiffness."""
        target, weights, slope = self.material.target, self.material.weights, np.zeros_like(positions[0])
        metrics = np.empty((len(weights), target.dim, target.dim))
        total = kernels.stretch_cost(
            axes(target.dim), target.cells, weights, POWER, BULK, positions[0], positions[-1], slope, metrics
        )
        return 2 / POWER * np.log(total), slope * (2 / POWER / total), metrics * (2 / total)

    def moved(self, positions: Floats, step: Floats) -> Floats:
        """After a step. Near the sphere the first mesh follows arcs, or tiny cells there would hold it back."""
        moved, start = positions + step, positions[0]
        moved[0] = start + (slide := self._along_sphere(start, step[0].copy()))
        before, after = (np.linalg.norm(points, axis=1) + 1e-300 for points in (start, moved[0]))
        on_arc = (before + np.einsum("va,va->v", start, slide) / before) / after
        moved[0] *= (1 + (before / before[self.material.rim[0]]) ** 4 * (on_arc - 1))[:, None]
        return moved

    def _along_sphere(self, points: Floats, vectors: Floats) -> Floats:
        rim = self.material.rim
        normals = points[rim] / np.linalg.norm(points[rim[0]])
        vectors[rim] -= normals * np.einsum("va,va->v", normals, vectors[rim])[:, None]
        return vectors
