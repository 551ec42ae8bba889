"""What it means for a map onto a polygon to be sound, to the precision that the polygon's own floats allow."""

import numpy as np
import shapely
from scipy.stats import qmc

STARTS = ("tree layout", "elastic embedding, second start", "elastic embedding")


def reference_points(g, log2_count=12, seed=0):
    return g.reference.from_unit_cube(qmc.Sobol(g.dim, rng=seed).random_base2(log2_count))


def start_of(g):
    """Which start a map's route names. The soundness below cannot tell, since the tree layout is exact too."""
    return next(start for start in STARTS if start in g.route)


def faults(g, polygon):
    """Sentences that say what is wrong. shapely is the oracle for the image and for areas."""
    x = reference_points(g)
    y, jacobians = g(x), g.jacobian(x)
    stretch = np.linalg.norm(jacobians, 2, axis=(1, 2))
    size, corner = polygon.area**0.5, np.array(polygon.bounds[:2])
    grain = np.spacing(np.abs(polygon.bounds).max()) + 1e-14 * polygon.length
    near = shapely.transform(polygon, lambda points: points - corner)
    xs, ys = np.linspace(0, near.bounds[2], 5), np.linspace(0, near.bounds[3], 5)
    boxes = shapely.box(xs[:-1, None], ys[None, :-1], xs[1:, None], ys[None, 1:])
    shares = np.histogram2d(*(y - corner).T, (xs, ys))[0] / len(y)
    measures = {
        "det J": (np.quantile(abs(np.linalg.det(jacobians) - 1) / (1e-8 + 1e-13 * stretch**2), 0.99), 1),
        "round trip": (np.quantile(abs(g.inverse(y) - x).max(axis=1) / (1e-10 * size + 20 * grain * stretch), 0.99), 1),
        "distance outside": (shapely.distance(near, shapely.points(y - corner)).max(), 1e-9 * size + 20 * grain),
        # Five standard deviations of independent points, which Sobol's do not exceed.
        "share of area": (
            abs(shares - shapely.area(shapely.intersection(boxes, near)) / near.area).max(),
            2.5 / len(y) ** 0.5,
        ),
    }
    if g.lipschitz:
        chords = np.linspace(x[:4], x[4:8], 2000)
        steps = np.linalg.norm(np.diff(g(chords.reshape(-1, 2)).reshape(chords.shape), axis=0), axis=2) - 20 * grain
        slope = (steps / np.linalg.norm(chords[1] - chords[0], axis=1)).max()
        measures["stretch"] = max(slope, stretch.max()), g.lipschitz * (1 + 1e-6)
    return [
        f"{name} is {value:.3g}, over {limit:.3g}" for name, (value, limit) in measures.items() if not value <= limit
    ]
