"""R-hat and the effective sample size. They can show that chains have not mixed, never that they have."""

import numpy as np

from fem_flow.core.arrays import Floats

# The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
MAX_RHAT = 1.01
MIN_ESS = 400
DISAGREEING_RHAT = 1.2  # above which chains are in different places, and not only short of draws
LEAST_DRAWS = 4


def diagnostic(name: str, values: Floats) -> Floats:
    """ArviZ's "ess" or "rhat" of each column of (chains, draws, columns). NaN where it is undefined."""
    chains, draws, columns = values.shape
    if chains < (2 if name == "rhat" else 1) or draws < LEAST_DRAWS:
        return np.full(columns, np.nan)
    from arviz_stats.base import array_stats

    with np.errstate(divide="ignore", invalid="ignore"):  # chains that never move have no variance
        return np.array([float(getattr(array_stats, name)(values[..., column])) for column in range(columns)])
