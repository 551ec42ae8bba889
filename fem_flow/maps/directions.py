"""Places on the sphere for the vertices of a star-shaped polyhedron, where each facet's solid angle fits its cone.

This is the Dacorogna–Moser step of Fonseca and Parry's map. Starting from their own rays, the vertices follow the
smoothest field whose divergence is the misfit, log(cone volume / solid angle). `BallCone` removes the rest exactly.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.cell_graph import CellNetwork
from fem_flow.fem.solver import Cholesky
from fem_flow.fem.surface import hat_products, tangent_planes
from fem_flow.geometry.mesh import Mesh, determinants
from fem_flow.geometry.refine import bisect, with_midpoints
from fem_flow.geometry.topology import Topology
from fem_flow.maps.cone_bounds import chords, gaps
from fem_flow.maps.shift import load
from fem_flow.maps.spherical import WIDEST, SphericalTriangles, unit

SMOOTHNESS = 0.2  # the weight of |∇δ|² beside the misfit; without it the triangles lock
MAX_FACTOR = 2.0  # by which a triangle may grow or shrink in one step
GOOD_LOAD = 0.1  # the share of a triangle that the exact correction may have to move
ROUNDS, MAX_ROUNDS = 25, 150
MAX_FACETS = 400_000


def fitting_directions(vertices: Floats, facets: Ints, gap: float) -> tuple[Floats, Ints, Floats]:
    """The surface, divided as finely as `BallCone` needs for this `gap`, and a direction for each of its vertices."""
    sphere = Mesh(unit(vertices), Topology(facets))
    while (coarse := chords(sphere.points[sphere.cells]).max(axis=1) > WIDEST).any():
        finer, halved = bisect(sphere, coarse)
        vertices = with_midpoints(vertices, halved)
        sphere = finer.moved(unit(vertices))
    for number in range(MAX_ROUNDS):
        report("Fitting solid angles to cones", number)
        while (coarse := _too_wide(sphere, vertices, gap)).any() and len(coarse) <= MAX_FACETS:
            finer, halved = bisect(sphere, coarse)
            sphere, vertices = finer.moved(unit(finer.points)), with_midpoints(vertices, halved)
        if len(sphere.cells) > MAX_FACETS:
            break
        angles, cones = SphericalTriangles(sphere.points, sphere.topology).areas, determinants(vertices[sphere.cells])
        cones *= angles.sum() / cones.sum()
        worst = load(sphere.topology, angles, CellNetwork(sphere.topology, angles).fluxes(angles - cones)).max()
        if worst < (GOOD_LOAD if number < ROUNDS else 0.9):
            return vertices, sphere.cells, sphere.points
        sphere = sphere.moved(unit(sphere.points + _step(sphere, np.log(cones / angles))))
    raise ConvergenceError("The solid is too slender or spiky for a map from one centre. Use elastic_map.")


def _too_wide(sphere: Mesh, vertices: Floats, gap: float) -> np.ndarray:
    corners, rays = sphere.points[sphere.cells], unit(vertices)[sphere.cells]
    return (gaps(corners) > gap) | (np.maximum(chords(corners), chords(rays)).max(axis=1) > WIDEST)


def _step(sphere: Mesh, misfits: Floats) -> Floats:
    """The tangent δ that minimises Σ (∇·δ − misfit)² + SMOOTHNESS |∇δ|² over the triangles, cut short if need be."""
    facets, corners = sphere.cells, sphere.points[sphere.cells]
    volumes, planes = determinants(corners), tangent_planes(sphere.points)
    slopes = np.cross(corners[:, [1, 2, 0]], corners[:, [2, 0, 1]]) / volumes[:, None, None]
    ways = planes[facets].swapaxes(2, 3).reshape(-1, 6, 3)
    divergences = (ways * slopes.repeat(2, axis=1)).sum(axis=2)
    hats = hat_products(corners).repeat(2, axis=1).repeat(2, axis=2)
    pattern = Pattern((2 * facets[:, :, None] + [0, 1]).reshape(-1, 6))
    matrix = pattern.matrix(
        divergences[:, :, None] * divergences[:, None] + SMOOTHNESS * hats * (ways @ ways.swapaxes(1, 2))
    )
    step = np.einsum(
        "nak,nk->na", planes, Cholesky(matrix)(pattern.vector(divergences * misfits[:, None])).reshape(-1, 2)
    )
    while True:
        factors = determinants(unit(sphere.points + step)[facets]) / volumes
        if not (factors.min() < 1 / MAX_FACTOR or factors.max() > MAX_FACTOR):
            return step
        step /= 1.5
