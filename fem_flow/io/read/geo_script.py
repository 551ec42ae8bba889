"""gmsh scripts made safe to run: a .geo file is a program, which can call the shell and overwrite files."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from fem_flow.core.errors import FileError
from fem_flow.io.read.text import text_of

CAD_SUFFIXES = {".step", ".stp", ".brep", ".iges", ".igs"}
DEEPEST_INCLUDE = 16
LONGEST_STRING = 250  # gmsh cuts a much longer one short, and reads the rest as code
LONGEST_NAME = 60
# gmsh runs the rest of an Include's line before the file, so a line ends there. The next end of line makes up for it.
BORROWED_LINE = "\0"
EXITED = "fem_flow_has_met_exit"

# Words that run programs or write files.
REFUSED = {"SystemCall", "NonBlockingSystemCall", "System", "OnelabRun", "ExternalProcess", "Solver", "Plugin"}
REFUSED |= {"LogFileName", "ErrorFileName", "Python"}
# Statements that only write or wait. They have no bearing on the shape, and are left out.
SKIPPED = {"Save", "Print", "Printf", "CreateDir", "Sleep", "Mesh", "RefineMesh", "SendToServer"}
BLOCK_ENDS = {"Return", "EndIf", "ElseIf", "Else", "EndFor"}
READERS = {"Include", "Merge", "MergeWithBoundingBox"}
DEEDS = REFUSED | SKIPPED | READERS | {"ShapeFromFile"}

_TOKEN = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"]*"?|'[^']*'?|[A-Za-z_][A-Za-z0-9_]*|\s+|.""", re.DOTALL)


def is_gmsh_mesh(file: Path) -> bool:
    """gmsh runs a file as a script, whatever its suffix, unless it begins like this."""
    with file.open("rb") as stream:
        return stream.read(11) == b"$MeshFormat"


def write_safe_script(file: Path, folder: Path, depth: int = 0) -> Path:
    """A checked copy of the script in `folder`, with one of each script and model that it reads."""
    if depth > DEEPEST_INCLUDE:
        raise FileError(f"{file.name} includes itself.")
    text = "".join(_safe_statement(tokens, file, folder, depth) for tokens in _statements(file))
    text = re.sub(f"{BORROWED_LINE}( *\n)?", "", text)
    copy = folder / f"{len(list(folder.iterdir()))}-{_plain(file.stem)}.geo"
    copy.write_text(f"{text}\nIf (0) Return EndIf\n", encoding="utf-8")  # where `_leave` comes down
    return copy


def _statements(file: Path) -> Iterator[list[str]]:
    """The tokens up to each semicolon, with comments turned to white space."""
    tokens, line = [], 1
    script = _TOKEN.findall(text_of(file).replace(BORROWED_LINE, " "))
    # gmsh skips a block by searching the text for its end. If it finds that in a string, strings may run as code.
    quoted = "".join(token for token in script if token[0] in "\"'")
    ends, deeds = ([word for word in sorted(words) if word in quoted] for words in (BLOCK_ENDS, DEEDS))
    if ends and deeds:
        raise FileError(f"{file.name}: strings with {ends[0]} and {deeds[0]} in them can run programs. Reword one.")
    for token in script:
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
        if token not in SKIPPED | READERS | {"ShapeFromFile", "FileExists", "Exit", "Abort", "Return"}:
            continue
        before, rest = "".join(tokens[:k]), "".join(tokens[k + 1 :])
        if token == "Return":
            return f"{before}Return {_leave()}{_safe_statement(tokens[k + 1 :], file, folder, depth)}"
        if token in ("Exit", "Abort"):
            return f"{before}{EXITED} = 1; {_leave()}" + "\n" * rest.count("\n")
        if token in SKIPPED:
            if token != "Mesh" or re.fullmatch(r"\s*\d\s*;", rest):
                return before + "\n" * rest.count("\n")
            continue
        end = r"\)" if token == "FileExists" else r"\)?\s*;\Z"
        if not (literal := re.match(rf"""\s*\(?\s*("[^"]*"|'[^']*')\s*{end}""", rest)):
            raise FileError(f"{file.name}: {token} must be given a plain file name in quotes, to be checked.")
        source = file.parent / literal[1][1:-1]
        if token == "FileExists":
            after = _safe_statement(_TOKEN.findall(rest[literal.end() :]), file, folder, depth)
            return f"{before} {source.exists():d} {after}"
        if token == "ShapeFromFile":
            return f'{before}ShapeFromFile("{_copied(source, folder)}");'
        if not source.exists():  # which is a fault only if the script gets here
            return f'{before}Error("{_plain(source.name)} does not exist");'
        if source.suffix.lower() in CAD_SUFFIXES | {".stl"} or is_gmsh_mesh(source):
            return f'{before}Merge "{_copied(source, folder)}";'
        return f'{before}Include "{write_safe_script(source, folder, depth + 1).name}";\n{_leave()}{BORROWED_LINE}'
    return "".join(tokens)


def _leave() -> str:
    """Skip to the next Return if the script has met an Exit. gmsh's own Exit and Abort would end its process.

    The language has no jump, but it passes over a macro's definition, whatever is in it.
    """
    return f"If (Exists({EXITED})) Macro skip_{uuid4().hex} EndIf "


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:LONGEST_NAME]


def _copied(source: Path, folder: Path) -> str:
    """The name of a copy, away from any script that gmsh would run beside the original."""
    suffix = source.suffix.lower() if source.suffix.lower() in CAD_SUFFIXES | {".stl"} else ".msh"
    return shutil.copyfile(source, folder / f"merged-{len(list(folder.iterdir()))}{suffix}").name
