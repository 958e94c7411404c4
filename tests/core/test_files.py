import pytest

from hwmodel import InputError
from hwmodel.core.files import numbered_folder, staged


def test_staged_files_arrive_together_and_spare_their_neighbours(tmp_path):
    (tmp_path / "mine").write_text("kept")
    with staged(tmp_path) as scratch:
        (scratch / "sub").mkdir()
        (scratch / "sub/new").write_text("new")
        assert not (tmp_path / "sub").exists()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["mine", "new", "sub"]


def test_an_interruption_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "a/b") as scratch:
        (scratch / "half").write_text("written")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_numbered_folders(tmp_path):
    with numbered_folder(tmp_path / "a") as first, numbered_folder(tmp_path / "a") as second:
        (second / "result").touch()
    assert (first.exists(), second) == (False, tmp_path / "a-2")

    (tmp_path / "out").symlink_to("unmounted")
    with pytest.raises(InputError, match="cannot make"), numbered_folder(tmp_path / "out/a"):
        pass
