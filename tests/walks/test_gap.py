"""The cells, the test of a lower bound, and the bracket, each against an oracle that shares no code with it."""

from math import pi

import numpy as np
import pytest
import shapely
import trimesh
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist
from support.lattice_walk import LatticeWalk, inner_polygon
from support.random_shapes import random_polygon

import fem_flow as ff
from fem_flow.walks.gap import spectrum
from fem_flow.walks.gap.bracket import best_radius, gap_bracket, refined_bracket, span
from fem_flow.walks.gap.cells import Cells, spacing_for
from fem_flow.walks.gap.chain import TOUCHING, WITHIN, CellChain

ELL = shapely.box(0, 0, 2, 2) - shapely.box(1, 1, 2, 2)
RING = shapely.Point(0, 0).buffer(1) - shapely.Point(0.1, 0).buffer(0.7)
ROOMS = shapely.union_all([shapely.box(0, 0, 1, 1), shapely.box(1.6, 0.3, 2, 0.7), shapely.box(0, 0.47, 2, 0.53)])


@pytest.mark.parametrize("seed", range(12))
def test_cells_have_the_areas_that_clipping_gives(seed):
    domain = ff.Domain(random_polygon(seed))
    cells = Cells.of(domain, spacing_for(domain, 300))
    vertices, edges = domain.inner_boundary
    polygon = shapely.build_area(shapely.node(shapely.multilinestrings(vertices[edges])))
    boxes = shapely.box(*(cells.centres - cells.spacing / 2).T, *(cells.centres + cells.spacing / 2).T)
    assert cells.weights == pytest.approx(shapely.area(boxes & polygon) / cells.spacing**2, abs=1e-9)
    assert cells.weights.sum() * cells.spacing**2 == pytest.approx(1, rel=1e-9)


def test_cells_of_a_tetrahedron_have_their_volumes_in_closed_form():
    domain = ff.Domain((np.r_[np.zeros((1, 3)), np.eye(3)], np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])))
    cells = Cells.of(domain, 0.21)
    low, high = (domain.inner_frame.to_user(cells.centres + way * cells.spacing / 2).clip(0) for way in (-1, 1))
    corners = np.array(list(np.ndindex(2, 2, 2)))  # inclusion and exclusion over the orthants at a box's corners
    volumes = (1 - np.where(corners[:, None], high, low).sum(axis=2)).clip(0).T ** 3 @ (-1.0) ** corners.sum(axis=1)
    assert cells.weights * cells.spacing**3 == pytest.approx(volumes, abs=1e-13)


@pytest.mark.parametrize("pairing", [WITHIN, TOUCHING])
@pytest.mark.parametrize("shape", [RING, trimesh.creation.torus(1, 0.4, 12, 8)], ids=["ring", "torus"])
def test_a_chain_pairs_the_boxes_by_their_distance(shape, pairing):
    domain, radius = ff.Domain(shape), 0.93
    cells = Cells.of(domain, spacing_for(domain, 500))
    offsets = (abs(cells.centres[:, None] - cells.centres) + pairing * cells.spacing).clip(0)
    ball = (pi if cells.dim == 2 else 4 * pi / 3) * (radius / cells.spacing) ** cells.dim
    rates, roots = (np.linalg.norm(offsets, axis=2) <= radius) * cells.weights / ball, np.sqrt(cells.weights)
    expected = roots[:, None] * (np.diag(rates.sum(axis=1)) - rates) / roots
    chain, x = CellChain(cells, radius, pairing), np.random.default_rng(0).normal(size=len(roots))
    assert abs(chain.matrix() - expected).max() < 1e-13
    assert abs(chain(x) - expected @ x).max() < 1e-13


@pytest.fixture(scope="module")
def rooms():
    chain = CellChain(Cells.of(ff.Domain(ROOMS), 0.05), 0.3, WITHIN)
    return chain, *np.linalg.eigh(chain.matrix())


@pytest.mark.parametrize("most_factored", [0, 3000])
def test_a_guess_that_is_blind_to_the_slowest_mode_still_gives_a_true_floor(rooms, most_factored, monkeypatch):
    monkeypatch.setattr(spectrum, "MOST_FACTORED", most_factored)
    chain, values, vectors = rooms
    assert spectrum.slowest_mode(chain, vectors[:, 2], 500)[0] > 5 * values[1]  # with no residual to betray it
    floor = spectrum.proved_floor(chain, vectors[:, 2], 500)
    assert 0.75 * values[1] < floor.value < values[1]
    assert floor.risk == (0 if most_factored else 1e-9)


@pytest.mark.parametrize("share", [0.999, 1.001])
def test_both_tests_tell_a_level_just_below_the_gap_from_one_just_above(rooms, share):
    chain, values, _ = rooms
    assert spectrum._factors(chain, share * values[1], 1.0) == (share < 1)
    for seed in range(10):
        assert spectrum._random_test(chain, share * values[1], 1.0, 999, np.random.default_rng(seed))[0] == (share < 1)


def test_an_iteration_that_is_cut_short_proves_nothing(rooms):
    chain, _, vectors = rooms
    assert spectrum.proved_floor(chain, vectors[:, 1], 3).value == 0


@pytest.mark.parametrize("radius", [0.2, 0.9])
@pytest.mark.parametrize("shape", [ELL, RING, ROOMS], ids=["ell", "ring", "rooms"])
def test_the_bracket_holds_a_lattice_walk_within_a_factor_of_two(shape, radius):
    domain = ff.Domain(shape)
    gap = LatticeWalk(inner_polygon(domain), radius, 1 / 50).slowest[0]
    bracket = gap_bracket(domain, radius * domain.inner_frame.scale)
    assert bracket.lower <= gap <= 1.02 * bracket.upper <= 1.02 * 2 * bracket.lower
    assert bracket.estimate == pytest.approx(gap, rel=0.1)


def test_the_bracket_holds_a_lattice_walk_in_a_solid():
    lattice = (np.mgrid[:22, :11, :6].reshape(3, -1).T + 0.5) / 11
    steps = np.linalg.norm(np.mgrid[-7:8, -7:8, -7:8], axis=0) < 0.6 * 11
    gap = np.linalg.eigvalsh(laplacian(1.0 * (cdist(lattice, lattice) < 0.6)))[1] / steps.sum()
    bracket = gap_bracket(ff.Domain(trimesh.creation.box([2, 1, 6 / 11])), 0.6)
    assert bracket.lower <= gap <= 1.03 * bracket.upper <= 1.03 * 2 * bracket.lower


@pytest.mark.parametrize("seed", range(10))
def test_brackets_on_different_grids_overlap_and_a_longer_step_joins_more_pairs(seed):
    domain = ff.Domain(random_polygon(seed))
    radius = span(domain) * np.random.default_rng(seed).uniform(0.1, 0.9)
    brackets = [refined_bracket(domain, radius, cells) for cells in (60, 250, 1500)]
    assert 0 < max(each.lower for each in brackets) <= min(each.upper for each in brackets)
    assert brackets[-1].lower <= 1.1**2 * refined_bracket(domain, 1.1 * radius, 1500).upper


@pytest.mark.parametrize("sides", [(1e4, 1), (1, 1e4)])
def test_a_strip_that_is_one_cell_wide_has_a_bracket(sides):
    assert gap_bracket(ff.Domain(shapely.box(0, 0, *sides)), 5e3).width < 1.2


def test_short_steps_in_a_square_diffuse():
    bracket = gap_bracket(ff.Domain(shapely.box(0, 0, 1, 1)), 0.06)
    assert bracket.upper == pytest.approx(0.06**2 * pi**2 / 8, rel=0.02)
    assert "random test" in bracket.route


def test_the_gap_is_exact_for_a_step_that_spans_the_domain_and_for_parts_out_of_reach():
    islands = ff.Domain(shapely.box(0, 0, 1, 1) | shapely.box(2, 0, 3, 1))
    assert gap_bracket(islands, 4).lower == gap_bracket(islands, 4).upper == pytest.approx(2 / (16 * pi))
    assert gap_bracket(islands, 0.6).upper == 0
    assert refined_bracket(islands, 1.001, 2000).upper > 0


@pytest.mark.parametrize("shape", [ELL, ROOMS, shapely.box(0, 0, 30, 1)], ids=["ell", "rooms", "strip"])
def test_no_radius_is_much_better_than_the_best(shape):
    domain = ff.Domain(shape)
    others = [refined_bracket(domain, radius, 700).estimate for radius in span(domain) * np.geomspace(0.1, 1.2, 9)]
    assert gap_bracket(domain, best_radius(domain)).estimate >= 0.85 * max(others)
