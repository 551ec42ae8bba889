"""The test that every new map on a mesh must pass. One that fails it is an error, not a result."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.matrices import cofactors
from fem_flow.geometry.probes import probe_points
from fem_flow.maps.base import Map

PROBES, PER_CELL = 2_000, 8  # a coarse mesh has fewer places where a map can go wrong
SHARE = 0.999  # of the probes. The rest may graze a face, where the Jacobian is too large to keep its digits.
ROUND_OFF = 1e-5  # what double precision leaves of det J under a stretch of some 100,000
# In thin walls a source map stretches a few points in a thousand by millions, and no double then holds det J = 1.
STRICT_SHARE, ENTRY_ERROR = 0.99, 1e-13
# A difference takes a step of this share of the size. At this share of its probes, det J must be 1 to this error.
STEP, SMOOTH_SHARE, DIFFERENCE_ERROR = 1e-7, 0.9, 1e-4
DIFFERENCE_PROBES = 2_048


def verified[Built: Map](g: Built, allowed_error: float, cells: int = PROBES) -> Built:
    """`g`, if at uniform points det J is 1 and the inverse leads back, to this error and this share of its size."""
    points = g._frames[0].to_inner(probe_points(g.reference, min(PROBES, PER_CELL * cells)))
    volume = volume_error(g._jacobian(points))
    round_trip = _among(SHARE, abs(g._inverse(g._forward(points)) - points).max(axis=1))
    if not max(volume, round_trip) <= allowed_error:
        raise ConvergenceError(
            f"The map that was found ({g.route}) fails its own test: det J is off by {volume:.1e}, and the round trip "
            f"by {round_trip:.1e} of the size. The shape stretches it too far: use source_map, or a lower order."
        )
    return g


def without_pleats[Built: Map](g: Built) -> Built:
    """`g`, if differences of its points find det J = 1 too. In pleats finer than their step, it is of no use."""
    points = 0.999 * g._frames[0].to_inner(probe_points(g.reference, DIFFERENCE_PROBES))  # clear of the ball's rim
    columns = [g._forward(points + step) - g._forward(points - step) for step in STEP * np.eye(g.dim)]
    error = np.quantile(volume_errors(np.stack(columns, axis=2) / (2 * STEP)), SMOOTH_SHARE)
    if not error <= DIFFERENCE_ERROR:
        raise ConvergenceError(
            f"The map that was found ({g.route}) fails its own test: by differences, det J is off by {error:.1e}. "
            "The shape folds it into pleats: use source_map."
        )
    return g


def volume_error(jacobians: Floats) -> float:
    """That of nearly all. A few are excused what the round-off in their entries does to the determinant."""
    errors = volume_errors(jacobians)
    excused = ENTRY_ERROR * np.linalg.norm(jacobians, axis=(1, 2)) * np.linalg.norm(cofactors(jacobians), axis=(1, 2))
    return max(_among(STRICT_SHARE, errors), _among(SHARE, errors - excused))


def _among(share: float, errors: Floats) -> float:
    return float(np.quantile(np.nan_to_num(errors, nan=np.inf), share, method="lower"))


def volume_errors(jacobians: Floats) -> Floats:
    """|det J − 1|, by elimination. Cofactors would lose digits as the cube of the stretch, and blame a sound map."""
    with np.errstate(invalid="ignore"):
        return abs(np.linalg.det(jacobians) - 1)
