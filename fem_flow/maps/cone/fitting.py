"""Give each facet of a star-shaped polyhedron a triangle on the sphere, whose solid angle suits its cone's volume."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError, ShapeError
from fem_flow.core.matrices import determinants
from fem_flow.embedding.elasticity.balance import LENGTHS
from fem_flow.embedding.elasticity.constraints import Spokes
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.stokes import Stokes
from fem_flow.fem.cell_graph import CellNetwork, load
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.refine import bisect, with_midpoints
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.maps.cone.ball import BallCone
from fem_flow.maps.cone.bounds import chords, gaps
from fem_flow.maps.cone.spherical import WIDEST, SphericalTriangles, unit
from fem_flow.maps.shift.gates import Crossings

ROUNDS = 20
MOST_ADDED = 600_000  # facets, each of which takes some kilobytes. Their number grows with the stretch that follows.
LEAK = 0.02  # of a cone's compliance: a fan has a vertex for every two cones and can nearly do without fluxes
MILD_SWELLING, MOST_SWELLING = 0.2, 0.4  # a step may take a cone's log volume this far past the first, or past its own


def fitted_cone(vertices: Floats, facets: Ints, gap: float) -> BallCone:
    """With facets divided until the seam is at most twice `gap` times the Lipschitz constant."""
    if not determinants(vertices[facets]).min() > 0:
        raise ShapeError("The polyhedron is not star-shaped about the centre of its cone map.")
    sphere, shear, most = Mesh(unit(vertices), Topology(facets)), np.inf, len(facets) + MOST_ADDED
    for attempt in range(ROUNDS):
        sphere, vertices = _divided(sphere, vertices, gap, most)
        topology, corners = sphere.topology, vertices[sphere.cells]
        angles, cones = SphericalTriangles(sphere.points, topology).areas, determinants(corners)
        # Thin facets would shear a shift through some edges, so these are closed, unless that overloads the rest.
        crossings = Crossings(topology, corners, angles)
        network = CellNetwork(topology, angles, attempt > ROUNDS / 2 or crossings.gentle())
        fluxes = network.fluxes(angles - cones * (angles.sum() / cones.sum()))
        # A load moves a facet's apex along its length, which shears it in proportion to its thinness.
        loads, thinness = load(topology, angles, fluxes), chords(sphere.points[sphere.cells]).max(axis=1) ** 2 / angles
        before, shear = shear, (loads * thinness).max()
        if loads.max() < min(0.02 * 1.6**attempt, 0.9) and not 1 < shear < 0.7 * before:
            return BallCone(vertices, topology.cells, sphere.points, fluxes, crossings.gates(fluxes))
        sphere = sphere.moved(_slid(sphere, vertices))
    raise ConvergenceError("The cones from the centre to the facets could not be given their volumes on the sphere.")


def _divided(sphere: Mesh, vertices: Floats, gap: float, most: int) -> tuple[Mesh, Floats]:
    while len(sphere.cells) <= most:
        # The bounds are tightest with corner A opposite the shortest edge.
        order = (chords(sphere.points[sphere.cells]).argmin(axis=1)[:, None] + np.arange(3)) % 3
        sphere = Mesh(sphere.points, Topology(np.take_along_axis(sphere.cells, order, axis=1)))
        corners, rays = sphere.points[sphere.cells], unit(vertices)[sphere.cells]
        excess, wide = gaps(corners) / gap, np.maximum(chords(corners), chords(rays)).max(axis=1) > WIDEST
        if excess.max() < 2 and not wide.any():  # to insist on 1 would chase single needles through hundreds of rounds
            return sphere, vertices
        finer, halved = bisect(sphere, wide | (excess > 1))
        # A new vertex's direction divides its arc as its ray divides the angle, so that no triangle turns over.
        lengths = np.linalg.norm(vertices, axis=1, keepdims=True)
        sphere = finer.moved(unit(with_midpoints(sphere.points * lengths, halved)))
        vertices = with_midpoints(vertices, halved)
    raise ConvergenceError(
        f"The map stretches this solid so far that closing its seams would take over {most:,} facets on the sphere. "
        "Use potential_map or source_map."
    )


def _slid(sphere: Mesh, vertices: Floats) -> Floats:
    """Better directions, from the elastic embedding of the fan of cones."""
    origin = np.zeros((1, 3))
    cells = np.column_stack([np.full(len(sphere.cells), len(vertices)), sphere.cells])
    fan = Mesh(np.concatenate([vertices, origin]), Topology(cells))
    radius = np.cbrt(3 * fan.volume / (4 * np.pi))
    embedding = Embedding(fan, np.concatenate([radius * sphere.points, origin]), Spokes)
    if abs(embedding.strain.swelling).max() > 1:
        embedding = embedding.evened([(1, 2), (1, 4), (2, 8), (2, 8)], most=8)
    sectors = SphericalTriangles(unit(embedding.points[:-1]), sphere.topology).areas
    return unit(_drawn_to(embedding, sectors)[:-1])


def _drawn_to(embedding: Embedding, sectors: Floats) -> Floats:
    """The points after the least elastic step that removes the smooth part of the solid angles' error."""
    (energy, newton), state, fan = embedding.mechanics, embedding.strain, embedding.mesh
    energy, laid = energy.stiffened(1, 2), fan.moved(state.points)
    compliances = laid.volumes**2 * energy.compliances(state)
    solve = Stokes(newton).solver(laid, *energy.derivatives(state), LEAK * compliances, compliances)
    step = solve.whole(0 * state.points, laid.volume * (sectors / sectors.sum() - fan.volumes / fan.volume))[0]
    for length in LENGTHS:
        trial = newton.along(state, step, 0.0, length)
        if (
            not trial.folded
            and (abs(trial.swelling) < np.maximum(abs(state.swelling), MILD_SWELLING) + MOST_SWELLING).all()
        ):
            return trial.points
    return state.points
