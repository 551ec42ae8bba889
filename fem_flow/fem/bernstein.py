"""Polynomials on simplices in Bernstein form, where de Casteljau's algorithm gives a value and its derivatives at once.

A polynomial of order k has a control value b_α for each multi-index α of barycentric powers with |α| = k. One step,
b_α ← Σᵢ λᵢ b_{α+eᵢ}, lowers the order by one. The last step leaves the value; the controls before it are those of the
gradient, and the ones before those are the Hessian's.
"""

from functools import cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy.special import factorial

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, kernel


@cache
def multi_indices(dim: int, order: int) -> Ints:
    """(nodes, dim + 1), with the first entry falling, so that every lower order is a leading block of rows."""
    choices = combinations_with_replacement(range(dim + 1), order)
    return np.array([[choice.count(corner) for corner in range(dim + 1)] for choice in choices])


def rows_of(indices: Ints, order: int) -> Ints:
    """Where each of an array of multi-indices stands in `multi_indices`."""
    table = multi_indices(indices.shape[-1] - 1, order)
    digits = (order + 1) ** np.arange(indices.shape[-1])[::-1]
    return np.searchsorted(-table @ digits, -indices @ digits)


@cache
def controls_from_nodes(dim: int, order: int) -> Floats:
    """The matrix from values at the nodes α/k to control values."""
    powers = multi_indices(dim, order)
    at_nodes = ((powers[:, None] / order) ** powers).prod(axis=2) * factorial(order) / factorial(powers).prod(axis=1)
    return np.linalg.inv(at_nodes)


def derivatives(
    order: int, controls: Floats, dofs: Ints, cells: Ints, weights: Floats, slopes: Floats, second: bool = False
) -> tuple[Floats, Floats, Floats]:
    """Values, gradients and, if `second`, Hessians of the piecewise polynomial with `controls[dofs[cell]]`.

    Each point has a cell, barycentric `weights` (n, dim + 1), and the gradients of those, `slopes` (n, dim + 1, dim).
    """
    count, _, dim = slopes.shape
    results = np.empty(count), np.empty((count, dim)), np.zeros((count if second else 0, dim, dim))
    _de_casteljau(axes(dim), *_tables(dim, order), controls, dofs, cells, weights, slopes, *results)
    return results


@cache
def _tables(dim: int, order: int) -> tuple[Ints, Ints]:
    """The number of controls at each order, and the row of α + eᵢ for each α."""
    raised = multi_indices(dim, order - 1)[:, None] + np.eye(dim + 1, dtype=int)
    return np.array([comb(level + dim, dim) for level in range(order + 1)]), rows_of(raised, order).astype(np.uint8)


@kernel
def _de_casteljau(
    axes: Axes,
    counts: Ints,
    raised: Ints,
    controls: Floats,
    dofs: Ints,
    cells: Ints,
    weights: Floats,
    slopes: Floats,
    values: Floats,
    gradients: Floats,
    hessians: Floats,
) -> None:
    dim, order = len(axes), len(counts) - 1
    b = np.empty(counts[order])
    for n in range(len(cells)):
        cell = np.uint32(cells[n])
        offset = controls[np.uint32(dofs[cell, 0])]  # taken out, so that derivatives in a tiny cell keep their digits
        for j in range(len(b)):
            b[j] = controls[np.uint32(dofs[cell, j])] - offset
        for level in range(order, 1, -1):
            if level == 2 and len(hessians):
                for i in range(dim + 1):
                    for p in range(dim):
                        partial = 0.0
                        for j in range(dim + 1):
                            partial += b[raised[i, j]] * slopes[n, j, p]
                        for q in range(dim):
                            hessians[n, p, q] += order * (order - 1) * partial * slopes[n, i, q]
            for j in range(counts[level - 1]):
                total = 0.0
                for i in range(dim + 1):
                    total += weights[n, i] * b[raised[j, i]]
                b[j] = total
        for i in range(dim + 1):
            offset += weights[n, i] * b[i]
        values[n] = offset
        for p in range(dim):
            total = 0.0
            for i in range(dim + 1):
                total += b[i] * slopes[n, i, p]
            gradients[n, p] = order * total
