"""A digest of all the source that one of the package's modules can reach through its imports."""

import hashlib
import re
from functools import cache
from importlib.resources import files
from pathlib import Path

_ROOT = Path(str(files("fem_flow"))).parent
# Relative imports are banned by the linter, so these are all the forms.
_IMPORT = re.compile(r"^ *(?:from|import) (fem_flow[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


@cache
def fingerprint(module: str) -> str:
    reached: set[str] = set()
    pending = [module]
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += _imports(name)
    return hashlib.sha256("".join(map(_source, sorted(reached))).encode()).hexdigest()[:12]


@cache
def _imports(module: str) -> list[str]:
    """Each module that this one imports. A name that is taken from a package may be a module too."""
    found = []
    for home, names in _IMPORT.findall(_source(module)):
        found.append(home)
        if _path(home).is_dir():
            found += [f"{home}.{name}" for name in re.findall(r"\w+", names)]
    return found


@cache
def _source(module: str) -> str:
    path = _path(module)
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return file.read_text(encoding="utf-8") if file.is_file() else ""


def _path(module: str) -> Path:
    return _ROOT.joinpath(*module.split("."))
