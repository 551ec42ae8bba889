"""From a coarse point set to a fine one with the same low frequencies."""

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.core.limits import checked_count
from fem_flow.core.random import Seed, generator
from fem_flow.points.torus_points import torus_points, wrapped

RADIUS = 0.7  # of a family, in spacings of the fine set


def refine(points: ArrayLike, n: int, rng: Seed = None) -> Floats:
    """n points of the torus, in families of up to 2^dim about each given point, listed family by family.

    A family is a regular figure, turned at random. Its offsets sum to zero, so the Fourier transform at ω changes
    by O(|ω|²) and not by O(|ω|).
    """
    parents, rng = torus_points(points), generator(rng)
    count, dim = parents.shape
    n = checked_count("n", n, np.iinfo(np.int64).max)
    if not count <= n <= count << dim:
        raise InputError(f"{count:,} points refine to between {count:,} and {count << dim:,} points, not to {n:,}.")
    sizes = np.diff(np.arange(count + 1) * n // count)
    figures = np.zeros((count, 1 << dim, dim))
    for size in np.unique(sizes):
        figures[sizes == size, :size] = _figure(size, dim)
    children = parents[:, None] + figures @ (RADIUS * n ** (-1 / dim) * _turns(count, dim, rng))
    return wrapped(children[np.arange(1 << dim) < sizes[:, None]])


def _figure(size: int, dim: int) -> Floats:
    """Unit vectors that sum to zero: a regular polygon, or in space a spiral from pole to pole, centred."""
    if dim == 2:
        angles = 2 * np.pi * np.arange(size) / size
        corners = np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        heights, angles = 1 - (2 * np.arange(size) + 1) / size, np.pi * (3 - np.sqrt(5)) * np.arange(size)
        girths = np.sqrt(1 - heights**2)
        corners = np.column_stack([girths * np.cos(angles), girths * np.sin(angles), heights])
    return corners - corners.mean(axis=0)


def _turns(count: int, dim: int, rng: np.random.Generator) -> Floats:
    if dim == 3:
        from scipy.spatial.transform import Rotation

        return Rotation.random(count, rng=rng).as_matrix()
    angles = rng.uniform(0, 2 * np.pi, count)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.column_stack([cos, sin, -sin, cos]).reshape(count, 2, 2)
