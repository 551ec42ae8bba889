"""How long the ball walk takes to mix in the image of a map: two proved bounds and a practical estimate."""

from dataclasses import dataclass, field, fields
from math import inf, log, pi
from typing import Any

import numpy as np

from fem_flow.core.arguments import checked_positive
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.fem.eigen import neumann_eigenvalue
from fem_flow.geometry.bodies.convex import Ball, Box, Polytope
from fem_flow.geometry.bodies.halfspaces import diameter_of
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.theory import mixing

DEFAULT_RADIUS = 0.1  # times the side of a cube of the domain's volume


def _figure(kind: str, meaning: str) -> Any:
    return field(metadata={"kind": kind, "meaning": meaning})


@dataclass(frozen=True)
class Certificate:
    """Lengths are in the user's units. A figure that does not apply is None, and a note says why."""

    dim: int = _figure("exact", "n, the dimension")
    volume: float = _figure("exact", "V, the domain's volume")
    radius: float = _figure("given", "r, the radius of a step")
    epsilon: float = _figure("given", "ε, the total variation from uniform to reach")
    warmness: float = _figure("given", "M, the most that the start's density exceeds the uniform one by")
    diameter: float = _figure("exact", "D, the reference's diameter")
    isoperimetric_ratio: float = _figure("exact", "R, the reference's boundary area over its volume")
    lipschitz: float = _figure("upper bound", "L, the map's Lipschitz constant")
    inverse_lipschitz: float | None = _figure("upper bound", "Λ, that of its inverse along paths")
    seam: float = _figure("upper bound", "δ, half of the most that the map tears two points apart")
    isoperimetric_constant: float = _figure("lower bound", "2/(L·D), the domain's isoperimetric constant")
    theorem_radius: float | None = _figure("exact", "the radius that bound A takes, ε/(2·M·Λ·R)")
    theorem_conductance: float | None = _figure("lower bound", "the lazy walk's s-conductance at that radius")
    theorem_steps: float | None = _figure("upper bound", "bound A (Theorem 1): lazy steps of that radius to reach ε")
    gap_bound: float = _figure("lower bound", "bound B: the spectral gap at radius r")
    steps_bound: float = _figure("upper bound", "bound B: steps of radius r to reach ε")
    neumann_bound: float | None = _figure("lower bound", "π²/(L·D)², for the first nonzero Neumann eigenvalue")
    neumann_eigenvalue: float | None = _figure("estimate", "λ₁, that eigenvalue, by finite elements")
    gap_estimate: float | None = _figure("estimate", "the spectral gap; too hopeful if r exceeds the narrowest neck")
    steps_estimate: float | None = _figure("estimate", "steps of radius r to reach ε, from the estimated gap")
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON: each figure's `value`, `kind` and `meaning`, then `notes`. An infinite value is None."""
        values = {name: None if value == inf else value for name, value in vars(self).items()}
        figures = {each.name: {"value": values[each.name], **each.metadata} for each in fields(self) if each.metadata}
        return {**figures, "notes": list(self.notes)}

    def __str__(self) -> str:
        lines = [
            f"{each.name:<23}{value:>11.4g}  {each.metadata['kind']:<12} {each.metadata['meaning']}"
            for each in fields(self)
            if each.metadata and (value := getattr(self, each.name)) is not None
        ]
        return "\n".join([*lines, *self.notes])


def certify(g: Map, radius: float | None = None, epsilon: float = 0.01, warmness: float = 10) -> Certificate:
    """Bound and estimate the steps that the ball walk in `g.domain` needs to come within `epsilon` of uniform.

    Args:
        g: A volume-preserving map from a convex reference, with a Lipschitz bound.
        radius: Of the walk's steps. The default is a tenth of the side of a cube of the domain's volume.
        epsilon: The total variation distance to reach.
        warmness: A bound on the start's density over the uniform one. It is V/v for a start uniform on a volume v.
    """
    if not isinstance(g, Map):
        raise InputError(f"certify takes a map, such as elastic_map(domain), not a {type(g).__name__}.")
    if g.lipschitz is None:
        raise InputError(f"A {g.kind} map has no Lipschitz bound, so it proves nothing. Use elastic_map(domain).")
    diameter, ratio = _convex_measures(g.reference)
    dim, scale, lipschitz, seam = g.dim, _side(g.reference), float(g.lipschitz), g.seam
    radius = max(DEFAULT_RADIUS * scale, 4 * seam) if radius is None else checked_positive("radius", radius)
    epsilon, warmness = checked_positive("epsilon", epsilon), checked_positive("warmness", warmness)
    if epsilon >= 1 or warmness < 1:
        raise InputError(f"epsilon must be below 1 and warmness at least 1, not {epsilon} and {warmness}.")
    if radius <= 2 * seam:
        raise InputError(f"The map's seam leaves gaps of up to {2 * seam:.3g}. Give a radius above that.")
    length, log_volume, notes = lipschitz * diameter, dim * log(scale), []

    inverse = small_radius = conductance = lazy_steps = None
    if seam:
        notes.append("The map has a seam, so bound A does not apply, and isoperimetry holds with d − 2δ for d.")
    elif not g.one_to_one:
        notes.append("The map is not known to be one-to-one, as it is not along a slit, so bound A does not apply.")
    else:
        with np.errstate(over="ignore"):
            inverse = float(g.inverse_lipschitz or np.power(lipschitz, dim - 1))
        small_radius = epsilon / (2 * warmness * inverse * ratio)
        conductance = mixing.conductance_bound(dim, length, small_radius) / 2
        lazy_steps = mixing.theorem_steps(dim, length, small_radius, epsilon, warmness)

    eigenvalue = estimate = None
    if isinstance(g.domain, Domain | Ball | Box):
        eigenvalue = neumann_eigenvalue(g.domain)
        estimate = mixing.gap_estimate(dim, log_volume, eigenvalue, radius)
    else:
        notes.append("The domain has no mesh, so there is no eigenvalue and no estimate.")

    gap = mixing.gap_bound(dim, log_volume, length, radius, seam)
    return Certificate(
        dim=dim,
        volume=float(g.reference.volume),
        radius=radius,
        epsilon=epsilon,
        warmness=warmness,
        diameter=diameter,
        isoperimetric_ratio=ratio,
        lipschitz=lipschitz,
        inverse_lipschitz=inverse,
        seam=seam,
        isoperimetric_constant=2 / length,
        theorem_radius=small_radius,
        theorem_conductance=conductance,
        theorem_steps=lazy_steps,
        gap_bound=gap,
        steps_bound=mixing.steps_from_gap(gap, epsilon, warmness),
        neumann_bound=None if seam else (pi / length) ** 2,
        neumann_eigenvalue=eigenvalue,
        gap_estimate=estimate,
        steps_estimate=None if estimate is None else mixing.steps_from_gap(estimate, epsilon, warmness),
        notes=tuple(notes),
    )


def _side(body: Body) -> float:
    """Of a cube of the body's volume."""
    return float(body.volume ** (1 / body.dim) if isinstance(body, Polytope) else body.inner_frame.scale)


def _convex_measures(reference: Body) -> tuple[float, float]:
    """The diameter and the isoperimetric ratio."""
    from scipy.spatial import ConvexHull

    if isinstance(reference, Ball | Box | Polytope):
        return reference.diameter, reference.isoperimetric_ratio
    if isinstance(reference, Domain) and (hull := ConvexHull(reference.inner_boundary[0])).volume <= 1 + 1e-9:
        scale = reference.inner_frame.scale
        return diameter_of(hull.points[hull.vertices]) * scale, float(hull.area / scale)
    raise ShapeError("The theorem needs a convex reference, and this map's is not. Use elastic_map(g.domain).")
