"""Bounds on both sides of the ball walk's gap, from two chains on cells, and the radius with the best lower one."""

from dataclasses import dataclass, field
from math import exp, inf, log

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.memo import once_per_body
from fem_flow.core.progress import report
from fem_flow.geometry.bodies.convex import log_unit_ball_volume
from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.gap.cells import Cells, spacing_for
from fem_flow.walks.gap.chain import TOUCHING, WITHIN, CellChain
from fem_flow.walks.gap.landscape import clusters, coarse_cells
from fem_flow.walks.gap.spectrum import proved_floor, slowest_mode

WIDEST = 2.0  # the ratio of the two bounds above which the grid is refined, if it can be
AIM = 1.7  # for that ratio, whose logarithm is about proportional to the spacing
FIRST_REACH = {2: 11, 3: 8}  # boxes to a step's radius on the first grid
MOST_CELLS = {2: 80_000, 3: 250_000}  # these three keep a bracket to about a second in the plane, and ten in space
MOST_WORK = {2: 5e9, 3: 2e10}
MOST_REACH = {2: 200, 3: 20}
RADII = 2.0 ** -np.arange(0, 3.1, 0.25)  # tried for the best, as shares of the span. Shorter steps only diffuse.
SEARCH_STEPS = 100
MOST_KEPT = 4
LEAST_STEP = 1e-15  # in inner coordinates


@dataclass(frozen=True, eq=False)
class Bracket:
    """lower ≤ gap ≤ upper."""

    lower: float
    estimate: float
    upper: float
    route: str
    """How it was found, in words that follow "The bracket is"."""
    risk: float = 0.0
    """The chance that the test of `lower` would pass a false bound. It is 0 if the test is not random."""
    cells: Cells | None = field(default=None, repr=False)
    """None if a step spans the domain, which makes the gap exact."""
    mode: Floats | None = field(default=None, repr=False)
    """The slowest function on the cells that was found, with mean 0 and variance 1."""

    @property
    def width(self) -> float:
        return self.upper / self.lower if self.lower else inf


def gap_bracket(domain: Domain, radius: float) -> Bracket:
    """For a radius in the user's units. The last few are kept, as a walk and its certificate both ask."""
    kept = _kept_brackets(domain)
    if (bracket := kept.get(radius)) is None:
        if len(kept) >= MOST_KEPT:
            kept.clear()
        bracket = kept[radius] = refined_bracket(domain, radius, MOST_CELLS[domain.dim])
    return bracket


def refined_bracket(domain: Domain, radius: float, most_cells: int) -> Bracket:
    """On finer and finer grids, until the bracket is narrow or has about `most_cells` cells."""
    if radius >= span(domain):
        gap = landing_chance(domain, radius)
        return Bracket(gap, gap, gap, "exact, since one step spans the domain")
    dim, step = domain.dim, radius / domain.inner_frame.scale
    if step < LEAST_STEP:
        return Bracket(0.0, 0.0, 1.0, "trivial, since a step is lost in round-off")
    report("Bounding the spectral gap")
    finest = max(spacing_for(domain, most_cells), step / MOST_REACH[dim])
    spacing, bracket = max(min(step / FIRST_REACH[dim], coarse_cells(domain).spacing), finest), None
    while True:
        cells = Cells.of(domain, spacing)
        if len(domain.parts) > 1 and (numbers := clusters(cells, step)).max() > 1:
            route = "exact, since no step leads from some parts to the others"
            return Bracket(0.0, 0.0, 0.0, route, 0.0, cells, _standardised(cells, numbers))
        bracket = _on_grid(cells, step, landing_chance(domain, radius), bracket)
        if bracket.width <= WIDEST or spacing < 1.1 * finest:
            return bracket
        spacing = max(spacing * max(log(AIM) / log(bracket.width), 1 / 3), finest)


@once_per_body
def best_radius(domain: Domain) -> float:
    """The radius, in the user's units, at which a coarse grid promises the largest gap."""
    best = span(domain)
    cells, best_gap = coarse_cells(domain), landing_chance(domain, best)
    for radius in best * RADII[1:]:
        chain = CellChain(cells, radius / domain.inner_frame.scale, WITHIN)
        if chain.rates.min() > best_gap:
            gap = min(slowest_mode(chain, chain.roots * _slope(cells), SEARCH_STEPS)[0], chain.rates.min())
            best, best_gap = (float(radius), gap) if gap > best_gap else (best, best_gap)
    return best


def span(domain: Domain) -> float:
    """A bound above the domain's diameter, in the user's units: that of a ball about the middle of its bounds."""
    vertices = domain.inner_boundary[0]
    middle = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    return 2 * float(np.linalg.norm(vertices - middle, axis=1).max()) * domain.inner_frame.scale


def landing_chance(domain: Domain, radius: float) -> float:
    """min(1, V/(ωₙ·rⁿ)): no step is likelier to land inside, and no gap is larger."""
    return exp(min(0.0, -log_ball_volume(domain, radius)))


def log_ball_volume(domain: Domain, radius: float) -> float:
    """As a multiple of the domain's."""
    return log_unit_ball_volume(domain.dim) + domain.dim * log(radius / domain.inner_frame.scale)


def _on_grid(cells: Cells, step: float, ceiling: float, coarser: Bracket | None) -> Bracket:
    below, above = CellChain(cells, step, WITHIN), CellChain(cells, step, TOUCHING)
    guess = _slope(cells)
    if coarser and coarser.cells and coarser.mode is not None:
        guess = coarser.cells.values_at(coarser.mode, cells.centres) + 0.01 * guess
    lower, risk, x = 0.0, 0.0, below.roots * guess
    if below.joins_neighbours:
        lower, risk, x = proved_floor(below, x, int(MOST_WORK[cells.dim] / below.work))
    if not lower and step > cells.spacing:  # the mode may then be that of a cut which the walk itself does cross
        x = slowest_mode(above, x, int(MOST_WORK[cells.dim] / above.work / 10))[1]
    mode = _standardised(cells, x / below.roots)
    estimate, upper = above.walk_quotients(mode)
    upper = min(upper, float(above.rates.min()), coarser.upper if coarser else ceiling)
    estimate = min(estimate, float((below.rates + above.rates).min() / 2))
    route = f"from {len(mode):,} cells{_test(lower, risk, below)}"
    if coarser and coarser.lower > lower:  # the iteration may reach its cap on the finer grid
        lower, risk, route = coarser.lower, coarser.risk, coarser.route
    return Bracket(lower, min(max(estimate, lower), upper), upper, route, risk, cells, mode)


def _test(lower: float, risk: float, below: CellChain) -> str:
    if lower:
        return f" and a random test with a risk below {risk:g}" if risk else " and Cholesky's method"
    if below.joins_neighbours:
        return ", on which the search for a lower bound ended at its cap or at round-off"
    return ", which are too large beside a step to give a lower bound"


def _slope(cells: Cells) -> Floats:
    """A first guess at the slowest mode: it rises along the domain's length, and a little along its other axes."""
    offsets = cells.centres - np.average(cells.centres, axis=0, weights=cells.weights)
    axes = np.linalg.eigh((cells.weights * offsets.T) @ offsets)[1]
    return _standardised(cells, offsets @ axes @ [0.1, 0.3, 1][-cells.dim :])


def _standardised(cells: Cells, f: Floats) -> Floats:
    f = f - np.average(f, weights=cells.weights)
    return f / np.sqrt(np.average(f**2, weights=cells.weights))


@once_per_body
def _kept_brackets(domain: Domain) -> dict[float, Bracket]:
    return {}
