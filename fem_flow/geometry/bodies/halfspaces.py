"""The set A·x ≤ b: its inscribed ball and ellipsoid, its extent and its corners."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError, ShapeError

CENTRING_STEPS = 200  # each moves half as far again from the nearest face, so they cover any ratio of lengths
DAMPING = 2  # the weights move with the centre, which makes a full Newton step overshoot
CENTRED = 0.1  # the length of a Newton step, in the ellipsoid's own measure, at which the centre has been found

_EMPTY = "The polytope is empty: its inequalities A·x ≤ b contradict each other. Check their signs."
_UNBOUNDED = "The polytope is unbounded, so it has no uniform distribution. Add inequalities that close it."
_FLAT = "The polytope has no interior: its inequalities force an equality. Eliminate a variable for each equality."


def inscribed_ball(A: Floats, b: Floats) -> tuple[Floats, float]:
    """The centre and radius of a largest ball inside. A set that is empty, flat or unbounded is refused."""
    lengths = np.linalg.norm(A, axis=1)
    real = lengths > 0
    if (b[~real] < 0).any():
        raise ShapeError(_EMPTY)
    normals, offsets, dim = A[real] / lengths[real, None], b[real] / lengths[real], A.shape[1]
    if not real.any():
        raise ShapeError(_UNBOUNDED)
    center, scale = np.zeros(dim), float(np.median(abs(offsets))) or float(abs(offsets).max()) or 1.0
    # The solver's tolerances are absolute, so zoom in until the ball is of about unit size.
    for _ in range(6):
        center = center + scale * chebyshev_centre(normals, (offsets - normals @ center) / scale)[0]
        radius = float((offsets - normals @ center).min())
        noise = 64 * float(np.spacing(abs(center).max()))
        if abs(radius) > max(1e-3 * scale, noise):
            break
        scale = max(abs(radius), 1e-4 * scale, noise)
    if radius <= noise:
        raise ShapeError(_EMPTY if radius < -noise else _FLAT)
    if not _surround_the_origin(normals):
        raise ShapeError(_UNBOUNDED)
    return center, radius


def chebyshev_centre(normals: Floats, offsets: Floats) -> tuple[Floats, float]:
    """The x and the largest r with n·x + r ≤ b. If the set is empty, r comes out negative."""
    rows = np.column_stack([normals, np.ones(len(normals))])
    best = _minimum(-np.eye(rows.shape[1])[-1], rows, offsets)
    return best[:-1], float(best[-1])


def inscribed_ellipsoid(normals: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """The centre c and the matrix T of an ellipsoid c + u·T, with |u| ≤ 1, that has about the polytope's proportions.

    The origin must be inside. It is Dikin's ellipsoid with Vaidya's weights, by which a face that is given many times
    counts about once.
    """
    count, dim = normals.shape
    centre, shape = np.zeros(dim), np.eye(dim)
    for _ in range(CENTRING_STEPS):
        rows = normals @ shape.T / (offsets - normals @ centre)[:, None]
        weights = np.square(np.linalg.qr(rows)[0]).sum(axis=1) + dim / count
        whitening = np.linalg.inv(np.linalg.qr(np.sqrt(weights)[:, None] * rows, "r"))
        rows, shape = rows @ whitening, whitening.T @ shape
        step = -weights @ rows
        if np.linalg.norm(step) < CENTRED:
            break
        centre = centre + step @ shape / max(DAMPING, 2 * abs(rows @ step).max())
    return centre, np.ascontiguousarray(shape / np.linalg.norm(rows, axis=1).max())


def farthest_corner(normals: Floats, offsets: Floats, direction: Floats) -> Floats:
    return _minimum(-direction, normals, offsets)


def extreme_values(normals: Floats, offsets: Floats) -> Floats:
    """(2, dim): the least and greatest value of each coordinate."""
    axes = np.eye(normals.shape[1])
    return np.array([[axis @ farthest_corner(normals, offsets, way * axis) for axis in axes] for way in (-1, 1)])


def corners(normals: Floats, offsets: Floats) -> Floats:
    """The vertices of a polytope that has the origin inside."""
    from scipy.spatial import HalfspaceIntersection

    if normals.shape[1] == 1:
        return extreme_values(normals, offsets)
    return HalfspaceIntersection(np.column_stack([normals, -offsets]), np.zeros(normals.shape[1])).intersections


def diameter_of(points: Floats) -> float:
    """The largest distance between two of the corners of a convex body."""
    return float(max(np.linalg.norm(points - point, axis=1).max() for point in points))


def _surround_the_origin(normals: Floats) -> bool:
    """No direction escapes if the normals span the space and some positive combination of them vanishes."""
    from scipy.optimize import linprog

    count, dim = normals.shape
    balance = linprog(np.ones(count), A_eq=normals.T, b_eq=np.zeros(dim), bounds=(1, None))
    return balance.success and np.linalg.matrix_rank(normals) == dim


def _minimum(cost: Floats, rows: Floats, limits: Floats) -> Floats:
    from scipy.optimize import milp  # linprog's solver, with far less overhead for each call

    # Presolve cannot always tell an unbounded program from an infeasible one.
    result = milp(cost, bounds=(-np.inf, np.inf), constraints=(rows, -np.inf, limits), options={"presolve": False})
    if result.status == 3:
        raise ShapeError(_UNBOUNDED)
    if not result.success:
        raise ConvergenceError(f"A linear program on the polytope failed: {result.message} Rescale its variables.")
    return result.x
