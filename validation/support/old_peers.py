"""point-cloud-utils and polytopewalk, which have no build for our Python.

`make bench` installs them for an older one, which runs this file as a script and times each call itself.
"""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

PYTHON = Path(sys.prefix) / "peers" / "bin" / "python"
ENOUGH_SECONDS = 5  # after which a call is not repeated


def timed(peer, *arguments, repeats=2):
    """What one of the functions below returns, and the least processor time of its calls."""
    if not PYTHON.exists():
        sys.exit(f"{PYTHON} is missing. `make bench` sets it up.")
    request = pickle.dumps((peer.__name__, arguments, repeats))
    return pickle.loads(
        subprocess.run([PYTHON, "-P", __file__], input=request, stdout=subprocess.PIPE, check=True).stdout
    )


def poisson_disk(vertices, faces, n):
    import point_cloud_utils

    found = point_cloud_utils.sample_mesh_poisson_disk(vertices, faces, n, random_seed=1)
    return point_cloud_utils.interpolate_barycentric_coords(faces, *found, vertices)


def lloyd(n):
    import point_cloud_utils

    return point_cloud_utils.lloyd_2d(n)


def polytope_walk(A, b, starts, draws, thin, radius):
    """The ball walk, or hit-and-run if there is no radius."""
    from polytopewalk.dense import BallWalk, HitAndRun

    dim = A.shape[1]
    # Its ball walk steps to a sphere of radius r/√n, which is here given the ball's mean squared step.
    sampler = BallWalk(r=radius * dim / np.sqrt(dim + 2)) if radius else HitAndRun()
    return np.array(
        [sampler.generateCompleteWalk(draws * thin, start, A, b, 0, thin, seed) for seed, start in enumerate(starts, 1)]
    )


if __name__ == "__main__":
    import point_cloud_utils  # noqa: F401 (loaded before the clock starts)
    import polytopewalk  # noqa: F401

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the peers print
    name, arguments, repeats = pickle.load(sys.stdin.buffer)
    seconds = []
    while len(seconds) < repeats and sum(seconds) < ENOUGH_SECONDS:
        began = time.process_time()
        result = globals()[name](*arguments)
        seconds.append(time.process_time() - began)
    with answers:
        pickle.dump((result, min(seconds)), answers)
