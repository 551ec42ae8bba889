"""Assembly into a sparsity pattern that is found once, for meshes whose vertices move."""

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats, Ints


class Pattern:
    """Where each entry of each element's matrix goes. `unknowns` is (elements, k), with -1 for one held fixed."""

    def __init__(self, unknowns: Ints) -> None:
        self.unknowns, self.size = unknowns, int(unknowns.max()) + 1
        rows, columns = unknowns[:, :, None], unknowns[:, None, :]
        dropped = self.size**2
        keys = np.where((rows < 0) | (columns < 0), dropped, rows * self.size + columns)
        keys, slots = np.unique(np.append(keys, dropped), return_inverse=True)
        self.slots = slots[:-1].astype(np.int32).reshape(*unknowns.shape, -1)
        self.columns = (keys[:-1] % self.size).astype(np.int32)
        self.starts = np.searchsorted(keys, np.arange(self.size + 1) * self.size).astype(np.int32)

    def matrix(self, elements: Floats) -> sparse.csr_array:
        """The sum of element matrices (elements, k, k), in canonical form."""
        entries = np.bincount(self.slots.ravel(), elements.ravel(), len(self.columns) + 1)[:-1]
        return sparse.csr_array((entries, self.columns, self.starts), shape=(self.size, self.size))

    def vector(self, elements: Floats) -> Floats:
        """The sum of element vectors (elements, k)."""
        return np.bincount(self.unknowns.ravel() + 1, elements.ravel(), self.size + 1)[1:].astype(float, copy=False)
