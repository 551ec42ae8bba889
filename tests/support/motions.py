"""Boundaries and motions whose potential flows are known in closed form."""

import numpy as np
import trimesh
from scipy.linalg import expm

ELL = np.array([(-1, -1), (1, -1), (1, 0), (0, 0), (0, 1), (-1, 1)], float)
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], float)


def circle(count=96):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def sphere(subdivisions=2):
    surface = trimesh.creation.icosphere(subdivisions)
    return np.array(surface.vertices), np.array(surface.faces)


def turned(points, angles):
    z = (points @ [1, 1j]) * np.exp(1j * angles)
    return np.column_stack([z.real, z.imag])


def in_ball(dim, count=300, radius=0.85):
    points = np.random.default_rng(dim).uniform(-radius, radius, (4 * count, dim))
    return points[np.linalg.norm(points, axis=1) < radius][:count]


def turning_ellipsoid(dim):
    """The boundary as a function of t, its half-axes, and the flow's matrix as a function of t.

    In the vessel's own axes, h is the quadratic with ∂ᵢ∂ⱼh = Wᵢⱼ (aⱼ² − aᵢ²)/(aⱼ² + aᵢ²), where W is the spin.
    """
    axes = np.array([1.5, 1.0, 0.75][:dim])
    spin = np.array([[0, -0.8, 0.5], [0.8, 0, -0.3], [-0.5, 0.3, 0]])[:dim, :dim]
    strain = spin * (axes**2 - axes[:, None] ** 2) / (axes**2 + axes[:, None] ** 2)
    vertices, faces = (circle(128), None) if dim == 2 else sphere()

    def boundary(t):
        moved = (vertices * axes) @ expm(t * spin).T
        return moved if dim == 2 else (moved, faces)

    return boundary, axes, lambda t: expm(t * spin) @ expm(t * (strain - spin))


def swirl(t):
    """An ellipse wound up by a twist that keeps area, far enough to need new meshes."""
    ring = circle() * [1.5, 0.5]
    return turned(ring, t * (ring**2).sum(axis=1))
