"""From a coarse point set to a fine one with the same low frequencies."""

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_count
from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.random import Seed, generator
from fem_flow.points.torus_points import torus_points, wrapped

RADIUS = 0.7  # of a family, in spacings of the fine set


def refine(points: ArrayLike, n: int, rng: Seed = None) -> Floats:
    """n points of the torus, in families of up to 2^dim about each given point, listed family by family.

    A family is a regular figure, turned at random. Its offsets sum to zero, so the Fourier transform at ω changes
    by O(|ω|²) and not by O(|ω|).

    Args:
        points: The coarse points, in the torus [0, 1)^dim.
        n: How many fine points to make.
        rng: A seed or a `numpy.random.Generator`.
    """
    parents, rng = torus_points(points), generator(rng)
    count, dim = parents.shape
    n = checked_count("n", n, np.iinfo(np.int64).max)
    if not count <= n <= count << dim:
        raise InputError(f"{count:,} points refine to between {count:,} and {count << dim:,} points, not to {n:,}.")
    sizes = np.diff(np.arange(count + 1) * n // count)
    figures = np.zeros((sizes.max() + 1, sizes.max(), dim))
    for size in (sizes.min(), sizes.max()):
        figures[size, :size] = RADIUS * n ** (-1 / dim) * _figure(size, dim)
    return wrapped(_children(axes(dim), parents, sizes, figures, _turns(count, dim, rng)))


@kernel
def _children(axes: Axes, parents: Floats, sizes: Ints, figures: Floats, turns: Floats) -> Floats:
    children, child = np.empty((sizes.sum(), len(axes))), 0
    for parent, size in enumerate(sizes):
        for corner in range(size):
            for a in range(len(axes)):
                children[child, a] = parents[parent, a]
                for b in range(len(axes)):
                    children[child, a] += turns[parent, a, b] * figures[size, corner, b]
            child += 1
    return children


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
