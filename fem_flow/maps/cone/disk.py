"""The area-preserving map from a disk onto a polygon that is star-shaped about the origin.

It takes each radius linearly onto a ray, so that both have swept the same area: x = r (cos θ, sin θ) goes to r p(θ),
where p runs along each edge at constant speed.
"""

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.core.jit.compiled import kernel
from fem_flow.core.matrices import spectral_norms

BINS_PER_EDGE = 8


class DiskCone:
    seam = 0.0

    def __init__(self, vertices: Floats, facets: Ints) -> None:
        self._arrays = {"vertices": vertices, "facets": facets}
        tails = vertices[facets[:, 0]]
        order = np.argsort(np.arctan2(tails[:, 1], tails[:, 0]))
        tails, edges = tails[order], (vertices[facets[:, 1]] - tails)[order]
        areas = (tails[:, 0] * edges[:, 1] - tails[:, 1] * edges[:, 0]) / 2
        if not (areas.min() > 0 and (facets[order, 1] == np.roll(facets[order, 0], -1)).all()):
            raise ShapeError("The polygon is not star-shaped about the centre of its cone map.")
        self.radius = float(np.sqrt(areas.sum() / np.pi))
        widths = 2 * np.pi * areas / areas.sum()
        self._bearings = np.arctan2(tails[:, 1], tails[:, 0])
        self._starts = np.append(0, widths.cumsum()[:-1])
        self._offset = float(np.average(self._bearings - self._starts, weights=widths))  # the least twist
        # On an edge, p(θ) = tail + (θ − start)·speed.
        self._pieces = np.stack([tails, edges / widths[:, None]], axis=1) / self.radius
        bins = np.arange(BINS_PER_EDGE * len(areas) + 1) * (2 * np.pi / (BINS_PER_EDGE * len(areas)))
        self._guesses = np.searchsorted(self._starts, bins, "right") - 1
        # In the turning frame J = [p, p′], and |p| is convex along an edge, so its norm is largest at an end.
        at_heads = np.stack([(tails + edges) / self.radius, self._pieces[:, 1]], axis=1)
        self.lipschitz = self.inverse_lipschitz = float(spectral_norms(np.concatenate([self._pieces, at_heads])).max())

    def forward(self, points: Floats, slack: float = 1e-12) -> Floats:
        """NaN for a point more than `slack` outside."""
        return self._along(points, slack)[0]

    def jacobian(self, points: Floats, slack: float = 1e-12) -> Floats:
        images, edges, turns = self._along(points, slack)
        tail, speed = self._pieces[edges].transpose(1, 0, 2)
        columns = np.stack([tail + turns[:, None] * speed + 0 * images, speed], axis=2)
        angles = np.arctan2(points[:, 1], points[:, 0])
        cos, sin = np.cos(angles), np.sin(angles)
        return columns @ np.stack([cos, sin, -sin, cos], axis=1).reshape(-1, 2, 2)

    def inverse(self, points: Floats, slack: float = 1e-12) -> Floats:
        edges = np.searchsorted(self._bearings, np.arctan2(points[:, 1].copy(), points[:, 0].copy()), "right") - 1
        tail, speed = self._pieces.take(edges, axis=0).transpose(1, 0, 2)
        radii = points[:, 0] * speed[:, 1] - points[:, 1] * speed[:, 0]
        swept = tail[:, 0] * points[:, 1] - tail[:, 1] * points[:, 0]
        angles = self._offset + self._starts[edges] + swept / np.maximum(radii, 1e-300)
        radii = np.where(radii <= self.radius + slack * self.lipschitz, np.minimum(radii, self.radius), np.nan)
        return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])

    def to_arrays(self) -> Arrays:
        return self._arrays

    def _along(self, points: Floats, slack: float) -> tuple[Floats, Ints, Floats]:
        angles = np.arctan2(points[:, 1].copy(), points[:, 0].copy())  # NumPy's is vectorised if contiguous
        return _along(points, angles, self._offset, self._starts, self._guesses, self._pieces, self.radius, slack)


@kernel
def _along(
    points: Floats,
    angles: Floats,
    offset: float,
    starts: Floats,
    guesses: Ints,
    pieces: Floats,
    radius: float,
    slack: float,
) -> tuple[Floats, Ints, Floats]:
    """Images, edges, and the angles turned along them."""
    images, edges = np.empty_like(points), np.empty(len(points), np.uint32)
    for n in range(len(points)):
        length = np.sqrt(points[n, 0] ** 2 + points[n, 1] ** 2)
        inside = length <= radius + slack
        turn = (angles[n] - offset) / (2 * np.pi) if inside else 0.0
        turn -= np.floor(turn)
        edge = guesses[np.uint32(turn * (len(guesses) - 1))]
        while edge + 1 < len(starts) and starts[edge + 1] <= 2 * np.pi * turn:
            edge += 1
        edges[n], angles[n] = edge, 2 * np.pi * turn - starts[edge]
        length = min(length, radius) if inside else np.nan
        for a in range(2):
            images[n, a] = length * (pieces[edges[n], 0, a] + angles[n] * pieces[edges[n], 1, a])
    return images, edges, angles
