"""Random valid polygons of awkward kinds, at any scale and offset."""

import numpy as np
import shapely
from shapely import affinity


def blob(rng):
    angles = np.linspace(0, 2 * np.pi, rng.integers(12, 120), endpoint=False)
    waves = np.arange(1, 7)[:, None]
    ripple = rng.normal(size=(6, 1)) / waves * np.cos(waves * angles + rng.uniform(0, 2 * np.pi, (6, 1)))
    return _radial(angles, np.exp(0.4 * ripple.sum(axis=0)))


def spiky(rng):
    count = rng.integers(5, 40)
    angles = (np.arange(count) + rng.uniform(0, 1, count)) * 2 * np.pi / count
    return _radial(angles, 10 ** rng.uniform(-1.5, 0, count))


def thin(rng):
    return affinity.scale(rng.choice([blob, spiky, triangle])(rng), 1, 10 ** rng.uniform(-3, -1))


def triangle(rng):
    return shapely.Polygon(rng.normal(size=(3, 2)))


def winding(rng):
    """A corridor along a random walk, which may close on itself."""
    headings = np.cumsum(rng.normal(0, 0.9, rng.integers(3, 25)))
    path = shapely.LineString(np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0))
    return path.buffer(rng.uniform(0.05, 0.5), quad_segs=2)


def holed(rng):
    shape = blob(rng)
    for _ in range(rng.integers(1, 6)):
        size = 10 ** rng.uniform(-3, -0.5)
        shape -= affinity.affine_transform(spiky(rng), [size, 0, 0, size, *rng.uniform(-0.6, 0.6, 2)])
    return shape


def tiled(rng):
    """Squares of a grid, among which holes touch each other and the outer ring at corners."""
    x, y = np.nonzero(rng.uniform(size=rng.integers(3, 9, 2)) < 0.75)
    return shapely.union_all([shapely.box(0, 0, 1, 1), *shapely.box(x, y, x + 1, y + 1)])


def needled(rng):
    """A square with a needle sticking out of one side and a crack running into another."""
    needle, crack = 10 ** rng.uniform(-6, -1, 2)
    top = [(0.5 + needle, 1), (0.5, 1 + rng.uniform(0.1, 2)), (0.5, 1)]
    bottom = [(0.4, 0), (0.5, rng.uniform(0.1, 0.9)), (0.4 + crack, 0)]
    return shapely.Polygon([(0, 0), *bottom, (1, 0), (1, 1), *top, (0, 1)])


def fractal_coast(vertices, seed=0):
    """A closed coast whose log radius is a fractional Brownian motion, so that it has inlets at every scale."""
    rng, waves = np.random.default_rng(seed), np.arange(1, vertices // 2 + 1)
    spectrum = (rng.normal(size=len(waves)) + 1j * rng.normal(size=len(waves))) / waves**1.25
    ripple = 0.06 * vertices * np.fft.irfft(np.append(0, spectrum), vertices)
    return _radial(2 * np.pi * np.arange(vertices) / vertices, np.exp(ripple))


def fjord_coast(fjords, seed=0):
    """A fractal coast, cut by winding inlets that leave peninsulas behind narrow necks."""
    rng, land = np.random.default_rng(seed), fractal_coast(20 * fjords, seed)
    inlets = []
    for x, y in rng.choice(np.array(land.exterior.coords), fjords, replace=False):
        headings = np.arctan2(-y, -x) + np.cumsum(rng.normal(0, 0.4, rng.integers(4, 20)))
        course = np.vstack([[0, 0], 0.012 * np.column_stack([np.cos(headings), np.sin(headings)])]).cumsum(axis=0)
        inlets.append(shapely.LineString(course + np.array([x, y])).buffer(rng.uniform(0.002, 0.005), quad_segs=1))
    mainland = max(shapely.get_parts(land - shapely.union_all(inlets)), key=lambda part: part.area)
    return shapely.Polygon(mainland.exterior)


KINDS = [blob, spiky, thin, winding, holed, tiled, needled, triangle]


def random_polygon(seed) -> shapely.Polygon:
    """A valid polygon of the kind KINDS[seed % len(KINDS)], from 1e-6 to 1e6 across and up to 1e6 sizes off centre."""
    rng = np.random.default_rng(seed)
    while True:
        shape = max(shapely.get_parts(KINDS[seed % len(KINDS)](rng)), key=lambda part: part.area)
        scale, angle = 10 ** rng.uniform(-6, 6), rng.choice([0, rng.uniform(0, 2 * np.pi)])
        offset = scale * rng.choice([0, 10 ** rng.uniform(0, 6)]) * rng.normal(size=2)
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        shape = affinity.affine_transform(shape, [cos, -sin, sin, cos, *offset])
        if shape.is_valid and shape.area > 0:
            return shape


def _radial(angles, radii):
    return shapely.Polygon(radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))
