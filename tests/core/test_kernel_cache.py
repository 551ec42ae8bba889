import os
import shutil
from pathlib import Path

import pytest
from command_line import python

import fem_flow as ff

HEADER = "from fem_flow.core.jit.compiled import inline, kernel\n"
HELPER = HEADER + "from fem_flow.extra.constant import VALUE\n@inline\ndef value():\n    return VALUE\n"
SCRIPT = "from fem_flow.extra.user import answer; print(answer(), len(answer.stats.cache_hits))"


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("from fem_flow.extra.helper import value", "value()"),
        ("from fem_flow.extra import value", "value()"),
        ("from fem_flow.extra import (\n    helper,\n)", "helper.value()"),
    ],
)
def test_a_kernel_is_cached_until_any_source_that_it_reaches_changes(tmp_path, statement, call):
    package = shutil.copytree(Path(ff.__file__).parent / "core", tmp_path / "fem_flow" / "core").parent
    (package / "__init__.py").touch()
    (extra := package / "extra").mkdir()
    (extra / "__init__.py").write_text(
        "from fem_flow.extra.helper import value" if "a import value" in statement else ""
    )
    (extra / "helper.py").write_text(HELPER)
    (extra / "user.py").write_text(f"{HEADER}{statement}\n@kernel\ndef answer():\n    return {call}\n")
    printed = []
    for value in (1, 1, 22):
        (extra / "constant.py").write_text(f"VALUE = {value}")
        printed.append(python(SCRIPT, cwd=tmp_path).stdout)
    assert printed == ["1 0\n", "1 1\n", "22 0\n"]


@pytest.mark.parametrize(("watched", "expected"), [(True, "fem_flow: Compiling, on first use only\n"), (False, "")])
def test_compiling_is_announced_once_to_a_person_at_a_terminal(tmp_path, watched, expected):
    script = f"""
import sys, numpy, fem_flow as ff
sys.stderr.isatty = lambda: {watched}
from fem_flow.geometry.mesh.barycentric import interpolate
for dim in 2, 3:
    mesh = ff.Mesh.from_cells(numpy.eye(dim + 1, dim), [range(dim + 1)])
    interpolate(mesh, numpy.zeros(1, int), numpy.ones((1, dim + 1)))
"""
    assert python(script, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}).stderr == expected
