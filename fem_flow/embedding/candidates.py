"""Candidates for the embedding of least stretch, from the boldest to the surest."""

from collections.abc import Iterator

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.embedding.elasticity.constraints import BoundaryConstraint, Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.solid.rounding import in_ball
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.refine import cell_edges, edges_to_bisect, halve_edges, with_midpoints
from fem_flow.geometry.mesh.topology import Topology

LONGEST_EDGE = {2: 0.03, 3: 0.2}  # in the reference, of a cell that is much stretched
MOST_REFINED = 0.04  # of the cells, in one round
MOST_DIVIDED = 5_000  # cells in one round, before a solid is rounded again
MOST_TO_REFINE = 50_000  # cells, which a fallback's refinement multiplies by about four
LONGEST_ARC = 0.012  # of a boundary edge on the circle: the cone map's stretch exceeds 1 by a quarter of its angle
# Past this stretch, high exponents span more decades than Newton's method can bear. A solid's fallbacks are too weak to
# be preferred so early.
BOLD_BELOW = {2: 40.0, 3: 1000.0}
NECK_ABOVE = 5.0
HOPELESS_ABOVE = 1000.0  # the Hessian's condition grows as the fourth power of this, and more cells do not help


def sharpened(embedding: Embedding) -> Iterator[tuple[Embedding, float, float]]:
    """Rivals under high exponents, which nearly minimise the worst stretch.

    Each comes with the q to balance it by, and the stretch above which an earlier result is worth challenging.
    """
    if embedding.mesh.dim == 3:
        embedding = embedding.relaxed([(2, 4)], tolerance=0.03, most=15)
    if embedding.strain.stretch.max() > BOLD_BELOW[embedding.mesh.dim]:
        return
    embedding = embedding.relaxed([(4, 8)], tolerance=0.03, most=10)
    shear = min(4.0, 12 / np.log1p(embedding.strain.stretch.max()) - 1)
    if embedding.mesh.dim == 3:
        yield _refined_at_necks(embedding).relaxed([(8, 16)], tolerance=0.03, most=15), shear, 0.0
    else:
        embedding = _with_short_arcs(embedding.relaxed([(6, 18)], tolerance=0.03, most=10))
        yield embedding.relaxed([(8, 32)], tolerance=0.03, most=6).relaxed([(13, 52)], most=7), shear, 0.0
        if _has_neck(embedding):
            rival = _refined_at_necks(embedding).evened([(8, 16)] * 3 + [(16, 32)] * 3)
            yield rival, shear, 1.01 * rival.strain.stretch.max()
    # Under the highest exponents, Newton's method can leave the milder cells in a state that no balancing mends.
    yield embedding, shear, 1.25 * embedding.strain.stretch.max()


def softened(embedding: Embedding) -> Iterator[tuple[Embedding, float]]:
    """Fallbacks that give up more and more stretch for better volumes, on finer and finer meshes."""
    yield embedding.evened([(2, 8)] * 4), 1.5
    yield embedding, 1.5  # evening out can crush the cells behind a very narrow neck
    if embedding.mesh.dim == 3 and embedding.walls is Sphere:
        # Long facets lock the cells beneath them, and cannot be divided on the sphere. So divide and round anew.
        yield from (rival[:2] for rival in sharpened(in_ball(_divided_where_long(embedding))))
        return
    for _ in range(3):
        embedding = embedding.evened([(1, 4)] * 6)
        yield embedding, 1.0
        if embedding.strain.stretch.max() > HOPELESS_ABOVE or len(embedding.mesh.cells) > MOST_TO_REFINE:
            return
        for _ in range(2):
            lengths = _lengths(embedding)
            embedding = _halved(embedding, lengths > np.quantile(lengths, 0.7 if embedding.mesh.dim == 2 else 0.9))


def _halved(embedding: Embedding, marked: Bools) -> Embedding:
    """Refined at these edges, or else as it was."""
    topology = embedding.mesh.topology
    if topology.dim == 3:  # lifting a new vertex onto the sphere could turn a thin facet over
        marked = marked & ~_on_boundary(topology)
    finer = embedding.refined(*halve_edges(embedding.mesh, marked))
    return finer if marked.any() and not finer.strain.folded else embedding


def _divided_where_long(embedding: Embedding) -> Mesh:
    """The domain's mesh, refined where its cells are longest in the reference."""
    for _ in range(3):
        mesh, lengths = embedding.mesh, _cell_lengths(embedding)
        marked = np.argsort(-lengths)[: min(len(lengths) // 3, MOST_DIVIDED)]
        finer, halved = halve_edges(mesh, edges_to_bisect(mesh.moved(embedding.points), marked))
        embedding = Embedding(finer, with_midpoints(embedding.points, halved), BoundaryConstraint)
    return embedding.mesh


def _lengths(embedding: Embedding) -> Floats:
    return np.linalg.norm(np.diff(embedding.points[embedding.mesh.topology.edges], axis=1)[:, 0], axis=1)


def _cell_lengths(embedding: Embedding) -> Floats:
    return _lengths(embedding)[cell_edges(embedding.mesh.topology)[1]].max(axis=1)


def _on_boundary(topology: Topology) -> Bools:
    return np.logical_and(*np.isin(topology.edges, topology.boundary_vertices).T)


def _with_short_arcs(embedding: Embedding) -> Embedding:
    for _ in range(3 if embedding.walls is Sphere else 0):
        embedding = _halved(embedding, _on_boundary(embedding.mesh.topology) & (_lengths(embedding) > LONGEST_ARC))
    return embedding


def _has_neck(embedding: Embedding) -> bool:
    """Whether a high stretch is confined to a small part of the shape."""
    stretch, volumes = embedding.strain.stretch, embedding.mesh.volumes
    return bool(stretch.max() > NECK_ABOVE and volumes[stretch > stretch.max() / 2].sum() < 0.2 * volumes.sum())


def _refined_at_necks(embedding: Embedding) -> Embedding:
    """A neck of the domain is a long strip of the reference, which needs many cells to bend."""
    for _ in range(2):
        mesh, stretch = embedding.mesh, embedding.strain.stretch
        lengths = _cell_lengths(embedding) * (stretch > max(stretch.max() / 2, 2))
        marked = lengths > max(LONGEST_EDGE[mesh.dim], np.quantile(lengths, 1 - MOST_REFINED))
        finer = _halved(embedding, edges_to_bisect(mesh, marked))
        if finer is embedding:
            break
        embedding = finer.relaxed([(4, 8)], tolerance=0.03, most=4)
    return embedding
