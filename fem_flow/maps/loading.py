"""Open a saved map of any kind."""

from importlib import import_module

import numpy as np

from fem_flow.core.errors import FemFlowError, FileError
from fem_flow.core.files import PathLike
from fem_flow.maps.array_checks import Disagreement, check_arrays, require
from fem_flow.maps.base import Map
from fem_flow.maps.chain import ChainMap
from fem_flow.maps.storage import read_arrays

# Each kind's module and class. Only the one that a file names is imported.
KINDS = {
    "potential": ("flows.potential", "PotentialMap"),
    "elastic": ("elastic.map", "ElasticMap"),
    "smooth": ("flows.potential", "RungeKuttaMap"),
    "star": ("star", "StarMap"),
    "source": ("density.source", "SourceMap"),
    "density": ("density.map", "DensityMap"),
}
SAME_BODY = 0.05  # a path of the user's own may keep its volume, and be meshed, only roughly


def load_map(file: PathLike) -> Map:
    """Open a saved map, with all that it had.

    Args:
        file: One that `Map.save` wrote, in this release or an earlier one.
    """
    kind, arrays = read_arrays(file)
    if kind not in KINDS:
        raise FileError(f"{file} holds a map of the kind {kind!r}, which this fem_flow does not know. Upgrade it.")
    module, name = KINDS[kind]
    try:
        with np.errstate(all="ignore"):  # what overflows fails a check
            check_arrays(kind, arrays)
            g = getattr(import_module(f"fem_flow.maps.{module}"), name)._from_arrays(arrays)
            _check_bodies(g)
    except (FemFlowError, LookupError, TypeError, ValueError) as error:
        cause = error if isinstance(error, Disagreement) else "its arrays do not make a map"
        raise FileError(f"{file} is damaged: {cause}. Save the map again.") from error
    return g


def _check_bodies(g: Map) -> None:
    """The parts are sound, each by itself. They must also be of one size, and in one place."""
    require(abs(g.reference.volume / g.domain.volume - 1) < SAME_BODY, "its reference and its domain differ in volume")
    if isinstance(g, ChainMap):
        reached = g.domain.inner_frame.to_inner(g.inner_frame.to_user(g.inner_mesh.points))
        rim = g.domain.inner_boundary[0]
        gaps = np.r_[reached.min(axis=0) - rim.min(axis=0), reached.max(axis=0) - rim.max(axis=0)]
        require(abs(gaps).max() < SAME_BODY * np.ptp(rim, axis=0).max(), "its mesh does not lie on its domain")
