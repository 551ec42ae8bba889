"""Where points may go, and how densely, in a body's inner coordinates."""

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.user_functions import Density, density_at
from fem_flow.geometry.bodies.convex import Torus
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.points.image_density import ImageDensity
from fem_flow.points.pixels import inner_areas
from fem_flow.points.sequences import Sequence
from fem_flow.points.torus_points import wrapped
from fem_flow.points.warps import direct_warp, inner_warp

BISECTIONS, MAX_BISECTIONS = 5, 30
TYPICAL = 1024  # places at which the pixels are measured
HEAVY_PIXEL = 0.05  # in points. Lighter pixels may be hit or missed by chance, since many share each point.
SURE_HITS = 4  # values to a pixel, at which the golden lattice of a cell leaves no pixel out


class Support:
    def __init__(self, body: Body, density: Density | None) -> None:
        self.body, self.density, self.frame, self.dim = body, density, body.inner_frame, body.dim
        self.volume = body.volume / body.inner_frame.scale**body.dim
        self.periodic = isinstance(body, Torus)
        self.image = density if isinstance(density, ImageDensity) else None
        self.threaded = density is None or self.image is not None  # a user's function need not be thread-safe

    def sampling_rate(self, n: float, cloud: Floats) -> float:
        """How many values in a unit of inner area see an image well enough for n points, given a uniform cloud."""
        if self.image is None:
            return 0.0
        places = self.to_user(cloud[:TYPICAL])
        area = np.quantile(inner_areas(self.frame, places, self.image.pixel / TYPICAL), 0.05) * TYPICAL**2
        is_heavy = n * area * self.image.values.max() > HEAVY_PIXEL * self.volume * self.image(places).mean()
        return float((SURE_HITS if is_heavy else 1) / area)

    def to_user(self, points: Floats) -> Floats:
        user = self.frame.to_user(points)
        return wrapped(user) if self.periodic else user

    def cloud(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent points of the body."""
        body = self.body
        warp = inner_warp(body) if isinstance(body, Domain) else direct_warp(body).then(self.frame.to_inner)
        return np.concatenate(list(Sequence.seeded("uniform", rng).through(warp, count)))

    def contains(self, points: Floats) -> Bools:
        if isinstance(self.body, Domain):
            return self.body.inner_region.contains(points)  # spares a projection each way
        return self.body.contains(self.to_user(points))

    def values(self, points: Floats) -> Floats:
        """The density, which is 0 outside the body and is never called there."""
        if self.density is None:
            return self.contains(points).astype(np.float64)
        values, within = np.zeros(len(points)), self.contains(points)
        if within.any():
            values[within] = density_at(self.density, self.to_user(points.compress(within, axis=0)))
        return values

    def pulled_in(self, strays: Floats, anchors: Floats) -> Floats:
        """Points with a positive density, from anchors that have one, most of the way towards strays that have none."""
        inner, outer, rows = anchors.copy(), strays.copy(), np.arange(len(strays))
        for done in range(MAX_BISECTIONS):
            if done >= BISECTIONS:  # go on with those still at their anchor, where two might coincide
                rows = rows[(inner[rows] == anchors[rows]).all(axis=1)]
            if not len(rows):
                break
            middle = (inner[rows] + outer[rows]) / 2
            allowed = self.values(middle) > 0
            inner[rows[allowed]], outer[rows[~allowed]] = middle[allowed], middle[~allowed]
        return inner
