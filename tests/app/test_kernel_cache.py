import shutil
from pathlib import Path

from command_line import python

import fem_flow as ff

HELPER = "from fem_flow.core.compiled import inline\n@inline\ndef value():\n    return {}\n"
KERNEL = """
from fem_flow.core.compiled import kernel
from fem_flow.core.helper import value
@kernel
def answer():
    return value()
"""
SCRIPT = "from fem_flow.core.user import answer; print(answer(), len(answer.stats.cache_hits))"


def test_a_kernel_is_cached_until_its_helper_changes(tmp_path):
    core = shutil.copytree(Path(ff.__file__).parent / "core", tmp_path / "fem_flow" / "core")
    (core.parent / "__init__.py").touch()
    (core / "user.py").write_text(KERNEL)
    printed = []
    for value in (1, 1, 22):
        (core / "helper.py").write_text(HELPER.format(value))
        printed.append(python(SCRIPT, cwd=tmp_path).stdout)
    assert printed == ["1 0\n", "1 1\n", "22 0\n"]
