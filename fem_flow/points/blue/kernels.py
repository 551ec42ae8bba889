"""The kernels of a sample in a shape, and the amendments that keep each where it belongs."""

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.threads import in_chunks, in_parallel
from fem_flow.points.blue.annealing import WIDTH
from fem_flow.points.blue.fixed import target_with_fixed
from fem_flow.points.blue.neighbours import GROUP, MASS, NONE_FLAT, VARIANCE, Neighbours, new_sites
from fem_flow.points.blue.strata import strata
from fem_flow.points.blue.support import Support

UPSET = 1.3  # a kernel that narrows by this factor finds itself among strangers
INTRUDING = 1.8  # one that would narrow by this factor has crossed an edge
RETREAT = 0.4  # a lost point goes back to this share of its distance from its last cell
FAINT, NEGLIGIBLE = 0.15, 0.005  # masses of cells: too light to keep a point, and too light to receive one
SHAKE = 0.25  # in spacings


class Kernels:
    """The sites of the free points, of the fixed points and of the target's cells, and the cell of each free point."""

    def __init__(self, support: Support, free: int, fixed: Floats, rng: np.random.Generator) -> None:
        target, held, homes = target_with_fixed(support, free, fixed, rng)
        points, cells = strata(target, target.masses - np.bincount(homes, held, len(target.masses)), free)
        points += SHAKE * target.spacings[cells, None] * rng.standard_normal(points.shape)
        strays = support.values(points) == 0
        points[strays] = support.pulled_in(points[strays], target.anchors[cells[strays]])
        order, width = np.argsort(homes, kind="stable"), WIDTH[support.dim]
        self.sites = np.empty((free + len(fixed) + len(target.masses), support.dim + 2))
        moving, still, background = np.split(self.sites, [free, free + len(fixed)])
        new_sites(points, target.spacings[cells], width, out=moving)
        new_sites(fixed[order], target.spacings[homes[order]], width, held[order], out=still)
        new_sites(target.centroids, target.spacings, width, -target.masses, out=background)
        self.flat = target.bulk if support.density is None and not support.periodic else NONE_FLAT
        self._support, self._cells, self._first_cell = support, cells.astype(np.int32), free + len(fixed)
        self._anchors, self._variances = target.anchors, background[:, VARIANCE].copy()
        background[:, VARIANCE] += target.variances

    def amend(self, lists: list[Neighbours]) -> Bools:
        """Bring back the listed points that have strayed, and fit each kernel to where its point now is.

        Tells which free points are near a change large enough to matter.
        """
        support, sites, count = self._support, self.sites, lists[-1].last
        cells, homes, before = self._cells[:count], self._cells[:count].copy(), sites[:count, VARIANCE].copy()
        points, shifts = np.empty((count, support.dim)), np.zeros((count, support.dim))
        in_chunks(lambda rows: np.copyto(points[rows], sites[rows, :VARIANCE]), count)
        strays = support.values(points) == 0
        # With no density, all but the widened kernels are alike, and need no search.
        wanted = strays | (support.density is not None) | (before > 1.001 * self._variances.min())
        in_parallel(
            lambda near: _nearest(axes(support.dim), sites, near, self._first_cell, wanted, cells, shifts), lists
        )
        if support.density is not None:
            lost = self._lost(homes, cells)
            anchors = self._anchors[homes[lost]]
            cells[lost], strays[lost], shifts[lost] = homes[lost], True, 0
            points[lost] = anchors + RETREAT * (points[lost] - anchors)
        sites[:count, VARIANCE] = self._variances[cells]
        rows = np.flatnonzero(strays)
        sites[rows, :VARIANCE] = support.pulled_in(points[rows], self._anchors[cells[rows]] + shifts[rows])
        return _around(lists, strays | (before > UPSET**2 * sites[:count, VARIANCE]), len(self._cells))

    def _lost(self, homes: Ints, cells: Ints) -> Ints:
        """The points whose move from one cell to another must be undone, because no force would undo it.

        A dense crowd makes way for a wide kernel, so the sparse side of an edge would drain into it. And in a faint
        tail a kernel widens until it feels nothing.
        """
        masses, growth = -self.sites[self._first_cell :, MASS], np.sqrt(self._variances[cells] / self._variances[homes])
        intruding = (growth < 1 / INTRUDING) & (masses[homes] > FAINT)
        return np.flatnonzero(intruding | (masses[cells] < np.minimum(masses[homes], NEGLIGIBLE)))

    def put_first(self, chosen: Bools) -> None:
        order = np.concatenate([np.flatnonzero(chosen), np.flatnonzero(~chosen)])
        self.sites[: len(order)], self._cells = self.sites.take(order, axis=0), self._cells[order]


def _around(lists: list[Neighbours], chosen: Bools, free: int) -> Bools:
    """The free points that are listed as neighbours of a chosen one."""
    around = np.zeros(free, bool)
    for near in lists:
        groups = np.zeros(len(near.starts) - 1, bool)
        groups[np.flatnonzero(chosen[near.first : near.last]) // GROUP] = True
        if groups.any():
            listed = near.listed[np.repeat(groups, np.diff(near.starts))]
            around[listed[listed < free]] = True
    return around


@kernel
def _nearest(
    axes: Axes, sites: Floats, near: Neighbours, first: int, wanted: Bools, cells: Ints, shifts: Floats
) -> None:
    """For each wanted site the nearest of the target's cells, which are the sites from `first` on, if one is listed."""
    listed, images, periods = near.listed, near.images, near.shifts
    for site in range(near.first, near.last):
        if not wanted[site]:
            continue
        group, least, best = (site - near.first) // GROUP, np.inf, -1
        for k in range(np.uint64(near.starts[group]), np.uint64(near.starts[group + 1])):
            if listed[k] >= first:
                gap = 0.0
                for a in range(len(axes)):
                    gap += (sites[listed[k], a] + periods[images[k], a] - sites[site, a]) ** 2
                least, best = min(least, gap), int(np.int64(k)) if gap < least else best
        if best >= 0:
            cells[site] = listed[best] - first
            for a in range(len(axes)):
                shifts[site, a] = periods[images[best], a]
