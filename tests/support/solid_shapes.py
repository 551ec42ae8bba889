"""Small solids that are hard to mesh or to round off."""

import numpy as np
import shapely
import trimesh


def cup():
    profile = [(0, 0), (1, 0), (1, 2.4), (0.8, 2.4), (0.8, 0.2), (0, 0.2)]
    return trimesh.creation.revolve(np.array(profile, float), sections=8)


def ring():
    return trimesh.creation.torus(1, 0.45, 12, 8)


def hollow_cube():
    cavity = trimesh.creation.box([1, 1, 1])
    cavity.invert()
    return trimesh.creation.box([2, 2, 2]) + cavity


def plate(holes, grooves=()):
    """5 × 2 × 0.5, with square holes of side 0.4 and slots 0.04 wide at these distances along it."""
    voids = [shapely.box(x - 0.2, 0.8, x + 0.2, 1.2) for x in holes]
    voids += [shapely.box(x, 0.6, x + 0.04, 2) for x in grooves]
    return extruded(shapely.box(0, 0, 5, 2) - shapely.union_all(voids), 0.5)


def extruded(polygon, height):
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(polygon))
    vertices, faces = np.unique(shapely.get_coordinates(triangles), axis=0, return_inverse=True)
    return trimesh.creation.extrude_triangulation(vertices, faces.reshape(-1, 4)[:, :3], height)


def coil(turns=3.0, sides=8):
    angles, around = np.linspace(0, 2 * np.pi * turns, int(24 * turns))[:, None], np.arange(sides) * 2 * np.pi / sides
    radii, heights = 1 + 0.25 * np.cos(around), 0.15 * angles + 0.25 * np.sin(around)
    rings = np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=2)
    here = np.arange(rings.size // 3).reshape(-1, sides)
    ahead = np.roll(here, -1, axis=1)
    walls = np.stack([here[:-1], ahead[:-1], ahead[1:], here[:-1], ahead[1:], here[1:]], axis=2).reshape(-1, 3)
    caps = [(ring[0], *ring[k : k + 2]) for ring in (here[0, ::-1], here[-1]) for k in range(1, sides - 1)]
    return trimesh.Trimesh(rings.reshape(-1, 3), np.concatenate([walls, caps]))


def prism(seed, corners=60):
    """On a ragged outline, in single precision, as an STL file would hold it."""
    rng = np.random.default_rng(seed)
    outline = (rng.uniform(0.6, 1, corners) * np.exp(2j * np.pi * np.arange(corners) / corners)).view(float)
    outline = outline.reshape(-1, 2).astype(np.float32).astype(float)
    return extruded(shapely.Polygon(outline), 0.25)


def egg_with_slivers(closeness):
    """Some vertices are drawn to within this share of an edge from a neighbour, as in a careless decimation."""
    ball = trimesh.creation.icosphere(3)
    vertices = ball.vertices.copy()
    for vertex in range(12):
        anchor = vertices[min(ball.vertex_neighbors[vertex])]
        vertices[vertex] = anchor + closeness * (vertices[vertex] - anchor)
    x, y, z = vertices.T
    return trimesh.Trimesh(np.column_stack([1.6 * x, 0.7 * y + 0.5 * x**2, 0.6 * z]), ball.faces, process=False)
