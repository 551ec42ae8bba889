"""The result of a walk, and its diagnostics."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats, frozen

# The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
MAX_RHAT = 1.01
MIN_ESS = 400
LEAST_DRAWS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Chains:
    """The draws of a walk. Diagnostics are computed when they are first read."""

    draws: Floats
    """(chains, draws, dim), in the user's coordinates."""
    walk: str
    acceptance: float
    """The share of steps that moved. A lazy walk's is at most about a half."""
    radius: float | None
    """Of the ball walk's steps."""
    thin: int
    warmup: int
    """The steps that each chain made before those that count."""
    lazy: bool

    def __post_init__(self) -> None:
        vars(self).update(draws=frozen(self.draws))

    def __reduce__(self) -> tuple:
        return Chains, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        chains, draws, dim = self.draws.shape
        return f"<{self.walk}: {chains} chains of {draws:,} draws in {dim}D, acceptance {self.acceptance:.3g}>"

    @property
    def steps(self) -> int:
        """Made by each chain, warm-up included."""
        return self.warmup + self.draws.shape[1] * self.thin

    @cached_property
    def ess(self) -> Floats:
        """(dim,): the bulk effective sample size of each coordinate, over all chains."""
        return frozen(self._diagnostic("ess", least_chains=1) * (self.acceptance > 0))

    @cached_property
    def rhat(self) -> Floats:
        """(dim,): the rank-normalised split R-hat of each coordinate. NaN for a single chain."""
        return frozen(self._diagnostic("rhat", least_chains=2))

    @property
    def converged(self) -> bool:
        """Whether the diagnostics pass. They can show that a walk has not mixed, never that it has."""
        return bool(self.rhat.max() <= MAX_RHAT and self.ess.min() >= MIN_ESS)

    @property
    def verdict(self) -> str:
        """What the diagnostics say, and what to do if they fail."""
        if self.acceptance == 0:
            return "Not mixed: no chain ever moved. Start further from the boundary, or take smaller steps."
        if len(self.draws) < 2 or self.draws.shape[1] < LEAST_DRAWS:
            return f"Unknown: R-hat needs at least 2 chains of {LEAST_DRAWS} draws."
        rhat, ess = self.rhat.max(), self.ess.min()
        figures = f"R-hat is {rhat:.3f} (at most {MAX_RHAT} passes) and ESS is {ess:,.0f} (at least {MIN_ESS} passes)"
        if self.converged:
            return f"The diagnostics pass: {figures}."
        if rhat <= 1.2:
            return f"Not mixed yet: {figures}. Take more draws, or raise thin."
        return (
            f"Not mixed: {figures}. The chains disagree, as when a neck or a gap between parts holds them apart. "
            "Walk for longer, with larger steps, or through a map."
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything but the draws, ready for JSON. A figure that is undefined or infinite is None."""
        chains, draws, _ = self.draws.shape
        settings = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        ess, rhat = ([float(v) if np.isfinite(v) else None for v in values] for values in (self.ess, self.rhat))
        diagnostics = {"ess": ess, "rhat": rhat, "converged": self.converged, "verdict": self.verdict}
        return {**settings, "chains": chains, "draws": draws, "steps": self.steps, **diagnostics}

    def _diagnostic(self, name: str, least_chains: int) -> Floats:
        chains, draws, dim = self.draws.shape
        if chains < least_chains or draws < LEAST_DRAWS:
            return np.full(dim, np.nan)
        from arviz_stats.base import array_stats

        with np.errstate(divide="ignore", invalid="ignore"):  # chains that never move have no variance
            return np.array([float(getattr(array_stats, name)(self.draws[..., axis])) for axis in range(dim)])
