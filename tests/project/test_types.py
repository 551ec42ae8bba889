from command_line import ROOT
from mypy import api

PROGRAM = """
import fem_flow as ff
reveal_type(ff.elastic_map(ff.Domain([[0, 0], [1, 0], [0, 1]])).lipschitz)
ff.elastic_mapp(1, 2)
"""


def test_a_type_checker_sees_the_public_names_and_no_others(tmp_path, monkeypatch):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    monkeypatch.chdir(ROOT)
    printed = api.run([str(program), "--follow-imports=silent"])[0]
    assert 'float"' in printed.splitlines()[0]
    assert 'has no attribute "elastic_mapp"' in printed
