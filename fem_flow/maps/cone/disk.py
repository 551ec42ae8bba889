"""The area-preserving map from a disk onto a polygon that is star-shaped about the origin.

It takes each radius linearly onto a ray, so that both have swept the same area: x = r (cos θ, sin θ) goes to r p(θ),
where p runs along each edge at constant speed.
"""

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.core.jit.compiled import inline, kernel
from fem_flow.core.matrices import spectral_norms

BINS_PER_EDGE = 8
ARCTAN_TERMS = 11  # enough for round-off, up to π/16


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
        self._bearing_guesses = np.searchsorted(self._bearings, bins - np.pi, "right") - 1
        self._headings = np.column_stack([np.cos(self._offset + self._starts), np.sin(self._offset + self._starts)])
        # In the turning frame J = [p, p′], and |p| is convex along an edge, so its norm is largest at an end.
        at_heads = np.stack([(tails + edges) / self.radius, self._pieces[:, 1]], axis=1)
        self.lipschitz = self.inverse_lipschitz = float(spectral_norms(np.concatenate([self._pieces, at_heads])).max())

    def forward(self, points: Floats, slack: float = 1e-12) -> Floats:
        """NaN for a point more than `slack` outside."""
        return self._along(points, slack, differentiate=False)[0]

    def jacobian(self, points: Floats, slack: float = 1e-12) -> Floats:
        return self._along(points, slack, differentiate=True)[1]

    def inverse(self, points: Floats, slack: float = 1e-12) -> Floats:
        tables = self._bearings, self._bearing_guesses, self._pieces, self._headings
        return _back(points, _angles(points.ravel()), *tables, self.radius, slack * self.lipschitz)

    def to_arrays(self) -> Arrays:
        return self._arrays

    def _along(self, points: Floats, slack: float, differentiate: bool) -> tuple[Floats, Floats]:
        tables = self._offset, self._starts, self._guesses, self._pieces
        return _along(points, _angles(points.ravel()), *tables, self.radius, slack, differentiate)


@kernel
def _angles(flat: Floats) -> Floats:
    """As by arctan2, which few processors get vectorised. Three halvings leave an angle for a short series."""
    angles = np.empty(len(flat) // 2)
    for n in range(len(angles)):
        x, y = flat[2 * n], flat[2 * n + 1]
        run = abs(x)
        for _ in range(3):
            run += np.sqrt(run * run + y * y)
        slope, series = y / (run + 1e-150), 0.0
        for k in range(ARCTAN_TERMS - 1, -1, -1):
            series = 1 / (2 * k + 1) - slope * slope * series
        angle = 8 * slope * series
        angles[n] = np.copysign(np.pi, y) - angle if x < 0 else angle
    return angles


@inline
def _last_below(starts: Floats, guesses: Ints, share: float, angle: float) -> int:
    """The last of the `starts` that is at most this angle, which lies this share of the way round."""
    edge = guesses[np.uint32(share * (len(guesses) - 1))]
    while edge + 1 < len(starts) and starts[edge + 1] <= angle:
        edge += 1
    return edge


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
    differentiate: bool,
) -> tuple[Floats, Floats]:
    """Images, and Jacobians if they are asked for."""
    images, jacobians = np.empty_like(points), np.empty((len(points) * differentiate, 2, 2))
    for n in range(len(points)):
        length = np.sqrt(points[n, 0] ** 2 + points[n, 1] ** 2)
        inside = length <= radius + slack
        turn = (angles[n] - offset) / (2 * np.pi) if inside else 0.0
        turn -= np.floor(turn)
        edge = np.uint32(_last_below(starts, guesses, turn, 2 * np.pi * turn))
        reach = min(length, radius) if inside else np.nan
        for a in range(2):
            ray, speed = pieces[edge, 0, a] + (2 * np.pi * turn - starts[edge]) * pieces[edge, 1, a], pieces[edge, 1, a]
            images[n, a] = reach * ray
            if differentiate:
                cos, sin = (points[n, 0] / length, points[n, 1] / length) if length > 0 else (1.0, 0.0)
                jacobians[n, a, 0], jacobians[n, a, 1] = ray * cos - speed * sin + 0 * reach, ray * sin + speed * cos
    return images, jacobians


@kernel
def _back(
    points: Floats,
    angles: Floats,
    bearings: Floats,
    guesses: Ints,
    pieces: Floats,
    headings: Floats,
    radius: float,
    slack: float,
) -> Floats:
    origins = np.empty_like(points)
    for n in range(len(points)):
        x, y, angle = points[n, 0], points[n, 1], angles[n] if angles[n] == angles[n] else 0.0
        edge = _last_below(bearings, guesses, (angle + np.pi) / (2 * np.pi), angle)  # -1 is the last edge
        length = x * pieces[edge, 1, 1] - y * pieces[edge, 1, 0]
        turn = (pieces[edge, 0, 0] * y - pieces[edge, 0, 1] * x) / max(length, 1e-300)
        length = min(length, radius) if length <= radius + slack else np.nan
        cos, sin = np.cos(turn), np.sin(turn)  # quick, since the angle along one edge is small
        origins[n, 0] = length * (headings[edge, 0] * cos - headings[edge, 1] * sin)
        origins[n, 1] = length * (headings[edge, 1] * cos + headings[edge, 0] * sin)
    return origins
