"""From a domain to its embedding in the ball."""

from fem_flow.core.arguments import MAX_CELLS, checked_count
from fem_flow.core.errors import ShapeError
from fem_flow.core.progress import report
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.mesh import Mesh

COARSE_CELLS = 6_000


def coarse_mesh(domain: Domain, cells: int | None) -> tuple[Mesh, int]:
    """A mesh on which to search for an embedding, and how often to quarter it to reach about this many cells.

    The search takes many Newton steps, and a fine mesh that starts from a coarse one's result takes few.
    """
    if domain.dim == 3 and not domain.is_ball:
        raise ShapeError(
            f"No ball has the shape of this solid, which has genus {domain.genus} (its number of handles) and "
            f"{domain.holes} cavities. Use sample, ball_walk or hit_and_run, which need no map."
        )
    report("Meshing")
    if cells is None or domain.dim == 3:
        return domain.inner_mesh(cells), 0
    cells, levels = checked_count("cells", cells, MAX_CELLS), 0
    while cells > COARSE_CELLS * 4**levels:
        levels += 1
    # A detailed outline gives more cells than were asked for, which leaves room for fewer levels.
    while len((mesh := domain.inner_mesh(cells // 4**levels)).cells) * 4**levels > 1.4 * cells and levels:
        levels -= 1
    return mesh, levels
