"""Random streams."""

import numpy as np

from fem_flow.core.errors import InputError

Seed = int | np.random.Generator | np.random.SeedSequence | None


def generator(rng: Seed) -> np.random.Generator:
    """The generator that an `rng=` argument stands for, as in SciPy."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(f"rng must be a non-negative integer or a numpy.random.Generator, not {rng!r}.") from error
