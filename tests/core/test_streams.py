import numba
import numpy as np
import pytest
from scipy import stats

from fem_flow.core.jit import streams


@numba.njit
def words(states, out):
    state = states[0]
    for n in range(len(out)):
        state, out[n] = streams.bits(state)


@numba.njit
def scalars(states, out):
    state = states[0]
    for n in range(len(out)):
        state, out[n, 0] = streams.uniform(state)
        state, out[n, 1] = streams.symmetric(state)
        state, out[n, 2] = streams.normal(state)


@numba.njit
def ball(states, out):
    state = states[0]
    for n in range(len(out)):
        state = streams.in_ball(state, out.shape[1], out[n])


STATES = streams.new_states(np.random.default_rng(0), 1)


def test_the_bits_are_splitmix64s():
    out = np.empty(3, np.uint64)
    words(np.array([1234567], np.uint64), out)
    assert out.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_scalars_follow_their_laws_into_the_tail():
    out = np.empty((2_000_000, 3))
    scalars(STATES, out)
    for values, law in zip(out.T, [stats.uniform(), stats.uniform(-1, 2), stats.norm()], strict=True):
        assert stats.chisquare(np.histogram(law.cdf(values), 1000, (0, 1))[0]).pvalue > 1e-3
    tail = abs(out[:, 2])[abs(out[:, 2]) > 3.6]
    assert stats.binomtest(len(tail), len(out), 2 * stats.norm.sf(3.6)).pvalue > 1e-3
    assert stats.kstest(tail, stats.truncnorm(3.6, np.inf).cdf).pvalue > 1e-3


@pytest.mark.parametrize("dim", [1, 2, 3, 4, 30])
def test_points_fill_the_ball(dim):
    out = np.empty((50_000, dim))
    ball(STATES, out)
    assert stats.kstest(np.linalg.norm(out, axis=1) ** dim, "uniform").pvalue > 1e-3
    for column in (out[:, 0], out[:, -1]):
        assert stats.kstest((1 + column) / 2, stats.beta((dim + 1) / 2, (dim + 1) / 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("below", [1, 2])
def test_the_slabs_have_one_volume_and_cover_the_ball_closely(below):
    floors, heights, radii = streams._SLABS[below - 1].T
    np.testing.assert_allclose(heights * radii**below, heights[0], rtol=1e-12)
    np.testing.assert_allclose(floors[1:], heights.cumsum()[:-1], rtol=1e-12)
    np.testing.assert_allclose(floors**2 + radii**2, 1, rtol=1e-12)
    assert 1 <= floors[-1] + heights[-1] < 1.001


@pytest.mark.parametrize("dim", [2, 3])
def test_the_slabs_leave_no_trace_in_the_directions(dim):
    out = np.empty((2_000_000, dim))
    ball(STATES, out)
    turns, radii = np.arctan2(out[:, 1], out[:, 0]) / (2 * np.pi) % 1, np.linalg.norm(out, axis=1)
    shares = np.column_stack([turns, radii**dim, (1 + out[:, -1] / radii) / 2])[:, :dim]
    counts = np.histogramdd(shares, 100 if dim == 2 else 24, [(0, 1)] * dim)[0]
    assert stats.chisquare(counts.ravel()).pvalue > 1e-3
