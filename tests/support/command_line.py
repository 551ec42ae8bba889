"""Ways for tests to call the fem-flow command, and small files to give it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import shapely
from click.testing import CliRunner

from fem_flow.cli.main import commands

ROOT = Path(__file__).resolve().parents[2]
ELL = shapely.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
BOW_TIE = shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])


def fem_flow(*arguments, status=0):
    """Run the command in this process."""
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def start(*arguments, **options):
    """Start it as a process, in a group of its own as a shell would."""
    command = [sys.executable, "-m", "fem_flow", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes | options)


def python(script, *arguments, **options):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result


def write_wkt(file, shape):
    file.write_text(shape.wkt)
    return file


def write_features(file, shapes):
    """A GeoJSON file, from shapes keyed by their names."""
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shapely.geometry.mapping(shape)}
        for name, shape in shapes.items()
    ]
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return file


def read_csv(file, columns=2):
    return np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(columns), ndmin=2)


def contents(folder):
    """Every file and folder below this one, hidden ones too, with the files' bytes."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
