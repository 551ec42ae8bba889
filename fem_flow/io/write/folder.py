"""A folder of results, replaced as a whole, beside files of the user's that must not be touched.

A hidden manifest lists the name and the checksum of each file that was written. Only a file that still matches it is
ever replaced or deleted.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fem_flow.core.errors import FileError
from fem_flow.core.files import PathLike, check_replaceable, publish, scratch_folder, writing

MANIFEST = ".fem-flow.json"


@contextmanager
def output_folder(folder: PathLike, names: Sequence[str] = (), inputs: Sequence[PathLike] = ()) -> Iterator[Path]:
    """A scratch folder, whose files replace the earlier results in `folder` if the block ends without an error.

    A clash with one of the expected `names` is refused at once, and any other at the end. The `inputs` are kept.
    """
    target = Path(folder)
    with writing(target):
        is_new = not target.exists()
        target.mkdir(parents=True, exist_ok=True)
        try:
            _check_clashes(target, names, inputs)
            with scratch_folder(target) as drafts, scratch_folder(target) as bin_:
                yield drafts
                _replace_results(target, drafts, bin_, inputs)
        finally:
            if is_new and not any(target.iterdir()):
                target.rmdir()


def _replace_results(target: Path, drafts: Path, bin_: Path, inputs: Sequence[PathLike]) -> None:
    new = _checksums(drafts, _names(drafts))
    old = _check_clashes(target, list(new), inputs)
    kept = {Path(file).resolve() for file in inputs}
    stale = [target / name for name in old if name not in new and (target / name).resolve() not in kept]
    for name in new:
        (target / name).parent.mkdir(exist_ok=True)
    # While the files move, the manifest lists both sets, so that even a killed process leaves none disowned.
    (bin_ / "during").write_text(json.dumps([*old.items(), *new.items()]))
    (bin_ / "after").write_text(json.dumps(list(new.items())))
    publish(
        [
            (bin_ / "during", target / MANIFEST),
            *((drafts / name, target / name) for name in new),
            *((file, bin_ / str(number)) for number, file in enumerate(stale)),
            (bin_ / "after", target / MANIFEST),
        ]
    )
    for parent in {file.parent for file in stale}:
        with suppress(OSError):  # it holds other files
            parent.rmdir()


def _check_clashes(target: Path, names: Sequence[str], inputs: Sequence[PathLike]) -> dict[str, str]:
    """Refuse to write any of these names over a file that is not ours. Return the checksums of those that are."""
    ours = _earlier_results(target)
    for name in names:
        file = target / name
        check_replaceable(file, inputs)
        if file.parent != target and (file.parent.is_symlink() or file.parent.is_file()):
            raise FileError(f"{file.parent} is in the way of a folder of that name. Move it, or choose another folder.")
        if name not in ours and (file.exists() or file.is_symlink()):
            raise FileError(
                f"{file} would be overwritten, but fem-flow did not write it, or it has been changed since. "
                "Move it, or choose another folder."
            )
    return ours


def _earlier_results(target: Path) -> dict[str, str]:
    if not (manifest := target / MANIFEST).exists():
        return {}
    try:
        listed = {(str(name), str(checksum)) for name, checksum in json.loads(manifest.read_bytes())}
    except (TypeError, ValueError) as error:
        raise FileError(
            f"{manifest} is damaged. Delete it and the earlier results, or choose another folder."
        ) from error
    inside = [name for name, _ in listed if _lies_within(target, name)]
    return {name: checksum for name, checksum in _checksums(target, inside).items() if (name, checksum) in listed}


def _lies_within(folder: Path, name: str) -> bool:
    """Whether a name leads to a file in the folder, with no step up and no link on the way."""
    file = folder.resolve() / name
    return file.is_file() and file.resolve() == file and file.is_relative_to(folder.resolve())


def _names(folder: Path) -> list[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def _checksums(folder: Path, names: list[str]) -> dict[str, str]:
    def checksum(name: str) -> str:
        with (folder / name).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    return {name: checksum(name) for name in names}
