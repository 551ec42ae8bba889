import hashlib
import json
import os
from pathlib import Path

import pytest
from command_line import contents

from fem_flow.core.errors import FileError
from fem_flow.core.files import atomic_path, atomic_paths
from fem_flow.io.write.folder import MANIFEST, output_folder


def write(folder, files, **options):
    with output_folder(folder, **options) as drafts:
        for name, text in files.items():
            (drafts / name).parent.mkdir(exist_ok=True)
            (drafts / name).write_text(text)


def visible(folder):
    return {name: data for name, data in contents(folder).items() if name != MANIFEST}


def test_a_new_run_replaces_the_last_and_nothing_else(tmp_path):
    write(tmp_path, {"a": "1", "old": "1", "edited": "1", "sub/old": "1"})
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "edited").write_text("2")
    write(tmp_path, {"a": "3"})
    assert visible(tmp_path) == {"a": b"3", "mine": b"mine", "edited": b"2"}


@pytest.mark.parametrize("case", ["foreign", "edited", "link", "input", "folder", "linked folder"])
def test_a_clash_is_refused_and_changes_nothing(tmp_path, case):
    folder, inputs = tmp_path / "out", []
    write(folder, {"a": "1", "sub/b": "1"})
    if case == "foreign":
        (folder / "c").write_text("mine")
    elif case == "edited":
        (folder / "sub/b").write_text("mine")
    elif case == "link":
        (folder / "c").symlink_to(tmp_path / "nowhere")
    elif case == "input":
        inputs = [folder / "a"]
    elif case == "folder":
        (folder / "c").mkdir()
    else:
        (folder / "sub").symlink_to((folder / "sub").rename(tmp_path / "elsewhere"))
    before = contents(tmp_path)
    with pytest.raises(FileError, match=r"[Cc]hoose another"):
        write(folder, {"a": "2", "sub/b": "2", "c": "2"}, inputs=inputs)
    assert contents(tmp_path) == before


def test_an_earlier_result_that_is_now_the_input_stays(tmp_path):
    write(tmp_path, {"a": "1"})
    write(tmp_path, {"b": "2"}, inputs=[tmp_path / "a"])
    assert visible(tmp_path) == {"a": b"1", "b": b"2"}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (outside := tmp_path / "outside").write_text("mine")
    (folder := tmp_path / "out").mkdir()
    (folder / "up").symlink_to(tmp_path)
    checksum = hashlib.sha256(b"mine").hexdigest()
    (folder / MANIFEST).write_text(
        json.dumps([[name, checksum] for name in ("../outside", str(outside), "up/outside")])
    )
    write(folder, {"a": "1"})
    assert outside.read_text() == "mine"


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_failed_run_leaves_no_trace(tmp_path, error):
    write(tmp_path / "old", {"a": "1"})
    before = contents(tmp_path)
    for name in ("old", "new"):
        with pytest.raises(error), output_folder(tmp_path / name) as drafts:
            (drafts / "a").write_text("2")
            raise error
    assert contents(tmp_path) == before


def test_ctrl_c_while_files_move_lets_them_all_move(tmp_path, monkeypatch):
    write(tmp_path, {"a": "1", "b": "1", "old": "1"})
    replace = Path.replace

    def interrupted(draft, target):
        replace(draft, target)
        if target.name == "a":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, {"a": "2", "b": "2"})
    assert visible(tmp_path) == {"a": b"2", "b": b"2"}


def test_several_files_are_written_all_or_none(tmp_path):
    (tmp_path / "a").write_text("1")
    with pytest.raises(ZeroDivisionError), atomic_paths(tmp_path / "a", None, tmp_path / "b") as (first, _, _):
        first.write_text("2")
        raise ZeroDivisionError
    assert contents(tmp_path) == {"a": b"1"}


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(FileError, match="device"), atomic_path(pipe):
        pass
    assert pipe.is_fifo()


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with atomic_path(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)
