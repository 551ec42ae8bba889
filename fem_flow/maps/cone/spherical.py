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
AT_CORNER = 1e-12  # the weights have no derivative at corner A, so nearer than this it is taken on the way to B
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

    def weights(self, triangles: Ints, directions: Floats, differentiate: bool = False) -> tuple[Floats, Floats]:
        """The weights w of unit vectors in their triangles, and if asked the derivatives (n, 3, 3) of |x| w(x/|x|)."""
        return _weights(self._frames, self._apexes, self.areas, triangles, directions, differentiate)

    def points(self, triangles: Ints, weights: Floats, radii: Floats) -> Floats:
        """Those at these radii, whose directions have these weights."""
        return _points(self._frames, self._apexes, self.areas, triangles, weights, radii)


@kernel
def _weights(
    frames: Floats, apexes: Floats, areas: Floats, triangles: Ints, directions: Floats, differentiate: bool
) -> tuple[Floats, Floats]:
    weights, tangents = np.empty_like(directions), np.empty((len(triangles) * differentiate, 3, 3))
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
        if differentiate and x * x + y * y + z * z < AT_CORNER**2:
            x, y, z = AT_CORNER * (1 - a), -AT_CORNER * b, -AT_CORNER * c
        cos, sin = x * c - z * a + 1e-100, y * c - z * b  # P, up to a positive factor
        scale = 1 / np.sqrt(cos * cos + sin * sin)
        cos, sin = cos * scale, sin * scale
        below = (1 + a) * (1 + cos) + b * sin + 1e-100
        t = c * sin / below  # tan(area/2) < 0.006, so a short series is exact
        u = 2 * t * (1 - t * t * (1 / 3 - t * t * (1 / 5 - t * t / 7))) / areas[f]
        near, far = x * x + y * y + z * z, (cos - a) * (cos - a) + (sin - b) * (sin - b) + c * c
        s = np.sqrt(near / far)
        weights[n, 0], weights[n, 1], weights[n, 2] = 1 - s, s * (1 - u), s * u
        if differentiate:
            # The rates of u and log s with the angle of P along BC.
            u_rate = 2 * (c * cos + t * ((1 + a) * sin - b * cos)) / (below * (1 + t * t) * areas[f])
            s_rate = (b * cos - a * sin) / far
            for j in range(3):
                out = directions[n, j]
                dx, dy = frames[f, 0, j] - out * (x + a), frames[f, 1, j] - out * (y + b)
                dz = frames[f, 2, j] - out * (z + c)
                turn = (cos * (dy * c - dz * b) - sin * (dx * c - dz * a)) * scale
                ds, du = s * ((x * dx + y * dy + z * dz) / near + s_rate * turn + out), u_rate * turn
                tangents[n, 0, j], tangents[n, 1, j], tangents[n, 2, j] = (
                    out - ds,
                    ds * (1 - u) - s * du,
                    ds * u + s * du,
                )
    return weights, tangents


@kernel
def _points(frames: Floats, apexes: Floats, areas: Floats, triangles: Ints, weights: Floats, radii: Floats) -> Floats:
    points = np.empty_like(weights)
    for n in range(len(triangles)):
        f, s = np.uint32(triangles[n]), weights[n, 1] + weights[n, 2]
        a, b, c = apexes[f, 0], apexes[f, 1], apexes[f, 2]
        half = areas[f] / 2 * weights[n, 2] / (s + 1e-300)
        t = half * (1 + half * half * (1 / 3 + half * half * (2 / 15 + half * half * 17 / 315)))  # its tangent
        slope = t * (1 + a) / (c - t * b)  # the tangent of half the angle from B to P
        x, y = (1 - slope * slope) / (1 + slope * slope) - a, 2 * slope / (1 + slope * slope) - b  # P − A
        far = x * x + y * y + c * c
        along = s * np.sqrt((4 - s * s * far) / (4 - far))
        towards = 1 + (along - s * s) * far / 2
        x, y, z = towards * a + along * x, towards * b + along * y, (towards - along) * c
        for k in range(3):
            points[n, k] = radii[n] * (x * frames[f, 0, k] + y * frames[f, 1, k] + z * frames[f, 2, k])
    return points
