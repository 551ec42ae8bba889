"""What a flow's Jacobians show about it, beside what the paper's bound (3) predicts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.maps.base import Map

PROBES = 2_048


@dataclass(frozen=True)
class Regularity:
    """Measurements at `probes` evenly spread points of the reference. None of them is a guaranteed bound.

    det_range        the least and the largest det J, from the variational equation
    stretch          the largest ‖J‖, which the Lipschitz constant along paths can only exceed
    inverse_stretch  the largest ‖J⁻¹‖, likewise for the inverse
    round_trip       the largest |g⁻¹(g(x)) − x|, in the user's units
    gradient_norm    L, the largest ‖∇v‖ that was seen
    gronwall         exp ∫ max ‖∇v‖ dt, the sharper form of (3)

    A finite element velocity jumps slightly across faces, and an analytic one is only sampled. So `gronwall` and
    `paper_bound` estimate bound (3) of the true flow.
    """

    probes: int
    det_range: tuple[float, float]
    stretch: float
    inverse_stretch: float
    round_trip: float
    gradient_norm: float
    gronwall: float

    @property
    def paper_bound(self) -> float:
        """Bound (3) as the paper states it: e^L, for both the map and its inverse."""
        return _exp(self.gradient_norm)

    @classmethod
    def measured(cls, g: Map, probes: Floats, times: Floats, gradient_norms: Floats) -> Regularity:
        """`gradient_norms` are the largest ‖∇v‖ at each of `times`."""
        jacobians = g.jacobian(probes)
        determinants, stretches = np.linalg.det(jacobians), np.linalg.svd(jacobians, compute_uv=False)
        return cls(
            probes=len(probes),
            det_range=(float(determinants.min()), float(determinants.max())),
            stretch=float(stretches.max()),
            inverse_stretch=float(1 / stretches.min()),
            round_trip=float(np.linalg.norm(g.inverse(g(probes)) - probes, axis=1).max()),
            gradient_norm=float(gradient_norms.max()),
            gronwall=_exp(float(np.trapezoid(gradient_norms, times))),
        )


def _exp(exponent: float) -> float:
    return float(np.exp(exponent)) if exponent < 700 else np.inf
