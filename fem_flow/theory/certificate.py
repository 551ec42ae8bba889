"""How long the ball walk takes to mix: bounds on both sides of its gap, beside what the paper's theorem gives."""

from dataclasses import dataclass, field, fields
from math import exp, inf, log, pi
from typing import TYPE_CHECKING, Any

import numpy as np

from fem_flow.core.arguments import checked_positive
from fem_flow.core.errors import InputError
from fem_flow.fem.eigen import neumann_eigenvalue
from fem_flow.geometry.bodies.convex import Ball, Box
from fem_flow.geometry.bodies.halfspaces import diameter_of
from fem_flow.geometry.bodies.polytope import Polytope
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.theory import mixing
from fem_flow.walks.gap.bracket import WIDEST, Bracket, gap_bracket

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_RADIUS = 0.1  # times the side of a cube of the domain's volume
WIDEST_WITH_ESTIMATE = 100  # a grid that gives a wider bracket is too coarse for an estimate of its own


def _figure(kind: str, meaning: str) -> Any:
    return field(metadata={"kind": kind, "meaning": meaning})


def _optional(kind: str, meaning: str) -> Any:
    return field(default=None, metadata={"kind": kind, "meaning": meaning})


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate:
    """Bounds on how fast the ball walk mixes. Printing it gives a table of its figures, with the kind of each.

    Lengths are in the user's units. A figure that does not apply is None. Those from `map_gap_bound` on need a map with
    a Lipschitz bound.

    Attributes:
        radius: That of a step. `epsilon` and `warmness` are also as given, and `dim` and `volume` are the domain's.
        gap_bound: The best proved lower bound on the spectral gap.
        gap_upper_bound: A proved upper bound on it. The two together are the bracket.
        gap_estimate: An estimate of the gap, always within the bracket.
        steps_bound: An upper bound on the steps to come within `epsilon` of uniform. It is infinite if `gap_bound` is
            0.
        steps_estimate: Those steps, from `gap_estimate`.
        risk: The chance that a false `gap_bound` would pass its test: 10⁻⁹ on over 3,000 cells, and otherwise 0.
        map_gap_bound: Bound B: a lower bound on the gap by the paper's route, from the map alone.
        diameter: D, that of the reference.
        isoperimetric_ratio: R, the area of the reference's boundary over its volume.
        lipschitz: L, the map's. `inverse_lipschitz` and `seam` are the map's too.
        isoperimetric_constant: 2/(L·D), a lower bound on the domain's.
        theorem_radius: The radius that bound A takes, which is Theorem 1. It is None if the map has a slit or a seam.
        theorem_conductance: A lower bound on the lazy walk's s-conductance at that radius.
        theorem_steps: Bound A on the lazy steps of that radius.
        neumann_bound: π²/(L·D)², a lower bound on the first nonzero Neumann eigenvalue λ₁. It is None with a seam.
        neumann_eigenvalue: λ₁ by finite elements, which is never below the true value.
        notes: How the bracket was found, and why a figure is missing.
    """

    dim: int = _figure("exact", "n, the dimension")
    volume: float = _figure("exact", "V, the domain's volume")
    radius: float = _figure("given", "r, the radius of a step")
    epsilon: float = _figure("given", "ε, the total variation from uniform to reach")
    warmness: float = _figure("given", "M, the most that the start's density exceeds the uniform one by")
    gap_bound: float = _figure("lower bound", "the spectral gap at radius r")
    gap_estimate: float | None = _figure("estimate", "that gap")
    gap_upper_bound: float = _figure("upper bound", "that gap")
    steps_bound: float = _figure("upper bound", "steps of radius r to reach ε, from gap_bound")
    steps_estimate: float | None = _figure("estimate", "those steps, from gap_estimate")
    risk: float = _figure("upper bound", "the chance that a random test passed a false gap_bound; 0 if none was used")
    map_gap_bound: float | None = _optional("lower bound", "bound B: the gap at radius r, from the map alone")
    diameter: float | None = _optional("exact", "D, the reference's diameter")
    isoperimetric_ratio: float | None = _optional("exact", "R, the reference's boundary area over its volume")
    lipschitz: float | None = _optional("upper bound", "L, the map's Lipschitz constant")
    inverse_lipschitz: float | None = _optional("upper bound", "Λ, that of its inverse along paths")
    seam: float | None = _optional("upper bound", "δ, half of the most that the map tears two points apart")
    isoperimetric_constant: float | None = _optional("lower bound", "2/(L·D), the domain's isoperimetric constant")
    theorem_radius: float | None = _optional("exact", "the radius that bound A takes, ε/(2·M·Λ·R)")
    theorem_conductance: float | None = _optional("lower bound", "the lazy walk's s-conductance at that radius")
    theorem_steps: float | None = _optional("upper bound", "bound A (Theorem 1): lazy steps of that radius to reach ε")
    neumann_bound: float | None = _optional("lower bound", "π²/(L·D)², for the first nonzero Neumann eigenvalue")
    neumann_eigenvalue: float | None = _optional("estimate", "λ₁, that eigenvalue, by finite elements")
    notes: tuple[str, ...] = ()
    domain: Domain | None = field(default=None, compare=False)
    """The one that was certified, if it is a polygon or a solid."""

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON: each figure's `value`, `kind` and `meaning`, then `notes`. An infinite value is None."""
        values = {name: None if value == inf else value for name, value in vars(self).items()}
        figures = {each.name: {"value": values[each.name], **each.metadata} for each in fields(self) if each.metadata}
        return {**figures, "notes": list(self.notes)}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the bounds on the gap against the radius, with this certificate marked, and return the axes.

        Args:
            ax: matplotlib's axes. By default new ones are made.
        """
        from fem_flow.core.drawing import new_axes
        from fem_flow.theory.drawing import draw_bounds

        return draw_bounds(ax or new_axes(), self)

    def __repr__(self) -> str:
        gap = f"gap {self.gap_bound:.3g} to {self.gap_upper_bound:.3g}"
        return f"<Certificate: radius {self.radius:.3g}, {gap}, at most {self.steps_bound:.3g} steps to mix>"

    def __str__(self) -> str:
        lines = [
            f"{each.name:<23}{value:>11.4g}  {each.metadata['kind']:<12} {each.metadata['meaning']}"
            for each in fields(self)
            if each.metadata and (value := getattr(self, each.name)) is not None
        ]
        return "\n".join([*lines, *self.notes])


def certify(g: Domain | Map, radius: float | None = None, epsilon: float = 0.01, warmness: float = 10) -> Certificate:
    """Bound the ball walk's spectral gap from both sides, and the steps that it needs to come near to uniform.

    Args:
        g: A Domain, or any map onto one. A volume-preserving map from a convex reference with a Lipschitz bound adds
            the figures of the paper's theorem, and its domain may be any body, in any dimension.
        radius: Of the walk's steps. The default is a tenth of the side of a cube of the domain's volume.
        epsilon: The total variation distance to reach.
        warmness: A bound on the start's density over the uniform one. It is V/v for a start uniform on a volume v.
    """
    if not isinstance(g, Domain | Map):
        raise InputError(f"certify takes a Domain or a map, not a {type(g).__name__}. Use Domain(shape).")
    body = g.domain if isinstance(g, Map) else g
    scale = _side(g.reference if isinstance(g, Map) and g.preserves_volume else body)
    default = max(DEFAULT_RADIUS * scale, 4 * g.seam if isinstance(g, Map) else 0)
    radius = default if radius is None else checked_positive("radius", radius)
    epsilon, warmness = checked_positive("epsilon", epsilon), checked_positive("warmness", warmness)
    if epsilon >= 1 or warmness < 1:
        raise InputError(f"epsilon must be below 1 and warmness at least 1, not {epsilon} and {warmness}.")
    domain, log_volume = body if isinstance(body, Domain) else None, body.dim * log(scale)
    figures, notes = _theorem(g, log_volume, radius, epsilon, warmness) if isinstance(g, Map) else ({}, [])
    if domain:
        bracket = gap_bracket(domain, radius)
        notes.insert(0, _account(bracket))
    elif "map_gap_bound" in figures:
        bracket = Bracket(0.0, 0.0, exp(min(0.0, mixing.log_filling(body.dim, log_volume, radius))), "crude")
        notes.insert(0, "The domain is no polygon or solid, so gap_bound is the map's and the upper bound is crude.")
    else:
        raise InputError(f"Nothing can be proved, as the map's domain is no polygon or solid. {notes[0]}")
    estimate = bracket.estimate if domain else None
    too_coarse = bracket.width > WIDEST_WITH_ESTIMATE and bracket.upper > 0
    if (figures or too_coarse) and isinstance(body, Domain | Ball | Box):
        figures["neumann_eigenvalue"] = eigenvalue = neumann_eigenvalue(body)
        if too_coarse and eigenvalue:
            estimate = mixing.gap_estimate(body.dim, eigenvalue, radius)
    lower = max(bracket.lower, figures.get("map_gap_bound", 0.0))
    upper = max(bracket.upper, lower)  # they differ by round-off where both are exact
    estimate = None if estimate is None else min(max(estimate, lower), upper)
    return Certificate(
        dim=body.dim,
        volume=float(body.volume),
        radius=radius,
        epsilon=epsilon,
        warmness=warmness,
        gap_bound=lower,
        gap_estimate=estimate,
        gap_upper_bound=upper,
        steps_bound=mixing.steps_from_gap(lower, epsilon, warmness),
        steps_estimate=None if estimate is None else mixing.steps_from_gap(estimate, epsilon, warmness),
        risk=bracket.risk if lower == bracket.lower else 0.0,
        notes=tuple(notes),
        domain=domain,
        **figures,
    )


def _account(bracket: Bracket) -> str:
    note = f"The bracket is {bracket.route}. It is computed in floating point."
    if bracket.upper and bracket.width > WIDEST:
        return f"{note} It is wide, because a grid fine enough for this radius and shape would be too costly."
    return note


def _theorem(
    g: Map, log_volume: float, radius: float, epsilon: float, warmness: float
) -> tuple[dict[str, float], list[str]]:
    """The figures of the paper's route that apply, and a note on those that do not."""
    if g.lipschitz is None or not g.preserves_volume:
        lack = "has no Lipschitz bound" if g.preserves_volume else "does not preserve volume"
        return {}, [f"This map {lack}, so the paper's theorem does not apply. Use elastic_map for that."]
    if (measures := _convex_measures(g.reference)) is None:
        return {}, ["This map's reference is not convex, so the paper's theorem does not apply."]
    (diameter, ratio), lipschitz, seam, dim = measures, float(g.lipschitz), g.seam, g.dim
    length = lipschitz * diameter
    figures = {"diameter": diameter, "isoperimetric_ratio": ratio, "lipschitz": lipschitz, "seam": seam}
    figures["isoperimetric_constant"] = 2 / length
    if radius <= 2 * seam:
        return figures, [f"The map's seam leaves gaps of up to {2 * seam:.3g}, so its bounds need a larger radius."]
    figures["map_gap_bound"] = mixing.gap_bound(dim, log_volume, length, radius, seam)
    if seam:
        return figures, ["The map has a seam, so bound A does not apply, and isoperimetry holds with d − 2δ for d."]
    figures["neumann_bound"] = (pi / length) ** 2
    if not g.one_to_one:
        return figures, ["The map is not known to be one-to-one, as it is not along a slit, so bound A does not apply."]
    with np.errstate(over="ignore"):
        figures["inverse_lipschitz"] = inverse = float(g.inverse_lipschitz or np.power(lipschitz, dim - 1))
    figures["theorem_radius"] = small_radius = epsilon / (2 * warmness * inverse * ratio)
    figures["theorem_conductance"] = mixing.conductance_bound(dim, length, small_radius) / 2
    figures["theorem_steps"] = mixing.theorem_steps(dim, length, small_radius, epsilon, warmness)
    return figures, []


def _side(body: Body) -> float:
    """Of a cube of the body's volume."""
    return float(body.volume ** (1 / body.dim) if isinstance(body, Polytope) else body.inner_frame.scale)


def _convex_measures(reference: Body) -> tuple[float, float] | None:
    """The diameter and the isoperimetric ratio, or None if it is not convex."""
    from scipy.spatial import ConvexHull

    if isinstance(reference, Ball | Box | Polytope):
        return reference.diameter, reference.isoperimetric_ratio
    if isinstance(reference, Domain) and (hull := ConvexHull(reference.inner_boundary[0])).volume <= 1 + 1e-9:
        scale = reference.inner_frame.scale
        return diameter_of(hull.points[hull.vertices]) * scale, float(hull.area / scale)
    return None
