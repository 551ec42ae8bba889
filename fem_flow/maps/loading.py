"""Open a saved map of any kind."""

from importlib import import_module

from fem_flow.core.errors import FileError
from fem_flow.core.files import PathLike
from fem_flow.maps.base import Map
from fem_flow.maps.storage import read_arrays

# Each kind's module and class. Only the one that a file names is imported.
KINDS = {
    "potential": ("flows.potential", "PotentialMap"),
    "elastic": ("elastic.map", "ElasticMap"),
    "smooth": ("flows.higher_order", "SmoothMap"),
    "star": ("star", "StarMap"),
    "source": ("density.source", "SourceMap"),
    "density": ("density.map", "DensityMap"),
}


def load_map(file: PathLike) -> Map:
    """The map that `g.save(file)` wrote."""
    kind, arrays = read_arrays(file)
    if kind not in KINDS:
        raise FileError(f"{file} holds a map of the kind {kind!r}, which this fem_flow does not know. Upgrade it.")
    module, name = KINDS[kind]
    try:
        return getattr(import_module(f"fem_flow.maps.{module}"), name)._from_arrays(arrays)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise FileError(f"{file} is damaged: its arrays do not make a map. Save the map again.") from error
