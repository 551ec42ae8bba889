"""The formulas of docs/theorem.md, in logarithms where a high dimension would overflow them."""

from math import ceil, exp, inf, log, sqrt

from fem_flow.geometry.bodies.convex import log_unit_ball_volume
from fem_flow.walks.gap.length import MOST_USEFUL_GAP


def overlap_rate(dim: int) -> float:
    """κ: unit balls whose centres are d apart differ by at most κ·d of their volume."""
    return exp(log_unit_ball_volume(dim - 1) - log_unit_ball_volume(dim))


def conductance_bound(dim: int, length: float, radius: float) -> float:
    """Of the walk that is not lazy, for sets above the measure of the boundary layer. `length` is L·D."""
    return radius / (4 * (overlap_rate(dim) * length + 2 * radius))


def theorem_steps(dim: int, length: float, radius: float, epsilon: float, warmness: float) -> float:
    """Bound A, for the lazy walk with the theorem's own radius."""
    lazy_conductance = conductance_bound(dim, length, radius) / 2
    return _whole(2 * log(2 * warmness / epsilon) / lazy_conductance / lazy_conductance) if lazy_conductance else inf


def gap_bound(dim: int, log_volume: float, length: float, radius: float, seam: float = 0.0) -> float:
    """Bound B, which needs a radius above twice the seam."""
    pieces = max(1, _whole(length / (radius - 2 * seam)))
    return exp(log_filling(dim, log_volume, radius) - (dim + 2) * log(pieces))


def gap_estimate(dim: int, eigenvalue: float, radius: float) -> float:
    """The diffusion limit, which holds for steps that are shorter than every neck is wide."""
    return radius * radius * eigenvalue / (2 * (dim + 2))


def steps_from_gap(gap: float, epsilon: float, warmness: float) -> float:
    """The total variation after t steps is at most ½·√(M − 1)·exp(−gap·t)."""
    distance = sqrt(warmness - 1) / 2
    if distance <= epsilon:
        return 0
    return _whole(log(distance / epsilon) / min(gap, MOST_USEFUL_GAP)) if gap else inf


def log_filling(dim: int, log_volume: float, radius: float) -> float:
    """The logarithm of V/(ωₙ·rⁿ)."""
    return log_volume - log_unit_ball_volume(dim) - dim * log(radius)


def _whole(count: float) -> float:
    """Rounded up; an int, unless it is too large for a float's digits to count."""
    return ceil(count) if count < 2**53 else count
