"""Lower the stretch of an embedding's worst cell, refining the mesh where that helps."""

import os

import numpy as np

from fem_flow.geometry.refine import bisect
from fem_flow.paths.embedding import Embedding

SCHEDULE = eval(os.environ.get("SCH", "((4.0, 8.0), (8.0, 16.0))"))
ROUNDS = int(os.environ.get("R", 4))
MOST_MARKED = 0.05  # of the cells, in one round


def sharpened(embedding: Embedding) -> Embedding:
    best = embedding.relaxed(SCHEDULE, tolerance=0.03, most=15)
    for _ in range(ROUNDS):
        stretch = best.strain.stretch
        marked = stretch >= max(0.7 * stretch.max(), np.quantile(stretch, 1 - MOST_MARKED))
        finer = best.refined(*bisect(best.mesh, marked))
        if finer.strain.folded:
            break
        finer = finer.relaxed(SCHEDULE[-1:], tolerance=0.03, most=10)
        gain = 1 - finer.strain.stretch.max() / stretch.max()
        best = finer if gain > 0 else best
        if gain < 0.02:
            break
    return best
