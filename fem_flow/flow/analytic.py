"""A velocity field that the user wrote, in any dimension, with its checks and its choice of step."""

from collections.abc import Callable
from functools import partial
from threading import RLock

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError, InputError
from fem_flow.core.user_functions import central_differences, values_at
from fem_flow.flow.runge_kutta import flow
from fem_flow.geometry.bodies.frame import Frame

Velocity = Callable[[float, Floats], ArrayLike]

FIRST_STEPS = 60  # and its divisors put a step's end at each round time at which a field may switch
MAX_STEPS = 7_680
DIVERGENCE_SHARE = 1e-7  # of ‖∇v‖: more is no round-off


class AnalyticField:
    """`velocity(t, points)` in the inner coordinates of `frame`. Its gradient is found by central differences."""

    def __init__(self, velocity: Velocity, frame: Frame) -> None:
        if not callable(velocity):
            raise InputError(f"The field must be a function field(t, points), not {velocity!r}.")
        self._given, self._frame, self._lock = velocity, frame, RLock()  # the user's code need not be thread-safe
        self._round_off = 1e-16 + float(np.spacing(abs(frame.origin).max())) / frame.scale
        self._step = np.cbrt(self._round_off)

    def __reduce__(self) -> tuple:
        return AnalyticField, (self._given, self._frame)

    def velocity(self, time: float, points: Floats, finite: bool = True) -> Floats:
        name, given = f"The field, at t = {time:.4g},", partial(self._given, float(time))
        with self._lock:
            return values_at(given, self._frame.to_user(points), name, 1, finite) / self._frame.scale

    def linearised(self, time: float, points: Floats) -> tuple[Floats, Floats]:
        return self.velocity(time, points), central_differences(partial(self.velocity, time), points, self._step)

    def checked_gradient_norm(self, time: float, points: Floats) -> float:
        """The largest ‖∇v‖ at these points. A divergence that the differences' own error cannot explain is refused."""
        velocities, gradients = self.linearised(time, points)
        coarser = central_differences(partial(self.velocity, time), points, 2 * self._step)
        divergences, norm = np.einsum("nii->n", gradients), np.linalg.norm(gradients, 2, axis=(1, 2)).max()
        noise = 100 * self._step**2 * abs(velocities).max() + DIVERGENCE_SHARE * norm
        excess = abs(divergences) - abs(divergences - np.einsum("nii->n", coarser)) - noise
        if excess.max() > 0:
            row = excess.argmax()
            raise InputError(
                f"The field is not divergence-free: ∇·v = {divergences[row]:.3g} at t = {time:.4g} and "
                f"{self._frame.to_user(points[[row]])[0].tolist()}, so its flow changes volume. Derive it from a "
                "stream function or a curl, or add up shears."
            )
        return float(norm)

    @np.errstate(all="ignore")  # too few steps may overflow, and then simply lose
    def steps_for(self, points: Floats, tolerance: float) -> int:
        """About the fewest equal steps that carry these points from t = 0 to 1 within the tolerance."""

        def images(steps: int) -> Floats:
            return flow(partial(self.velocity, finite=False), np.arange(steps + 1) / steps, points)

        steps, coarse = FIRST_STEPS, images(FIRST_STEPS)
        while not (error := abs((fine := images(2 * steps)) - coarse).max()) <= 0.9 * tolerance:
            if steps >= MAX_STEPS or (steps >= MAX_STEPS / 16 and not np.isfinite(error)):
                cause = f"is off by {error:.1e}" if np.isfinite(error) else "is NaN or infinite"
                raise ConvergenceError(
                    f"The flow {cause} after {steps:,} steps. The field must be smooth and finite wherever it takes "
                    "the reference. Scale it down, or raise the tolerance."
                )
            steps, coarse = 2 * steps, fine
        fewer = [count for count in range(1, steps) if steps % count == 0] if steps == FIRST_STEPS else []
        return next((count for count in fewer if abs(images(count) - fine).max() <= 0.9 * tolerance), steps)
