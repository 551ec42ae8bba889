"""From a domain to a position of its mesh in the ball. Every map and path from the ball starts here."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import TypeVar

from fem_flow.core.arguments import MAX_CELLS, checked_count
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.constraints import BoundaryConstraint, Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.plane.disk_and_box import in_disk
from fem_flow.embedding.plane.tree_layout import TreeLayout
from fem_flow.embedding.release import released
from fem_flow.embedding.solid.rounding import rounded
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.mesh import Mesh

COARSE_CELLS = 6_000

Built = TypeVar("Built")


@dataclass(frozen=True, eq=False)
class Start:
    """The domain's mesh, cut open and laid with no fold over a region that is star-shaped about the origin.

    `frames()` finds positions from that one to a rigid copy of the mesh, with no fold between two neighbours.
    The mesh is to be quartered `levels` times. If `exact`, each cell is laid with its own volume.
    """

    embedding: Embedding
    frames: Callable[[], list[Floats]]
    levels: int
    route: str
    exact: bool = False

    @property
    def mesh(self) -> Mesh:
        return self.embedding.mesh


def from_best_start(domain: Domain, cells: int | None, build: Callable[[Start], Built]) -> tuple[Built, str]:
    """What `build` makes of the best start on which it raises no ConvergenceError, and the route to that start.

    In the plane, what Newton's method cannot reach in double precision is reached by a closed form.
    """
    mesh, levels = coarse_mesh(domain, cells)
    try:
        start = _in_disk(mesh, levels) if domain.dim == 2 else _in_ball(mesh)
        return build(start), start.route
    except ConvergenceError:
        if domain.dim == 3:
            raise
    start = tree_start(domain, len(mesh.cells) * 4**levels)
    return build(start), start.route


def tree_start(domain: Domain, cells: int) -> Start:
    """The closed form, which may have thousands of times the least stretch."""
    tree = TreeLayout(domain.inner_simplices)
    levels = max(int(log(cells / len(tree.mesh.cells), 4)), 0)
    route = "tree layout, since the elastic embedding failed"
    return Start(Embedding(tree.mesh, tree.layout.points, BoundaryConstraint), tree.frames, levels, route, exact=True)


def _in_disk(mesh: Mesh, levels: int) -> Start:
    embedding = in_disk(mesh)
    return Start(embedding, lambda: released(embedding), levels, "elastic embedding")


def _in_ball(mesh: Mesh) -> Start:
    rounding = rounded(mesh)
    return Start(Embedding(rounding.mesh, rounding.frames[0], Sphere), lambda: rounding.frames, 0, rounding.route)


def coarse_mesh(domain: Domain, cells: int | None) -> tuple[Mesh, int]:
    """A mesh on which to search for an embedding, and how often to quarter it to reach about this many cells.

    The search takes many Newton steps, and a fine mesh that starts from a coarse one's result takes few.
    """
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
