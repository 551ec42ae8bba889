"""The result of a walk."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fem_flow.core.arrays import Floats, frozen
from fem_flow.walks.diagnostics import diagnostic
from fem_flow.walks.verdict import Finding, Setting, judge

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from xarray import Dataset

SETTINGS = ("walk", "acceptance", "radius", "thin", "warmup", "lazy")


@dataclass(frozen=True, eq=False, repr=False)
class Chains:
    """The draws of a walk. The diagnostics and the verdict are computed when they are first read.

    Attributes:
        draws: The kept positions, as (chains, draws, dim).
        walk: The name of the walk.
        acceptance: The share of the steps that moved.
        radius: That of the ball walk's steps, or None for hit-and-run.
        thin: The steps from one draw to the next.
        warmup: The steps of each chain that were discarded.
        lazy: Whether the walk stayed put at half of its steps.
    """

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
    setting: Setting = Setting()  # noqa: RUF009, as it is immutable
    """What the verdict needs to know of the body and the density."""

    def __post_init__(self) -> None:
        vars(self).update(draws=frozen(self.draws))

    def __reduce__(self) -> tuple:
        known = {name: value for name, value in vars(self).items() if name == "_finding"}
        return Chains, tuple(getattr(self, field.name) for field in fields(self)), known

    def __repr__(self) -> str:
        chains, draws, dim = self.draws.shape
        return f"<{self.walk}: {chains} chains of {draws:,} draws in {dim}D, acceptance {self.acceptance:.3g}>"

    @property
    def steps(self) -> int:
        """Made by each chain, warm-up included."""
        return self.warmup + self.draws.shape[1] * self.thin

    @cached_property
    def ess(self) -> Floats:
        """(dim,): the estimated bulk effective sample size of each coordinate, over all chains."""
        return frozen(diagnostic("ess", self.draws) * (self.acceptance > 0))

    @cached_property
    def rhat(self) -> Floats:
        """(dim,): the rank-normalised split R-hat of each coordinate. NaN for a single chain."""
        return frozen(diagnostic("rhat", self.draws))

    @property
    def ess_bound(self) -> float | None:
        """A proved least effective sample size, for the mean of any function.

        It is known for the ball walk in a Domain, with no density and no map, and is None otherwise.
        """
        return self._finding.ess_bound

    @property
    def converged(self) -> bool:
        """Whether the run was long enough: proved if there is an `ess_bound`, and otherwise only tested."""
        return self._finding.converged

    @property
    def verdict(self) -> str:
        """What is known of the run's mixing, and the cause and the remedy if it has not mixed."""
        return self._finding.verdict

    def to_dict(self) -> dict[str, Any]:
        """Everything but the draws, ready for JSON. A figure that is undefined or infinite is None."""
        chains, draws, _ = self.draws.shape
        ess, rhat = ([float(v) if np.isfinite(v) else None for v in values] for values in (self.ess, self.rhat))
        counts = {"chains": chains, "draws": draws, "steps": self.steps, "ess": ess, "rhat": rhat}
        return {name: getattr(self, name) for name in SETTINGS} | counts | self._finding._asdict()

    def to_arviz(self) -> Dataset:
        """The draws as every version of ArviZ takes them: a variable x, with the dimensions chain, draw and axis."""
        from xarray import Dataset  # it comes with ArviZ

        names = ("chain", "draw", "axis")
        return Dataset(
            {"x": (names, self.draws.copy())}, dict(zip(names, map(np.arange, self.draws.shape), strict=True))
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the first two coordinates of the draws, with a colour for each chain, and return the axes.

        Args:
            ax: matplotlib's axes. By default new ones are made.
        """
        from fem_flow.core.drawing import new_axes
        from fem_flow.walks.drawing import draw_chains

        return draw_chains(ax or new_axes(), self.draws, self.setting.domain)

    @cached_property
    def _finding(self) -> Finding:
        return judge(self)
