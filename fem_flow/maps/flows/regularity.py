"""What a flow's Jacobians show about it, beside what the paper's bound (3) predicts."""

from dataclasses import dataclass

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.maps.base import Map

PROBES = 2_048
LEAST_KEPT = 0.6  # of the volume. On a coarse mesh of a thin shape, a ring would take the limbs, where ∇v is largest.
FEWER_RINGS = 2  # than the binary logarithm of the number of cells across: 2,000 triangles leave out 3 rings


@dataclass(frozen=True)
class Regularity:
    """Measurements at evenly spread points of the reference. None of them is a guaranteed bound.

    On a mesh, the stretches and ‖∇v‖ leave out the cells at the rim. A finite element velocity jumps slightly across
    faces, and an analytic one is only sampled. So `gronwall` and `paper_bound` estimate bound (3) of the true flow.

    Attributes:
        probes: The number of points.
        det_range: The least and the largest det J.
        stretch: The largest ‖J‖, which the Lipschitz constant along paths can only exceed.
        inverse_stretch: The largest ‖J⁻¹‖, likewise for the inverse.
        round_trip: The largest |g⁻¹(g(x)) − x|, in the user's units.
        gradient_norm: L, the largest ‖∇v‖ that was seen.
        log_gronwall: ∫ max ‖∇v‖ dt.
    """

    probes: int
    det_range: tuple[float, float]
    stretch: float
    inverse_stretch: float
    round_trip: float
    gradient_norm: float
    log_gronwall: float

    @property
    def gronwall(self) -> float:
        """exp ∫ max ‖∇v‖ dt, the sharper form of (3)."""
        return _exp(self.log_gronwall)

    @property
    def paper_bound(self) -> float:
        """Bound (3) as the paper states it: e^L, for both the map and its inverse."""
        return _exp(self.gradient_norm)

    @classmethod
    def measured(
        cls, g: Map, probes: Floats, durations: Floats, gradient_norms: Floats, clear: Bools | None = None
    ) -> Regularity:
        """`gradient_norms` are the largest ‖∇v‖ over these `durations`, which add up to 1.

        The stretch is taken at the probes that are `clear`, if there are any.
        """
        jacobians = g.jacobian(probes)
        determinants, stretches = np.linalg.det(jacobians), np.linalg.svd(jacobians, compute_uv=False)
        stretches = stretches[clear] if clear is not None and clear.any() else stretches
        return cls(
            probes=len(probes),
            det_range=(float(determinants.min()), float(determinants.max())),
            stretch=float(stretches.max()),
            inverse_stretch=float(1 / stretches.min()),
            round_trip=float(np.linalg.norm(g.inverse(g(probes)) - probes, axis=1).max()),
            gradient_norm=float(gradient_norms.max()),
            log_gronwall=float(durations @ gradient_norms),
        )


def clear_of_rim(mesh: Mesh, inner: bool = False) -> Bools:
    """The cells in which ∇v is measured, or those that are a ring further in if `inner`.

    The slight corner between two facets of a smooth boundary spoils ∇v beside it by an amount that no refinement
    lessens. That error dies away by a like factor with each ring of cells, so a finer mesh leaves out more rings.
    """
    topology = mesh.topology
    cells, near, kept = topology.cells, np.zeros(topology.cells.max() + 1, bool), np.ones(len(topology.cells), bool)
    near[topology.boundary_vertices] = True
    for _ in range(int(np.log2(len(cells)) / topology.dim) - FEWER_RINGS):
        if mesh.volumes[clear := ~near[cells].any(axis=1)].sum() < LEAST_KEPT * mesh.volume:
            break
        kept, near[cells[~clear]] = np.asarray(clear), True
    return np.asarray(~near[cells].any(axis=1)) if inner else kept


def _exp(exponent: float) -> float:
    return float(np.exp(exponent)) if exponent < 700 else np.inf
