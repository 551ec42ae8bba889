"""The two spatially balanced designs in common use, for a shapely polygon, written from their papers' definitions."""

import numpy as np
import shapely

FRAME_LEVELS = 8  # GRTS chooses among the cells of a grid with 2^8 a side


def radical_inverse(numbers: np.ndarray, base: int) -> np.ndarray:
    value, place = np.zeros(len(numbers)), 1.0
    while numbers.any():
        numbers, digits = np.divmod(numbers, base)
        place /= base
        value += place * digits
    return value


def bas(polygon: shapely.Geometry, n: int, rng: np.random.Generator) -> np.ndarray:
    """Balanced acceptance sampling (Robertson and others, 2013).

    Halton points of the bounding box, from a random start on each axis, of which the first n inside are kept.
    """
    low, high = np.reshape(polygon.bounds, (2, 2))
    steps = np.arange(int((2 * n + 50) * np.prod(high - low) / polygon.area))
    cube = np.column_stack([radical_inverse(rng.integers(10**7) + steps, base) for base in (2, 3)])
    points = low + (high - low) * cube
    return points[shapely.contains_xy(polygon, *points.T)][:n]


class Grts:
    """Generalised random tessellation stratified sampling (Stevens and Olsen, 2004).

    The four quarters of each square of a quadtree are put in a random order. That lays the cells along a line, on which
    sites are taken at equal steps from a random start.
    """

    def __init__(self, polygon: shapely.Geometry) -> None:
        low, high = np.reshape(polygon.bounds, (2, 2))
        cells = np.indices((1 << FRAME_LEVELS,) * 2).reshape(2, -1).T
        centres = low + (cells + 0.5) * (high - low).max() / (1 << FRAME_LEVELS)
        inside = shapely.contains_xy(polygon, *centres.T)
        self.frame, (x, y) = centres[inside], cells[inside].T
        self._quarters = [2 * (x >> shift & 1) + (y >> shift & 1) for shift in reversed(range(FRAME_LEVELS))]

    def __call__(self, n: int, rng: np.random.Generator) -> np.ndarray:
        addresses = np.zeros(len(self.frame), np.int64)
        orders = np.array([order for order in np.ndindex(4, 4, 4, 4) if len(set(order)) == 4]).ravel()
        for level, quarters in enumerate(self._quarters):
            addresses = 4 * addresses + orders[4 * rng.integers(24, size=4**level)[addresses] + quarters]
        return self.frame[np.argsort(addresses)[((np.arange(n) + rng.random()) * len(addresses) / n).astype(int)]]
