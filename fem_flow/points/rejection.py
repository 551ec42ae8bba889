"""Points of a given density, by rejection under an envelope.

The largest value seen is no bound on a function, so the envelope is on trial. Every proposal is checked against it,
and one that exceeds it voids the whole sample, which is drawn again from the same proposals under a higher envelope.
A sample that stands is point for point the one that any true bound of that height would have given. What escapes is
a peak so narrow that none of the proposals, nor of the `PILOT` points tried first, falls on it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.errors import InputError
from fem_flow.core.user_functions import Density, density_at, require_mass
from fem_flow.points.sequences import Sequence
from fem_flow.points.warps import Warp

PILOT = 1 << 18  # fewer from 32 dimensions up
PILOT_ROUNDS = 16  # made only while the density has been zero throughout
HEADROOM = 1.25


class EnvelopeRaised(Exception):
    """The points drawn so far are void."""


class Envelope:
    """A constant that is held to lie above the density on the images of a warp. A given `bound` is not on trial."""

    def __init__(self, warp: Warp, density: Density, bound: float | None, pilot: Sequence) -> None:
        self._warp, self._density, self._given = warp, density, bound is not None
        self.mean = largest = 0.0
        for tried in range(1, PILOT_ROUNDS + 1):
            chunks = pilot.branch(tried).through(warp, PILOT // max(warp.width // 16, 1))
            values = np.concatenate([density_at(density, points) for points in chunks])
            self.mean, largest = values.mean() / tried, values.max()
            if largest:
                break
        require_mass(values)
        self.height = HEADROOM * largest if bound is None else bound

    def warp(self) -> Warp:
        """The warp with one more coordinate, the height at which a proposal meets the density."""
        taller = replace(self._warp, width=self._warp.width + 1, route=f"{self._warp.route}, then rejection")
        return taller.keeping(self._is_under, min(self.mean / self.height, 1.0))

    def _is_under(self, points: Floats, cube: Floats) -> Bools:
        values = density_at(self._density, points)
        if (largest := values.max()) > self.height:
            if self._given:
                raise InputError(
                    f"The density is {largest:.6g} at {points[values.argmax()].tolist()}, above density_bound = "
                    f"{self.height:.6g}. Raise the bound, or leave it out."
                )
            self.height = HEADROOM * largest
            raise EnvelopeRaised
        return cube[:, self._warp.width] * self.height < values


def until_it_stands[Result](draw: Callable[[], Iterator[Floats]], use: Callable[[Iterator[Floats]], Result]) -> Result:
    """`use(draw())`, begun again whenever an envelope is raised.

    Each new start lowers the acceptance by the factor `HEADROOM`, so the limit on proposals ends the loop.
    """
    while True:
        try:
            return use(draw())
        except EnvelopeRaised:
            continue
