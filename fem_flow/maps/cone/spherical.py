"""Triangles on the unit sphere: which one holds a direction, and equal-area barycentric coordinates within it.

In the triangle ABC, let the great circle from A through x meet BC at P. With u = area(ABP)/area(ABC) and
s = |x − A|/|P − A|, the weights (1 − s, s(1 − u), su) are uniform when x is (Snyder, 1992).
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import kernel
from fem_flow.core.jit.prefetch import AHEAD, prefetch
from fem_flow.core.matrices import determinants
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology

CHART_PITCH = 2.8
WIDEST = 0.15  # the longest chord of a triangle: narrow enough that no chart reaches into the next


def unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.einsum("...a,...a", vectors, vectors))[..., None]


@kernel
def polar(points: Floats, limit: float) -> tuple[Floats, Floats]:
    """Radii, with NaN for those past the limit, and unit directions, with some direction where there is none."""
    radii, directions = np.empty(len(points)), np.empty_like(points)
    for n in range(len(points)):
        radius = np.sqrt(points[n, 0] ** 2 + points[n, 1] ** 2 + points[n, 2] ** 2)
        radii[n] = radius if radius <= limit else np.nan
        for a in range(3):
            directions[n, a] = points[n, a] * (1 / radius) if radii[n] > 0 else 3**-0.5
    return radii, directions


class RayLocator:
    """Finds the triangle that a ray from the origin meets, on a flat map of the six faces of a cube around it."""

    def __init__(self, corners: Floats) -> None:
        charts, owners = [], []
        for chart in range(6):
            axis, sign = chart % 3, 1 - 2 * (chart // 3)
            near = np.flatnonzero((sign * unit(corners)[:, :, axis]).min(axis=1) > 0.3)
            flat = corners[near][:, :, [axis - 2, axis - 1]] / (sign * corners[near, :, axis, None])
            meets = ((flat.min(axis=1) < 1.001) & (flat.max(axis=1) > -1.001)).all(axis=1)
            charts.append(flat[meets] + CHART_PITCH * np.array([axis, chart // 3]))
            owners.append(near[meets])
        points = np.concatenate(charts).reshape(-1, 2)
        self._locator = Mesh.from_cells(points, np.arange(len(points)).reshape(-1, 3)).locator
        self._owners = np.concatenate(owners).astype(np.int32)

    def __call__(self, rays: Floats) -> Ints:
        return self._owners.take(self._locator(_on_charts(rays), 1e-9)[0])


@kernel
def _on_charts(rays: Floats) -> Floats:
    flat = np.empty((len(rays), 2))
    for n in range(len(rays)):
        x, y, z = abs(rays[n, 0]), abs(rays[n, 1]), abs(rays[n, 2])
        axis = (max(y, z) > x) * (1 + (z > y))
        scale = 1 / max(x, y, z)
        flat[n, 0] = rays[n, axis - 2] * scale + CHART_PITCH * axis
        flat[n, 1] = rays[n, axis - 1] * scale + CHART_PITCH * (rays[n, axis] < 0)
    return flat


class SphericalTriangles:
    """The triangles `topology` on the unit vectors `directions`."""

    def __init__(self, directions: Floats, topology: Topology) -> None:
        self.corners = directions[topology.cells]
        a, b, c = self.corners.transpose(1, 0, 2)
        normal = unit(np.cross(b, c - b))
        self._frames = np.stack([b, np.cross(normal, b), normal], axis=1)  # in which BC is an arc of the equator
        self._apexes = np.einsum("fka,fa->fk", self._frames, a)
        cosines = np.einsum("fia,fia->f", self.corners, np.roll(self.corners, 1, axis=1))
        self.areas = 2 * np.arctan2(determinants(np.stack([a, b - a, c - a], axis=1)), 1 + cosines)

    def weights(self, triangles: Ints, directions: Floats) -> Floats:
        """Of unit vectors in their triangles. These may be complex, for differentiation."""
        return _weights(self._frames, self._apexes, self.areas, triangles, directions)

    def directions(self, triangles: Ints, weights: Floats) -> Floats:
        apex, reach = self._apexes[triangles], weights[:, 1] + weights[:, 2]
        excess = np.tan(self.areas[triangles] / 2 * weights[:, 2] / (reach + 1e-300))
        turn = 2 * np.arctan(excess * (1 + apex[:, 0]) / (apex[:, 2] - excess * apex[:, 1]))
        chord = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn]) - apex
        square = np.einsum("na,na->n", chord, chord)
        tangent = chord + square[:, None] / 2 * apex
        along = reach * np.sqrt((4 - reach**2 * square) / (4 - square))
        local = (1 - reach**2 * square / 2)[:, None] * apex + along[:, None] * tangent
        return np.einsum("nka,nk->na", self._frames[triangles], local)


@kernel
def _weights(frames: Floats, apexes: Floats, areas: Floats, triangles: Ints, directions: Floats) -> Floats:
    weights = np.empty_like(directions)
    for n in range(len(triangles)):
        f, coming = np.uint32(triangles[n]), triangles[min(n + AHEAD, len(triangles) - 1)]
        prefetch(frames, coming, 2)
        prefetch(apexes, coming, 1)
        for k in range(3):
            weights[n, k] = -apexes[f, k]
            for a in range(3):
                weights[n, k] += frames[f, k, a] * directions[n, a]
        x, y, z = weights[n, 0], weights[n, 1], weights[n, 2]  # x − A
        a, b, c = apexes[f, 0], apexes[f, 1], apexes[f, 2]
        cos, sin = x * c - z * a + 1e-100, y * c - z * b  # P, up to a positive factor
        scale = 1 / np.sqrt(cos * cos + sin * sin)
        cos, sin = cos * scale, sin * scale
        t = c * sin / ((1 + a) * (1 + cos) + b * sin + 1e-100)  # tan(area/2) < 0.006, so a short series is exact
        u = 2 * t * (1 - t * t * (1 / 3 - t * t * (1 / 5 - t * t / 7))) / areas[f]
        s = np.sqrt((x * x + y * y + z * z) / ((cos - a) * (cos - a) + (sin - b) * (sin - b) + c * c))
        weights[n, 0], weights[n, 1], weights[n, 2] = 1 - s, s * (1 - u), s * u
    return weights
