"""How finely to mesh the parts of one domain."""

from fem_flow.core.arguments import MAX_CELLS, checked_count
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.meshing.plane import DEFAULT_CELLS

LEAST_CELLS = 200


def cells_of_parts(domain: Domain, cells: int | None) -> list[int | None]:
    """How many cells to ask for in each part. None leaves it to the part: a solid's surface calls for its own."""
    if cells is None and domain.dim == 3:
        return [None] * len(domain.parts)
    most = DEFAULT_CELLS if cells is None else checked_count("cells", cells, MAX_CELLS)
    largest, *others = (part.volume for part in domain.parts)
    return [cells, *(max(round(most * volume / largest), min(most, LEAST_CELLS)) for volume in others)]
