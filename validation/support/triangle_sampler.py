"""What one would write in NumPy to get Sobol points into a polygon without a map."""

import numpy as np


def through_triangles(corners: np.ndarray, cube: np.ndarray) -> np.ndarray:
    """The first coordinate picks one of the triangles (m, 3, 2) by area, and both place the point in it."""
    first, along, across = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 1]
    shares = abs(along[:, 0] * across[:, 1] - along[:, 1] * across[:, 0])
    shares /= shares.sum()
    starts = np.cumsum(shares) - shares
    picked = np.searchsorted(starts, cube[:, 0], "right") - 1
    reach = np.sqrt((cube[:, 0] - starts[picked]) / shares[picked])[:, None]
    return first[picked] + reach * (along[picked] + cube[:, 1:] * across[picked])
