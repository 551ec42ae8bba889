"""gmsh scripts made safe to run: a .geo file is a program, which can call the shell and overwrite files."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from fem_flow.core.errors import FileError

CAD_SUFFIXES = {".step", ".stp", ".brep", ".iges", ".igs"}
DEEPEST_INCLUDE = 16
LONGEST_STRING = 250  # gmsh cuts a much longer one short, and reads the rest as code

# Words that run programs or write files.
REFUSED = {"SystemCall", "NonBlockingSystemCall", "System", "OnelabRun", "ExternalProcess", "Solver", "Plugin"}
REFUSED |= {"LogFileName", "ErrorFileName", "Python"}
# Statements that only write, wait or quit. They have no bearing on the shape, and are left out.
SKIPPED = {"Save", "Print", "Printf", "CreateDir", "Sleep", "Exit", "Mesh", "RefineMesh", "SendToServer"}
READERS = {"Include", "Merge", "MergeWithBoundingBox"}

_TOKEN = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"]*"?|'[^']*'?|[A-Za-z_][A-Za-z0-9_]*|\s+|.""", re.DOTALL)


def is_gmsh_mesh(file: Path) -> bool:
    """gmsh runs a file as a script, whatever its suffix, unless it begins like this."""
    with file.open("rb") as stream:
        return stream.read(11) == b"$MeshFormat"


def safe_script(file: Path, folder: Path, depth: int = 0) -> str:
    """The script with its included ones written in, and with each model that it reads copied to `folder`."""
    if depth > DEEPEST_INCLUDE:
        raise FileError(f"{file.name} includes itself.")
    return "".join(_safe_statement(tokens, file, folder, depth) for tokens in _statements(file))


def _statements(file: Path) -> Iterator[list[str]]:
    """The tokens up to each semicolon, with comments turned to white space."""
    tokens, line = [], 1
    for token in _TOKEN.findall(file.read_text(encoding="utf-8-sig", errors="replace")):
        if token in REFUSED:
            raise FileError(f"{file.name}, line {line}: {token} can run programs or write files. Remove it.")
        if token[0] in "\"'" and (len(token) > LONGEST_STRING or not re.fullmatch(r"(.)[^\n\0]*\1", token)):
            raise FileError(f"{file.name}, line {line}: a string is too long, or does not end on its line.")
        line += token.count("\n")
        tokens.append(" " + "\n" * token.count("\n") if token.startswith(("//", "/*")) else token)
        if token == ";":
            yield tokens
            tokens = []
    yield [*tokens, "\n"]


def _safe_statement(tokens: list[str], file: Path, folder: Path, depth: int) -> str:
    for k, token in enumerate(tokens):
        if token not in SKIPPED | READERS | {"ShapeFromFile"}:
            continue
        before, rest = "".join(tokens[:k]), "".join(tokens[k + 1 :])
        if token in SKIPPED and not (token == "Mesh" and rest.lstrip().startswith(".")):
            if token != "Mesh" or re.fullmatch(r"\s*\d\s*;", rest):
                return before + "\n" * rest.count("\n")
        elif token != "Mesh":
            if not (literal := re.fullmatch(r"""\s*\(?\s*("[^"]*"|'[^']*')\s*\)?\s*;""", rest)):
                raise FileError(f"{file.name}: {token} must be given a plain file name in quotes, to be checked.")
            source = file.parent / literal[1][1:-1]
            if token == "ShapeFromFile":
                return f'{before}ShapeFromFile("{_copied(source, folder)}");'
            if source.suffix.lower() in CAD_SUFFIXES | {".stl"} or is_gmsh_mesh(source):
                return f'{before}Merge "{_copied(source, folder)}";'
            return before + safe_script(source, folder, depth + 1).replace("\n", " ")  # keeps the lines' numbers
    return "".join(tokens)


def _copied(source: Path, folder: Path) -> str:
    """The name of a copy, away from any script that gmsh would run beside the original."""
    suffix = source.suffix.lower() if source.suffix.lower() in CAD_SUFFIXES | {".stl"} else ".msh"
    return shutil.copyfile(source, folder / f"merged-{len(list(folder.iterdir()))}{suffix}").name
