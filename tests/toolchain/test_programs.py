import asyncio

import pytest

from hwmodel import HwmodelError
from hwmodel.toolchain import install, programs
from hwmodel.toolchain.builds import build


@pytest.fixture
def fake_yosys(tmp_path, monkeypatch):
    """An empty cache, and a way to put a stand-in for Yosys into a folder that starts as PATH."""
    monkeypatch.setenv("HWMODEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("HWMODEL_NO_DOWNLOAD", raising=False)

    def write(version, folder=tmp_path / "bin", work=":"):
        folder.mkdir(parents=True)
        (folder / "yosys").write_text(
            f'#!/bin/sh\n[ "$1" = -V ] && echo Yosys {version} && exit\n{work}\n'
        )
        (folder / "yosys").chmod(0o755)
        return folder / "yosys"

    return write


def test_a_suitable_program_on_path_is_used(fake_yosys):
    path = fake_yosys("0.101")
    assert programs.require("yosys") == programs.Program(path, "0.101")


def test_an_old_one_is_passed_over_and_downloads_can_be_forbidden(fake_yosys, monkeypatch):
    fake_yosys("0.9")
    monkeypatch.setenv("HWMODEL_NO_DOWNLOAD", "1")
    with pytest.raises(HwmodelError, match=r"yosys>=0\.40 is not on PATH, and HWMODEL_NO_DOWNLOAD"):
        programs.require("yosys")


def test_an_interrupted_installation_is_done_again(fake_yosys, monkeypatch):
    attempts = []

    async def fetch(name, spec, prefix):
        attempts.append(fake_yosys("0.69", prefix / "bin"))
        if len(attempts) == 1:
            raise ConnectionError("cut off")

    monkeypatch.setattr(install, "_fetch", fetch)
    with pytest.raises(HwmodelError, match="could not install yosys from conda-forge: cut off"):
        programs.require("yosys")
    assert programs.locate("yosys") is None
    assert programs.require("yosys") == programs.require("yosys")
    assert len(attempts) == 2


def test_builds_are_kept_by_content(fake_yosys, tmp_path):
    fake_yosys("0.69", work=f"read text < in; echo $text > made; echo run >> '{tmp_path}/log'")
    made = [
        build("yosys", [], sources={"in": text}, product="made", description="").read_bytes()
        for text in (b"a\n", b"b\n", b"a\n")
    ]
    assert made == [b"a\n", b"b\n", b"a\n"]
    assert (tmp_path / "log").read_text().count("run") == 2


def test_installing_from_a_running_event_loop(fake_yosys, monkeypatch):
    async def fetch(name, spec, prefix):
        fake_yosys("0.69", prefix / "bin")

    async def notebook_cell():
        return programs.require("yosys")

    monkeypatch.setattr(install, "_fetch", fetch)
    assert asyncio.run(notebook_cell()).version == "0.69"
