"""Candidates for the embedding of least stretch, from the boldest to the surest."""

from collections.abc import Iterator

import numpy as np

from fem_flow.core.arrays import Bools
from fem_flow.geometry.refine import bisect, cell_edges, halve_edges
from fem_flow.paths.embedding import Embedding
from fem_flow.paths.walls import Sphere

LONGEST_EDGE = {2: 0.08, 3: 0.2}  # in the reference, of a cell that is much stretched
MOST_HALVED = 0.03  # of the edges, in one round
LONGEST_ARC = 0.02  # of a boundary edge on the circle: the cone map's stretch exceeds 1 by a quarter of its angle
BOLD_BELOW = 40.0  # past this stretch, high exponents span more decades than Newton's method can bear


def sharpened(embedding: Embedding) -> Iterator[tuple[Embedding, float]]:
    """Rivals under high exponents, which nearly minimise the worst stretch. Each has the q to balance it with."""
    if embedding.strain.stretch.max() > BOLD_BELOW:
        return
    embedding = embedding.relaxed([(4, 8)], tolerance=0.03, most=10)
    for _ in range(2):
        finer = embedding.refined(*halve_edges(embedding.mesh, _too_long(embedding)))
        if finer.mesh is embedding.mesh or finer.strain.folded:
            break
        embedding = finer.relaxed([(4, 8)], tolerance=0.03, most=4)
    shear = min(4.0, 12 / np.log1p(embedding.strain.stretch.max()) - 1)
    yield embedding.evened([(8, 16)] * 3 + [(16, 32)] * 3), shear
    yield embedding.relaxed([(8, 16)], tolerance=0.03, most=15), shear


def softened(embedding: Embedding) -> Iterator[tuple[Embedding, float]]:
    """Fallbacks that give up more and more stretch for better volumes, on finer and finer meshes."""
    yield embedding.evened([(2, 8)] * 4), 1.5
    for _ in range(3):
        embedding = embedding.evened([(1, 4)] * 6)
        yield embedding, 1.0
        for _ in range(2):
            length = np.ptp(embedding.points[embedding.mesh.cells], axis=1).max(axis=1)
            embedding = embedding.refined(*bisect(embedding.mesh, length > np.median(length)))


def _too_long(embedding: Embedding) -> Bools:
    """Edges that resolve a neck or the circle too coarsely. A neck of the domain is a long strip of the reference."""
    topology, stretch = embedding.mesh.topology, embedding.strain.stretch
    lengths = np.linalg.norm(np.diff(embedding.points[topology.edges], axis=1)[:, 0], axis=1)
    limits = np.full(len(lengths), np.inf)
    limits[cell_edges(topology)[1][stretch > max(0.5 * stretch.max(), 2)]] = LONGEST_EDGE[topology.dim]
    marked = lengths > np.maximum(limits, np.quantile(lengths * np.isfinite(limits), 1 - MOST_HALVED))
    if embedding.walls is Sphere and topology.dim == 2:
        marked |= np.isin(topology.edges, topology.boundary_vertices).all(axis=1) & (lengths > LONGEST_ARC)
    return marked
