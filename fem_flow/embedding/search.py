"""From a domain to a position of its mesh in the ball. Every map and path from the ball starts here."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import log

from fem_flow.core.arguments import MAX_CELLS, checked_count
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.memo import once_per_body
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.constraints import BoundaryConstraint, Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.plane.disk_and_box import in_disk
from fem_flow.embedding.plane.tree_layout import TreeLayout
from fem_flow.embedding.release import released
from fem_flow.embedding.solid.rounding import rounded
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.mesh import Mesh

COARSE_CELLS = 6_000  # enough to find the embedding of any shape whose outline does not ask for more
MOST_EXCESS = 1.4  # of the cells that quartering gives, over those asked for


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


def from_best_start[Built](domain: Domain, cells: int | None, build: Callable[[Start], Built]) -> tuple[Built, str]:
    """What `build` makes of the best start on which it raises no ConvergenceError, and the route to that start.

    In the plane, what Newton's method cannot reach in double precision is reached by a closed form.
    """
    mesh, levels = coarse_mesh(domain, cells)
    *hopeful, last = PLANE_STARTS if domain.dim == 2 else SOLID_STARTS
    for find in hopeful:
        with suppress(ConvergenceError):
            return build(start := find(domain, mesh, levels)), start.route
    return build(start := last(domain, mesh, levels)), start.route


def _by_size(domain: Domain, mesh: Mesh, levels: int) -> Start:
    embedding = in_disk(mesh)
    return Start(embedding, lambda: released(embedding), levels, _with_caps("elastic embedding", embedding))


def _by_length(domain: Domain, mesh: Mesh, levels: int) -> Start:
    embedding = in_disk(mesh, by_length=True)
    return Start(
        embedding, lambda: released(embedding), levels, _with_caps("elastic embedding, second start", embedding)
    )


def _by_tree(domain: Domain, mesh: Mesh, levels: int) -> Start:
    """The closed form, which may have thousands of times the least stretch."""
    tree = TreeLayout(domain.inner_simplices)
    levels = max(int(log(len(mesh.cells) * 4**levels / len(tree.mesh.cells), 4)), 0)
    route = "tree layout, since the elastic embedding failed"
    return Start(Embedding(tree.mesh, tree.layout.points, BoundaryConstraint), tree.frames, levels, route, exact=True)


_rounded_once = once_per_body(rounded)  # the flow and the elastic map start alike


def _in_ball(domain: Domain, mesh: Mesh, levels: int) -> Start:
    rounding = _rounded_once(mesh)
    return Start(Embedding(rounding.mesh, rounding.frames[0], Sphere), lambda: rounding.frames, 0, rounding.route)


PLANE_STARTS, SOLID_STARTS = (_by_size, _by_length, _by_tree), (_in_ball,)


def _with_caps(name: str, embedding: Embedding) -> str:
    return "; ".join([name, *embedding.caps])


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
    while len((mesh := domain.inner_mesh(cells // 4**levels)).cells) * 4**levels > MOST_EXCESS * cells and levels:
        levels -= 1
    return mesh, levels
