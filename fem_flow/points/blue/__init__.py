"""Blue noise by Fattal's kernel density model. `sample` is the way in; these are the parts, for study."""

from fem_flow.points.blue.model import energy, gradient, langevin_step
from fem_flow.points.blue.refinement import refine

__all__ = ["energy", "gradient", "langevin_step", "refine"]
