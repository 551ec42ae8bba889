"""The way to the functions of `gmsh_jobs`, which run in a child process."""

from typing import Any

from fem_flow.core.child import call_in_child
from fem_flow.core.errors import InputError, MeshingError

LIBRARIES = (
    "libglu1-mesa libgl1 libxrender1 libxcursor1 libxfixes3 libxext6 libxft2 libfontconfig1 libxinerama1 libx11-6 "
    "libgomp1"
)


class GmshError(MeshingError):
    """gmsh ran, but did not do the job."""


def call_gmsh(job: str, *arguments: Any, seconds: float) -> Any:
    """The result of `job`, given as "module.function", which may take so many `seconds`."""
    module, function = job.split(".")
    try:
        return call_in_child(f"fem_flow.geometry.meshing.gmsh_jobs.{module}", function, *arguments, seconds=seconds)
    except InputError:
        raise
    except (ImportError, OSError) as error:
        remedy = f"On Debian or Ubuntu, run: apt-get install {LIBRARIES}"
        raise MeshingError(f"gmsh does not load: {error}. {remedy}") from error
    except Exception as error:  # gmsh raises nothing more specific
        raise GmshError(f"gmsh failed: {error}") from error
