"""What gmsh's process sends back of a model. It stands apart, so that receiving it does not load gmsh."""

from typing import NamedTuple

from fem_flow.core.arrays import Floats, Ints


class Cut(NamedTuple):
    """Facets within `sag` of a model of `true_volume`, or cells of second order. A script may fix their size."""

    points: Floats
    blocks: list[tuple[str, Ints]]
    true_volume: float | None = None
    sag: float = 0.0
    as_scripted: bool = False
