"""Graphs as sparse matrices, and their components."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fem_flow.core.arrays import Floats, Ints


def graph(pairs: Ints, size: int, weights: Floats | None = None) -> sparse.csr_array:
    """The matrix of a graph with these edges, each entered once."""
    return sparse.csr_array((np.ones(len(pairs)) if weights is None else weights, pairs.T), shape=(size, size))


def components(count: int, pairs: Ints) -> Ints:
    """The connected component of each of `count` nodes, of which `pairs` are linked."""
    return csgraph.connected_components(graph(pairs, count), directed=False)[1].astype(np.int64)
