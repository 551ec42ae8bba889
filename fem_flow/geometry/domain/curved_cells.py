"""What is lost when cells of higher order count by their corners.

The middle node of an edge lies an offset d from its chord. To first order in d, the region gains ⅔·L·(d·n) over a
boundary edge of length L, and ⅓·A·Σ(d·n) over a boundary triangle of area A: these are the integrals of the quadratic
shape functions.
"""

from itertools import combinations

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.domain.cell_types import CORNERS, SOLID_FACES, base_kind

# No point of a quadratic triangle lies farther from its plane than 4/3 of the largest offset. The rest is room for
# the surface that the triangle stands for.
SAG_PER_OFFSET = 1.5
STRAIGHT = 1e-6  # an offset below this share of its edge is the round-off of a float32 file


def bent_edges(points: Floats, blocks: list[tuple[str, Ints]]) -> tuple[Ints, Floats]:
    """The ends of each curved edge, and its offset. Formats order the nodes differently, so they are found by place."""
    ends: list[Ints] = [np.zeros((0, 2), np.int64)]
    offsets: list[Floats] = [np.zeros((0, points.shape[1]))]
    for name, cells in blocks:
        kind = base_kind(name)
        faces = SOLID_FACES.get(kind) or [list(range(CORNERS.get(kind) or 0))]
        if not faces[0] or cells.shape[1] == (corners := max(map(max, faces)) + 1):
            continue
        nodes = points[cells[:, corners:]]
        for face in faces:
            sides = [[face[k - 1], face[k]] for k in range(len(face))]
            bends = [_offsets(points[cells[:, i]], points[cells[:, j]], nodes) for i, j in sides]
            if len(face) == 4:  # it will be cut along a diagonal, whose middle is the face's centre
                sides, bends = [*sides, face[::2], face[1::2]], [*bends, *[np.sum(bends, axis=0) / 2] * 2]
            for side, bend in zip(sides, bends, strict=True):
                curved = bend.any(axis=1)
                ends.append(cells[curved][:, side])
                offsets.append(bend[curved])
    return np.concatenate(ends), np.concatenate(offsets)


def curved_gain(vertices: Floats, facets: Ints, ends: Floats, offsets: Floats) -> tuple[float, float]:
    """The volume that outward facets gain from edges with these ends (n, 2, dim), and how far they then bulge."""
    from scipy.spatial import KDTree

    corners, dim = vertices[facets], facets.shape[1]
    spans = corners[:, 1:] - corners[:, :1]
    normals = spans[:, 0, ::-1] * [2, -2] if dim == 2 else np.cross(spans[:, 0], spans[:, 1]) / 2
    middles, gain, sag = KDTree(ends.mean(axis=1)), 0.0, 0.0
    for i, j in combinations(range(dim), 2):
        distances, edges = middles.query((corners[:, i] + corners[:, j]) / 2)
        bends = offsets[edges] * (distances < STRAIGHT * np.linalg.norm(corners[:, i] - corners[:, j], axis=1))[:, None]
        gain, sag = gain + np.vdot(bends, normals) / 3, max(sag, np.linalg.norm(bends, axis=1).max())
    return float(gain), float(SAG_PER_OFFSET * sag)


def _offsets(tails: Floats, heads: Floats, nodes: Floats) -> Floats:
    """From the middle of each chord to the curve through the cell's nearest node, at right angles to the chord."""
    spans, reaches = heads - tails, nodes - (tails + heads)[:, None] / 2
    reach = reaches[np.arange(len(spans)), (reaches**2).sum(axis=2).argmin(axis=1)]
    squares = np.maximum((spans**2).sum(axis=1, keepdims=True), np.finfo(float).tiny)
    along = (reach * spans).sum(axis=1, keepdims=True) / squares
    across = reach - along * spans
    curved = ((across**2).sum(axis=1, keepdims=True) > STRAIGHT**2 * squares) & (abs(along) < 0.25)
    return np.divide(across, 1 - 4 * along**2, out=np.zeros_like(across), where=curved)
