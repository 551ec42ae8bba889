"""The command line.

Problem: a user waits for the whole process, imports and files included, and a large job must fit in memory.
Method: run each command as a process, small and large, in 2D and 3D, and take its elapsed time and its peak memory.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from support.processes import FEM_FLOW, measured
from support.study import MESHES, Study, wall_seconds

import fem_flow as ff

SOLID = MESHES / "notched_block.geo"


def start_up(study):
    commands = {
        "import numpy": [sys.executable, "-c", "import numpy"],
        "import fem_flow": [sys.executable, "-c", "import fem_flow"],
        "fem-flow --help": [*FEM_FLOW, "--help"],
    }
    times = {name: min(measured(*command)[0] for _ in range(5)) for name, command in commands.items()}
    ratios = {name: seconds / times["import numpy"] for name, seconds in times.items()}
    rows = [{"": f"`{name}`", "seconds": times[name], "against NumPy": ratios[name]} for name in commands]
    study.table("Start-up: the least elapsed time of five new processes.", rows)
    study.claim(max(ratios.values()) < 3, "Importing the package and --help each take under 3 times NumPy's import")


def jobs(study, lines, caption):
    rows = []
    for line in lines:
        seconds, megabytes = measured(*FEM_FLOW, *line.split(), "-q")
        rows.append({"fem-flow": f"`{line}`", "seconds": seconds, "peak MB": round(megabytes)})
    study.table(caption, rows)
    return [row["peak MB"] for row in rows]


def commands(study, plane, solid):
    lines = [
        f"run {plane} -o out",
        f"run {plane} -o out --cells 20000",
        f"map {plane} -o large.npz --cells 20000",
        f"map {plane} -o 2d.npz",
        f"sample {plane} -n 100 -o few.csv",
        f"sample {plane} -n 1e6 --method sobol -o many.csv",
        f"sample {plane} -n 1e5 --method blue-noise -o blue.npy",
        "apply 2d.npz few.csv --inverse -o back.csv",
        "apply 2d.npz many.csv --inverse -o back.csv",
        f"walk {plane} -o walk.csv",
        f"walk {plane} -n 25000 --thin 200 -o walk.npy",
        f"run {solid} -o out",
        f"map {solid} -o 3d.npz",
        f"sample {solid} -n 100 -o few.csv",
        f"sample {solid} -n 1e6 -o many.npy",
        "apply 3d.npz few.csv --inverse -o back.csv",
        "apply 3d.npz many.npy --inverse -o back.npy",
        f"walk {solid} -o walk.csv",
    ]
    jobs(study, lines, "Each command once, as a new process, with its kernels already compiled.")


def streaming(study, plane):
    lines = [
        f"sample {plane} -n 1e6 -o 1e6.npy",
        f"sample {plane} -n 1e8 -o 1e8.npy",
        "apply 2d.npz 1e6.npy --inverse -o back.npy",
        "apply 2d.npz 1e8.npy --inverse -o back.npy",
    ]
    peaks = jobs(study, lines, "Streaming: a million points, and a hundred million.")
    growth = max(peaks[1] / peaks[0], peaks[3] / peaks[2])
    study.claim(growth < 1.1, f"100 million points need under 1.1 times the memory of one million ({growth:.2f})")


def csv_writing(study):
    import pandas

    points = np.random.default_rng(0).normal(size=(200_000, 2))
    writers = {
        "fem_flow": lambda: ff.write_points("points.csv", points),
        "numpy.savetxt": lambda: np.savetxt("points.csv", points, "%.17g", ","),
        "pandas' to_csv": lambda: pandas.DataFrame(points).to_csv("points.csv", index=False),
    }
    rates = {name: len(points) / wall_seconds(write, repeats=2) / 1e6 for name, write in writers.items()}
    rows = [{"writer": name, "million points a second": rate} for name, rate in rates.items()]
    study.table("Writing 200,000 points in the plane to CSV, with all their digits.", rows)
    lead = rates.pop("fem_flow") / max(rates.values())
    study.claim(lead >= 2, f"CSV is written at least twice as fast as by either peer ({lead:.0f} times)")


def warm_up(shapes):
    """Compile the kernels in other processes: on Linux, a child's peak memory starts at that of its parent."""
    for shape in shapes:
        for line in (
            f"run {shape} -o out --cells 200",
            f"map {shape} -o warm.npz --cells 200",
            f"sample {shape} -n 200 -o warm.npy",
            "apply warm.npz warm.npy --inverse -o back.npy",
        ):
            measured(*FEM_FLOW, *line.split(), "-q")
    for method in ("sobol", "blue-noise"):
        measured(*FEM_FLOW, "sample", shapes[0], "-n", 200, "--method", method, "-q")


if __name__ == "__main__":
    study = Study(__file__, __doc__, shape="horseshoe.geo")
    shapes = [study.shape.resolve(), SOLID]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        names = [shape.name.replace(" ", "_") for shape in shapes]
        for name, shape in zip(names, shapes, strict=True):
            Path(name).symlink_to(shape)
        start_up(study)
        if not study.quick:
            warm_up(names)
            commands(study, *names)
            streaming(study, names[0])
        csv_writing(study)
    study.finish()
