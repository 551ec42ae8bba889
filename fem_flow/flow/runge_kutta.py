"""The classical Runge–Kutta method, of order 4, for a flow and its variational equation.

    ∂ₜΦ = v(t, Φ),    ∂ₜ∇Φ = ∇v(t, Φ) ∇Φ.

Both take the same stages, so the Jacobian is the exact derivative of the discrete flow.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import copysign

from fem_flow.core.arrays import Floats

State = Sequence[Floats]

NODES = (0.0, 0.5, 0.5, 1.0)
WEIGHTS = (1 / 6, 1 / 3, 1 / 3, 1 / 6)
NUDGE = 1e-14  # the ends of a step are sampled from inside it, so that a field may switch between two steps


def step(rates: Callable[..., State], start: float, end: float, state: State, first: State | None = None) -> State:
    """One step for the arrays in `state`, whose derivatives are `rates(t, *state)`. `first` is those at the start."""
    length, nudge = end - start, copysign(NUDGE, end - start)
    slopes, result = first or rates(start + nudge, *state), state
    for node, weight in zip(NODES, WEIGHTS, strict=True):
        if node:
            trial = [y + node * length * k for y, k in zip(state, slopes, strict=True)]
            slopes = rates(start + nudge + node * (length - 2 * nudge), *trial)
        result = [y + weight * length * k for y, k in zip(result, slopes, strict=True)]
    return result


def flow(velocity: Callable[[float, Floats], Floats], times: Floats, points: Floats) -> Floats:
    """Carry points (n, dim) from the first of `times` to the last, a step for each interval. Times may fall."""
    for start, end in pairwise(times):
        (points,) = step(lambda t, x: [velocity(t, x)], start, end, [points])
    return points


def flow_with_jacobians(
    linearised: Callable[[float, Floats], tuple[Floats, Floats]], times: Floats, points: Floats, jacobians: Floats
) -> tuple[Floats, Floats]:
    """Carry `jacobians` (n, dim, dim) along too. `linearised(t, points)` gives v and ∂vᵢ/∂xⱼ."""

    def rates(t: float, x: Floats, jacobian: Floats) -> State:
        velocity, gradient = linearised(t, x)
        return velocity, gradient @ jacobian

    for start, end in pairwise(times):
        points, jacobians = step(rates, start, end, [points, jacobians])
    return points, jacobians
