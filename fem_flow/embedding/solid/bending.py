"""The energy that opens a solid's grooves, holes and hollows, and draws in its stalks: its surface's squared curvature.

    B = Σ w θ²,    w = w₀ + (edge length)² / (twice the area of its two facets),

over the surface's edges, each bent by θ, which is negative where it is concave. With these weights B does not change
with scale, so it has as firm a grip on the root of a fine groove as on a wide cup. Surface tension has next to none
there: alone, it zips a groove shut, the walls pass through each other, and the pleat stays. θ is followed from step to
step, and so can go on below −π.
"""

from dataclasses import dataclass, replace

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import inline, kernel
from fem_flow.core.jit.vectors import Vector, cross, dot
from fem_flow.fem.assembly import Pattern
from fem_flow.geometry.boundary.surfaces import twin_pairs
from fem_flow.geometry.mesh.mesh import Mesh

NEARLY_FLAT = -1e-6  # bends at rest lie within π of this, so the closed root of a cut has −π, and a knife's edge +π
LEAST_WEIGHT = 0.1  # w₀, without which a fold could hide on a very short edge
CONVEX_SHARE = 0.2  # of w: a convex edge does harm only on a stalk, where there are many
# An edge that is convex by less than about this angle may turn concave within a step, so the Hessian stiffens it.
ALMOST_CONCAVE, ADDED_STIFFNESS = 0.1, 0.5


@dataclass(frozen=True, eq=False)
class Bending:
    """B, with each edge's term multiplied by its `strength`. `bends` are those of the last known position.

    A row of `hinges` has the two ends of an edge, then the far corners of the facets to its left and right. These
    share no cell, so the `pattern` holds the cells, and the hinges after them.

    A tube lowers B by growing short and fat, which winds a coil tighter. If `frozen`, the weights are taken as
    constants within each step, and then a tube can only straighten.
    """

    hinges: Ints
    pattern: Pattern
    bends: Floats
    strength: Floats | float = 1.0
    frozen: bool = False

    @classmethod
    def of(cls, rest: Mesh) -> Bending:
        facets = rest.topology.boundary
        (left, right), (at_left, at_right) = np.divmod(twin_pairs(facets).T, 3)
        ours = facets[left[:, None], (at_left[:, None] + np.arange(3)) % 3]
        hinges = np.column_stack([ours, facets[right, (at_right + 2) % 3]])
        return cls(hinges, Pattern(np.concatenate([rest.cells, hinges])), np.full(len(hinges), NEARLY_FLAT))

    def at(self, points: Floats, strength: Floats, frozen: bool = False) -> Bending:
        """At a position on the way to which no edge has turned by π."""
        bends, weights = _measure(points, self.hinges, self.bends)
        return replace(self, bends=bends, strength=strength * weights if frozen else strength, frozen=frozen)

    def value(self, points: Floats) -> float:
        bends, weights = self._bends_and_weights(points)
        return float(weights @ (np.where(bends < 0, 1, CONVEX_SHARE) * bends**2))

    def derivatives(self, points: Floats) -> tuple[Floats, Floats]:
        """The gradient, and the Gauss–Newton Hessian for the residuals √w θ."""
        bends, weights = self._bends_and_weights(points)
        weights, shares = 2 * weights, np.where(bends < 0, 1, CONVEX_SHARE)
        stiffness = weights * (shares + (bends >= 0) * ADDED_STIFFNESS / (1 + (bends / ALMOST_CONCAVE) ** 2))
        gradient, blocks = np.zeros_like(points), np.zeros((len(self.pattern.columns), 3, 3))
        slots = self.pattern.slots[-len(self.hinges) :]
        moments = weights * shares * bends
        _assemble(points, self.hinges, slots, bends * (not self.frozen), moments, stiffness, gradient, blocks)
        return gradient, blocks

    def _bends_and_weights(self, points: Floats) -> tuple[Floats, Floats]:
        bends, weights = _measure(points, self.hinges, self.bends)
        return bends, self.strength * (np.ones(len(bends)) if self.frozen else weights)


@inline
def _spoke(points: Floats, hinges: Ints, hinge: int, corner: int) -> Vector:
    head, tail = hinges[hinge, corner], hinges[hinge, 0]
    return points[head, 0] - points[tail, 0], points[head, 1] - points[tail, 1], points[head, 2] - points[tail, 2]


@inline
def _edge_and_normals(points: Floats, hinges: Ints, hinge: int) -> tuple[Vector, Vector, Vector]:
    """The normals of the left and right facets are twice as long as their areas."""
    edge = _spoke(points, hinges, hinge, 1)
    return edge, cross(edge, _spoke(points, hinges, hinge, 2)), cross(_spoke(points, hinges, hinge, 3), edge)


@kernel
def _measure(points: Floats, hinges: Ints, known: Floats) -> tuple[Floats, Floats]:
    """θ, within π of the known one, and w."""
    bends, weights = np.empty(len(hinges)), np.empty(len(hinges))
    for hinge in range(len(hinges)):
        edge, left, right = _edge_and_normals(points, hinges, hinge)
        bend = np.arctan2(dot(cross(left, right), edge) / np.sqrt(dot(edge, edge)), dot(left, right))
        bends[hinge] = bend + 2 * np.pi * np.rint((known[hinge] - bend) / (2 * np.pi))
        weights[hinge] = LEAST_WEIGHT + dot(edge, edge) / (np.sqrt(dot(left, left)) + np.sqrt(dot(right, right)))
    return bends, weights


@kernel
def _assemble(
    points: Floats,
    hinges: Ints,
    slots: Ints,
    bends: Floats,
    moments: Floats,
    stiffness: Floats,
    gradient: Floats,
    blocks: Floats,
) -> None:
    slopes = np.empty((4, 3))  # ∇(√w θ)/√w = ∇θ + θ/2 ∇log w, at the hinge's corners
    for hinge in range(len(hinges)):
        edge, left, right = _edge_and_normals(points, hinges, hinge)
        square, areas = dot(edge, edge), np.sqrt(dot(left, left)) + np.sqrt(dot(right, right))
        bend = bends[hinge] * square / (square + LEAST_WEIGHT * areas)  # only this share of w varies
        for a in range(3):
            slopes[1, a] = bend * edge[a] / square
        for corner, sign in ((2, -1.0), (3, 1.0)):
            spoke = _spoke(points, hinges, hinge, corner)
            normal, along = cross(edge, spoke), dot(spoke, edge) / square
            turning = sign * np.sqrt(square) / dot(normal, normal)
            widening = -bend / (2 * areas * np.sqrt(dot(normal, normal)))
            at_corner, at_head = cross(normal, edge), cross(spoke, normal)
            for a in range(3):
                slopes[corner, a] = turning * normal[a] + widening * at_corner[a]
                slopes[1, a] += widening * at_head[a] - along * turning * normal[a]
        for a in range(3):
            slopes[0, a] = -slopes[1, a] - slopes[2, a] - slopes[3, a]
        for i in range(4):
            for a in range(3):
                gradient[hinges[hinge, i], a] += moments[hinge] * slopes[i, a]
                for j in range(4):
                    for b in range(3):
                        blocks[slots[hinge, i, j], a, b] += stiffness[hinge] * slopes[i, a] * slopes[j, b]
