"""What a bound below the gap proves about a run: when its start is forgotten, and what its draws are worth."""

from math import atanh, ceil, inf, log, log1p, tanh
from typing import NamedTuple

from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.gap.bracket import gap_bracket, log_ball_volume

FORGOTTEN = 1e-3  # the total variation from uniform at which a chain has forgotten its start
MOST_USEFUL_GAP = 0.78  # the spectrum may reach down to −0.22, so a larger gap proves no more


class Pace(NamedTuple):
    gap: float
    """A bound below that of the walk, lazy or not."""
    settling: float
    """The steps after which a chain has forgotten any start. It is infinite if the bound is 0."""

    @classmethod
    def of(cls, domain: Domain, radius: float, lazy: bool) -> Pace:
        if not (bound := min(gap_bracket(domain, radius).lower, MOST_USEFUL_GAP)):
            return cls(0.0, inf)
        gap, log_warmness = bound / (1 + lazy), max(-log(bound) - log_ball_volume(domain, radius), 0)
        # A chain must first move, and is then warm.
        return cls(gap, ceil(log(2 / FORGOTTEN) / gap) + ceil((log_warmness / 2 - log(FORGOTTEN)) / gap))

    def worth(self, thin: int) -> float:
        """(1 − ρ)/(1 + ρ) for ρ = (1 − gap)^thin: the least that a settled draw is worth, in independent ones."""
        return tanh(-thin * log1p(-self.gap) / 2)

    def thinning_for(self, worth: float) -> float:
        return ceil(-2 * atanh(worth) / log1p(-self.gap)) if self.gap else inf
