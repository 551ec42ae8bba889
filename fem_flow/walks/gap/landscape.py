"""Where a walk can stick in a domain, as a coarse grid sees it."""

from math import sqrt

import numpy as np
from scipy.linalg import eigh

from fem_flow.core.arrays import Floats
from fem_flow.core.memo import once_per_body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.gap.cells import Cells, spacing_for
from fem_flow.walks.gap.chain import TOUCHING, CellChain

FEW_CELLS = {2: 800, 3: 1500}  # which cost next to nothing
MODES = 4


@once_per_body
def coarse_cells(domain: Domain) -> Cells:
    return Cells.of(domain, spacing_for(domain, FEW_CELLS[domain.dim]))


@once_per_body
def slow_modes(domain: Domain) -> Floats:
    """(modes, cells): the slowest functions on `coarse_cells`, for steps from each cell to those beside it."""
    cells = coarse_cells(domain)
    chain = CellChain(cells, cells.spacing / 2, TOUCHING)
    return eigh(chain.matrix(), subset_by_index=(1, min(MODES, len(chain.roots) - 1)))[1].T / chain.roots


def clusters(cells: Cells, step: float) -> Floats:
    """A number from 1 upwards for each cell. No step of this inner length leads from one number to another."""
    from scipy import ndimage

    # The centres of two boxes that a step joins are linked by a row of boxes, each this near to one of them.
    near = ndimage.distance_transform_edt(cells.fill == 0) <= step / cells.spacing / 2 + sqrt(cells.dim)
    return ndimage.label(near, np.ones((3, 3, 3)))[0][cells.fill > 0].astype(np.float64)
