"""docs/api.md is what the docstrings give, and they explain every public name and argument."""

import runpy
from types import SimpleNamespace

import pytest
from command_line import ROOT

import fem_flow as ff


@pytest.fixture(scope="module")
def reference():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "docs/tools/reference.py")))


def test_the_page_is_current(reference):
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "Run `make reference`."


def test_every_public_name_is_there(reference):
    assert sorted(reference.ENTRIES) == ff.__all__


@pytest.mark.parametrize("name", ff.__all__)
def test_every_argument_is_explained(reference, name):
    owner = reference.PACKAGE[name]
    for thing in [owner, *(owner.all_members[member] for member in reference.ENTRIES[name])]:
        assert thing.docstring, thing.path
        explained = [key.lstrip("*") for key, text in reference.listed(thing, "parameters").items() if text]
        assert explained == [argument.name for argument in reference.arguments(thing)], thing.path
    assert set(reference.listed(owner, "attributes")) <= {*owner.all_members, *dir(getattr(ff, name))}
