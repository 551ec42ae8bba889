"""A greyscale image as a density."""

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError


class ImageDensity:
    """`values` (rows, columns), constant on each pixel, stretched over `bounds` with row 0 at the top."""

    def __init__(self, values: ArrayLike, bounds: Floats) -> None:
        self.values, self.bounds = _checked(values), bounds
        if bounds.shape[1] != 2:
            raise InputError(f"An image is a density in 2 dimensions, not in {bounds.shape[1]}. Give a function.")

    def __call__(self, points: Floats) -> Floats:
        (left, bottom), (right, top) = self.bounds
        rows, columns = self.values.shape
        row = ((top - points[:, 1]) * (rows / (top - bottom))).astype(np.intp).clip(0, rows - 1)
        column = ((points[:, 0] - left) * (columns / (right - left))).astype(np.intp).clip(0, columns - 1)
        return self.values.take(row * columns + column)


def _checked(image: ArrayLike) -> Floats:
    remedy = "For an image file, pass read_image(file)."
    try:
        values = np.ascontiguousarray(image, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"density must be a function or a 2D array of numbers, not {image!r}. {remedy}") from error
    if values.ndim != 2 or not values.size:
        raise InputError(f"density must be a function or a 2D array, not an array of shape {values.shape}. {remedy}")
    if (faulty := ~np.isfinite(values) | (values < 0)).any():
        row, column = np.argwhere(faulty)[0]
        raise InputError(
            f"The density is {values[row, column]} in row {row}, column {column} of the image. "
            "It must be finite, and neither negative nor NaN."
        )
    if not values.any():
        raise InputError("The density is zero throughout the image, so there is nowhere to put a point.")
    return values
