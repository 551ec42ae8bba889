"""A greyscale image as a density."""

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError

BRIM = 1e-6  # in pixels: room for round-off at the edge of the image


class ImageDensity:
    """`values` (rows, columns), constant on each pixel, stretched over `bounds` with row 0 at the top.

    It is 0 beyond the bounds, and on masked pixels.
    """

    def __init__(self, values: ArrayLike, bounds: Floats) -> None:
        self.values, self.bounds = _checked(values), bounds
        if bounds.shape[1] != 2:
            raise InputError(f"An image is a density in 2 dimensions, not in {bounds.shape[1]}. Give a function.")

    @property
    def pixel(self) -> Floats:
        """Its width and height."""
        return (self.bounds[1] - self.bounds[0]) / self.values.shape[::-1]

    def __call__(self, points: Floats) -> Floats:
        (left, _), (_, top) = self.bounds
        (rows, columns), (width, height) = self.values.shape, self.pixel
        down, across = (top - points[:, 1]) / height, (points[:, 0] - left) / width
        row, column = down.astype(np.intp).clip(0, rows - 1), across.astype(np.intp).clip(0, columns - 1)
        covered = (abs(down - rows / 2) <= rows / 2 + BRIM) & (abs(across - columns / 2) <= columns / 2 + BRIM)
        return self.values.take(row * columns + column) * covered


def _checked(image: ArrayLike) -> Floats:
    remedy = "For an image file, pass read_image(file)."
    try:
        values = np.ascontiguousarray(np.ma.asarray(image, np.float64).filled(0))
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
