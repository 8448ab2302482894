import os
from pathlib import Path

import pytest

from cactus_edge.errors import CactusError
from cactus_edge.files import atomic, check_outputs


def test_the_file_is_replaced_only_at_the_end(tmp_path):
    path = tmp_path / "tracks.csv"
    path.write_text("old")
    mode = path.stat().st_mode
    with atomic(path) as temporary:
        temporary.write_text("new")
        assert (temporary.suffix, path.read_text()) == (".csv", "old")
    assert (path.read_text(), path.stat().st_mode, list(tmp_path.iterdir())) == ("new", mode, [path])


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_keeps_the_old_file_and_leaves_no_other(tmp_path, failure):
    path = tmp_path / "tracks.csv"
    path.write_text("old")
    with pytest.raises(failure), atomic(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize(("name", "cause"), [("missing/tracks.csv", "there is no folder"), (".", "it is a folder")])
def test_a_bad_place_is_refused_before_the_block(tmp_path, name, cause):
    with pytest.raises(CactusError, match=cause), atomic(tmp_path / name):
        pytest.fail("the block ran")


def test_a_read_only_place_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # chmod does not bind root
    with pytest.raises(CactusError, match="permission denied"):
        check_outputs([tmp_path / "tracks.csv"], [])


def test_an_input_is_recognised_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = tmp_path / "yard.mp4"
    source.touch()
    Path("link.mp4").hardlink_to(source)
    for name in "yard.mp4", "link.mp4":
        with pytest.raises(CactusError, match="overwrite the input"):
            check_outputs([None, Path(name)], [source, None])


def test_two_outputs_cannot_share_a_name(tmp_path):
    with pytest.raises(CactusError, match="another output"):
        check_outputs([tmp_path / "a.csv", tmp_path / "A.csv"], [])
