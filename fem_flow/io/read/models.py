"""Scripts and CAD models, cut into flat facets until these have the model's volume."""

import shutil
import tempfile
from pathlib import Path

from fem_flow.core.errors import ConvergenceError, ShapeError
from fem_flow.geometry.domain.data import DomainData
from fem_flow.geometry.domain.foreign_meshes import CellBlocks
from fem_flow.geometry.domain.from_mesh import data_of_cells
from fem_flow.io.read.geo_script import write_safe_script
from fem_flow.io.read.meshes import by_gmsh

DEFAULT_TOLERANCE = 1e-3
MOST_CUTS = 6
# The facets of a thin wall's two sides may cross where the model's faces do not. So many cuts try to part them.
CUTS_FOR_THIN_WALLS, THIN_WALL_REFINEMENT = 2, 6.0
AIM = 0.75  # of the tolerance, so that the next cut is the last
MOST_REFINEMENT = 30.0  # in one step, since the error of a very coarse cut predicts little


def read_model(file: Path, tolerance: float | None) -> DomainData:
    """Without a `tolerance`, a script that sets its own number of edges to a turn is cut as it says."""
    target, sag = tolerance or DEFAULT_TOLERANCE, 1.0
    with tempfile.TemporaryDirectory() as folder:
        if file.suffix.lower() == ".geo":
            model = write_safe_script(file, Path(folder))
        else:
            model = shutil.copyfile(file, Path(folder, "model" + file.suffix.lower()))
        for attempt in range(MOST_CUTS):
            cut = by_gmsh("models.cut_model", model, file, target, sag, tolerance is None)
            may_cross = cut.sag > 0 and attempt < CUTS_FOR_THIN_WALLS
            try:
                data = data_of_cells(CellBlocks(cut.points, cut.blocks, False, cut.true_volume, cut.sag))
            except ShapeError:
                if not may_cross:
                    raise
                sag /= THIN_WALL_REFINEMENT
                continue
            if may_cross and len(data.repairs) > 1:  # besides the report of its error
                sag /= THIN_WALL_REFINEMENT
            elif cut.as_scripted or abs(data.volume_error) <= target:
                return data
            else:  # the error goes with the sag of the chords
                sag *= max(AIM * target / abs(data.volume_error), 1 / MOST_REFINEMENT)
    raise ConvergenceError(
        f"Its facets still miss the model's volume by {100 * data.volume_error:+.2g}%. The model may be faulty: heal "
        "it in a CAD program, or allow a larger tolerance."
    )
