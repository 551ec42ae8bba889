import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from command_line import ROOT

import fem_flow as ff

OPTIONAL = {"distributed", "geopandas", "rasterio", "xarray"}
THROUGH_OTHERS = {"h5py", "netcdf4", "lxml", "networkx"}  # which meshio and trimesh need for some formats


def test_the_dependencies_are_what_the_source_imports():
    modules = set()
    for file in (ROOT / "fem_flow").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.split(".")[0])
    owners = packages_distributions()
    foreign = modules - sys.stdlib_module_names - {"fem_flow"}
    imported = {owners.get(module, [module])[0].lower().replace("_", "-") for module in foreign}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    assert imported - OPTIONAL | THROUGH_OTHERS == {re.match(r"[\w-]+", requirement)[0] for requirement in declared}


@pytest.mark.parametrize("name", ff.__all__)
def test_each_public_name_loads(name):
    assert getattr(ff, name).__name__ == name
