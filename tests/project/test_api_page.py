"""docs/api.md gives every public name, with the arguments that it really takes."""

import ast
import inspect
import re
from operator import attrgetter

import pytest
from command_line import ROOT

import fem_flow as ff

PAGE = re.sub(r"`\]\([^)]*\)`", "", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"))  # links on names
CALLS = [call for call in re.findall(r"`([\w.]+)\(([^`.][^`]*)\)`", PAGE) if call[0].split(".")[0] in ff.__all__]


def test_every_public_name_is_there():
    assert [name for name in ff.__all__ if not re.search(rf"`(with )?{name}\b", PAGE)] == []
    assert len(CALLS) > len(ff.__all__) / 2


@pytest.mark.parametrize(("name", "arguments"), CALLS, ids=[name for name, _ in CALLS])
def test_the_signature_is_the_real_one(name, arguments):
    real = inspect.signature(attrgetter(name)(ff))
    bare = [parameter.replace(annotation=parameter.empty) for parameter in real.parameters.values()]
    assert f"({ast.unparse(ast.parse(f'lambda {arguments}: 0').body[0].value.args)})" == str(inspect.Signature(bare))
