import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import fem_flow as ff
from fem_flow.core.errors import ConvergenceError
from fem_flow.maps.flows.potential import PotentialMap
from fem_flow.maps.verify import ROUND_OFF, volume_error, volume_errors, without_pleats


def test_a_large_stretch_is_not_taken_for_an_error_in_volume():
    before, after = (
        Rotation.from_rotvec(np.random.default_rng(0).normal(size=(200, 3))).as_matrix().reshape(2, -1, 3, 3)
    )
    jacobians = after @ np.diag([1e5, 1e-2, 1e-3]) @ before
    assert volume_errors(jacobians).max() < 1e-7
    np.testing.assert_allclose(volume_errors(jacobians * [1.001, 1, 1]), 1e-3, rtol=1e-4)


@pytest.mark.parametrize(
    ("stretches", "count", "passes"),
    [([1e7, 1, 1e-7], 10, True), ([1e7, 1, 1e-7], 100, False), ([1.001, 1, 1], 10, False), ([np.nan] * 3, 10, False)],
)
def test_only_a_few_probes_are_excused_and_only_for_round_off(stretches, count, passes):
    jacobians = Rotation.from_rotvec(np.random.default_rng(0).normal(size=(2000, 3))).as_matrix()
    jacobians[:count] = jacobians[:count] @ np.diag(stretches) @ jacobians[-count:]
    assert not np.median(volume_errors(jacobians[:count])) < ROUND_OFF
    assert (volume_error(jacobians) < ROUND_OFF) == passes


def test_a_map_with_pleats_finer_than_a_difference_is_an_error(monkeypatch):
    g = ff.potential_map(ff.Domain(trimesh.creation.box([1, 1, 2])), 300)
    assert without_pleats(g) is g

    def pleated(self, points, forward=PotentialMap._forward):
        return forward(self, points) + 1e-8 * np.sin(1e9 * points)

    monkeypatch.setattr(PotentialMap, "_forward", pleated)
    with pytest.raises(ConvergenceError, match="pleats"):
        without_pleats(g)
