"""What every map that is a flow offers."""

from abc import abstractmethod

from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_time
from fem_flow.core.arrays import Floats
from fem_flow.maps.base import Map
from fem_flow.maps.flows.regularity import Regularity


class FlowMap(Map):
    """The time-one map of a flow Φ(t, x), which may also be stopped on the way."""

    def __call__(self, points: ArrayLike, t: float = 1.0) -> Floats:
        """Φ: where points are at a time.

        Args:
            points: (…, dim), in the reference.
            t: A time from 0 to 1.
        """
        return Map.__call__(self.stopped(checked_time(t)), points)

    def jacobian(self, points: ArrayLike, t: float = 1.0) -> Floats:
        """∇Φ at a time, as (…, dim, dim).

        Args:
            points: (…, dim), in the reference.
            t: A time from 0 to 1.
        """
        return Map.jacobian(self.stopped(checked_time(t)), points)

    @abstractmethod
    def velocity(self, points: ArrayLike, t: float) -> Floats:
        """The velocity v at a time, as (…, dim).

        Args:
            points: (…, dim), in Ω_t.
            t: A time from 0 to 1.
        """

    @property
    @abstractmethod
    def regularity(self) -> Regularity:
        """The measured det J, stretch and ‖∇v‖, and the paper's bound (3) as estimated from those."""

    @abstractmethod
    def stopped(self, time: float) -> Map:
        """For the package itself: the map onto Ω_t, which still names Ω_1 as its `domain`."""
