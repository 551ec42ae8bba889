import json
import pickle
from math import ceil, log, pi

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist

import fem_flow as ff
from fem_flow.theory import mixing

ELL = shapely.box(-1, -1, 1, 1) - shapely.box(0, 0, 1, 1)


class Identity(ff.Map):
    """With whatever constants a test gives it."""

    kind = "identity"
    lipschitz, inverse_lipschitz, seam, one_to_one = 1.0, None, 0.0, True
    _forward = _inverse = _jacobian = _to_arrays = _from_arrays = None

    def __init__(self, body, **constants):
        vars(self).update({"reference": body, "domain": body} | constants)


def test_the_unit_square_by_hand():
    certificate = ff.certify(Identity(ff.Box([0, 0], [1, 1])), radius=0.1, epsilon=0.01, warmness=10)
    assert certificate.gap_bound == pytest.approx(1 / (pi * 0.01 * 15**4))
    assert certificate.steps_bound == ceil(log(150) * pi * 0.01 * 15**4)
    assert certificate.gap_estimate == pytest.approx(pi**2 / 800)
    assert certificate.steps_estimate == 407
    assert certificate.theorem_radius == pytest.approx(1 / 8000)
    assert certificate.theorem_steps == pytest.approx(128 * (2 / pi * 2**0.5 * 8000 + 2) ** 2 * log(2000))
    assert certificate.isoperimetric_constant == pytest.approx(2**0.5)


@pytest.mark.parametrize("radius", [0.251, 0.502, 30])
def test_the_gap_of_a_lattice_walk_lies_in_the_bracket_and_near_the_estimate(radius):
    lattice = (np.mgrid[-20:20, -20:20].reshape(2, -1).T + 0.5) / 20
    lattice = lattice[shapely.contains_xy(ELL, *lattice.T)]
    gap = np.linalg.eigvalsh(laplacian(1.0 * (cdist(lattice, lattice) < radius)))[1] / (pi * (20 * radius) ** 2)
    certificate = ff.certify(ff.elastic_map(ff.Domain(ELL), cells=300), radius)
    assert certificate.map_gap_bound <= certificate.gap_bound <= gap * (1 + 1e-9)
    assert gap <= 1.05 * certificate.gap_upper_bound <= 2.1 * certificate.gap_bound
    assert certificate.steps_bound == ceil(log(150) / certificate.gap_bound)
    assert certificate.gap_estimate == pytest.approx(gap, rel=0.15)
    assert certificate.neumann_bound <= certificate.neumann_eigenvalue


def test_a_domain_and_any_map_onto_it_have_the_same_bracket_with_no_theorem():
    domain = ff.Domain(ELL)
    bare = ff.certify(domain, 0.5)
    assert repr(bare).startswith("<Certificate: radius 0.5, gap 0.02")
    assert "Cholesky" in bare.notes[0]
    for g, cause in (Identity(domain, lipschitz=None), "no Lipschitz bound"), (Identity(domain), "not convex"):
        certificate = ff.certify(g, 0.5)
        assert (certificate.gap_bound, certificate.gap_upper_bound) == (bare.gap_bound, bare.gap_upper_bound)
        assert certificate.map_gap_bound is bare.map_gap_bound is None
        assert cause in certificate.notes[1]


def test_a_radius_too_small_for_any_grid_falls_to_the_map_and_says_so():
    certificate = ff.certify(Identity(ff.Domain(shapely.box(0, 0, 1, 1))), 1e-4)
    assert certificate.gap_bound == certificate.map_gap_bound
    assert certificate.gap_estimate == pytest.approx(1e-8 * pi**2 / 8, rel=1e-3)
    assert certificate.gap_estimate < certificate.gap_upper_bound
    assert "It is wide" in certificate.notes[0]


def test_parts_out_of_reach_have_no_gap_and_never_mix():
    certificate = ff.certify(ff.Domain(ELL | shapely.box(3, 0, 4, 1)), 0.5)
    assert (certificate.gap_bound, certificate.gap_estimate, certificate.gap_upper_bound) == (0, 0, 0)
    assert certificate.to_dict()["steps_bound"]["value"] is None


def test_steps_do_not_depend_on_the_unit_of_length():
    small, large = (ff.certify(Identity(ff.Ball([0, 0, 0], size), lipschitz=1.3)) for size in (1e-6, 1e6))
    for name in ("steps_bound", "steps_estimate", "theorem_steps"):
        assert getattr(small, name) == pytest.approx(getattr(large, name))


def test_every_kind_of_convex_reference_has_the_same_measures():
    square = ff.Polytope(np.r_[np.eye(2), -np.eye(2)], [2, 2, 0, 0])
    for body in (square, ff.Box([0, 0], [2, 2]), ff.Domain(shapely.box(0, 0, 2, 2))):
        certificate = ff.certify(Identity(body))
        assert (certificate.diameter, certificate.isoperimetric_ratio) == pytest.approx((8**0.5, 2))


def test_a_seam_or_a_slit_rules_out_bound_a_and_a_seam_weakens_bound_b():
    ball = ff.Ball([0, 0, 0], 1)
    seamed = ff.certify(Identity(ball, seam=0.0625), radius=0.25)
    assert seamed.gap_bound == pytest.approx(0.25**-3 / 16**5)
    slit = ff.certify(ff.elastic_map(ff.Domain(shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2)), cells=300))
    for certificate in (seamed, slit):
        assert certificate.theorem_steps is None
        assert "bound A does not apply" in str(certificate)
    with pytest.raises(ff.FemFlowError, match="seam"):
        ff.certify(Identity(ball, seam=0.0625), radius=0.125)


def test_the_report_labels_each_figure_and_survives_overflow():
    certificate = pickle.loads(pickle.dumps(ff.certify(Identity(ff.Ball.of_volume(300, 1), lipschitz=20.0))))
    report = json.loads(json.dumps(certificate.to_dict(), allow_nan=False))
    assert report["steps_bound"]["value"] is None
    kinds = [report[name]["kind"] for name in ("gap_bound", "steps_bound", "gap_estimate", "neumann_eigenvalue")]
    assert kinds == ["lower bound", "upper bound", "estimate", "estimate"]


def test_the_overlap_rate_is_the_slope_of_a_lens():
    # Unit balls in space, d apart, share (1 − 3d/4 + d³/16) of their volume.
    assert mixing.overlap_rate(3) == pytest.approx(3 / 4)
    assert mixing.steps_from_gap(0.1, 0.01, warmness=1) == 0


@pytest.mark.parametrize(
    ("g", "options", "message"),
    [
        (Identity(ff.Ball([0], 1), lipschitz=None), {}, "Use elastic_map"),
        (ELL, {}, "takes a Domain or a map"),
        (Identity(ff.Ball([0], 1)), {"epsilon": 1}, "below 1"),
        (Identity(ff.Ball([0], 1)), {"warmness": 0.5}, "at least 1"),
        (Identity(ff.Ball([0], 1)), {"radius": np.nan}, "radius"),
    ],
)
def test_what_cannot_be_certified_is_refused(g, options, message):
    with pytest.raises(ff.FemFlowError, match=message):
        ff.certify(g, **options)
