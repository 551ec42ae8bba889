import numpy as np
from scipy.spatial.transform import Rotation

from fem_flow.maps.verify import volume_errors


def test_a_large_stretch_is_not_taken_for_an_error_in_volume():
    before, after = (
        Rotation.from_rotvec(np.random.default_rng(0).normal(size=(200, 3))).as_matrix().reshape(2, -1, 3, 3)
    )
    jacobians = after @ np.diag([1e5, 1e-2, 1e-3]) @ before
    assert volume_errors(jacobians).max() < 1e-7
    np.testing.assert_allclose(volume_errors(jacobians * [1.001, 1, 1]), 1e-3, rtol=1e-4)
