"""Checks on the coordinates of a shape as the user gave them."""

import os

import numpy as np

from fem_flow.core.arguments import MAX_VERTICES
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, LimitError, ShapeError
from fem_flow.geometry.bodies.frame import Frame

KINDS = "a polygon, a GeoDataFrame, an (n, 2) ring, (vertices, faces), or a mesh from trimesh, meshio or scikit-fem"
LARGEST_COORDINATE, LEAST_EXTENT = 1e60, 1e-60  # so that products of four lengths stay within float64


def as_numbers(values: object) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        hint = " To read a file, call read_domain." if isinstance(values, str | os.PathLike) else ""
        raise InputError(f"A shape must be {KINDS}, not this {type(values).__name__}.{hint}") from error


def check_points(points: Floats) -> None:
    if not len(points):
        raise ShapeError("The shape is empty. Give an outline or a mesh.")
    if len(points) > MAX_VERTICES:
        raise LimitError(f"The shape has {len(points):,} vertices, past the limit of {MAX_VERTICES:,}. Simplify it.")
    if len(bad := np.flatnonzero(~np.isfinite(points).all(axis=1))):
        raise ShapeError(
            f"Vertex {bad[0]} is {format_point(points[bad[0]])}. Remove coordinates that are NaN or infinite."
        )
    if abs(points).max() > LARGEST_COORDINATE or 0 < np.ptp(points, axis=0).max() < LEAST_EXTENT:
        raise LimitError(f"Lengths must lie between {LEAST_EXTENT:g} and {LARGEST_COORDINATE:g}. Change the units.")


def frame_round(points: Floats) -> Frame:
    """One that only centres the points, which loses none of their digits."""
    return Frame((points.min(axis=0) + points.max(axis=0)) / 2, 1.0)


def format_point(point: Floats, digits: int = 10) -> str:
    """A point as a message gives it."""
    return f"({', '.join(f'{x:.{digits}g}' for x in point + 0.0)})"
