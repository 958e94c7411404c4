"""The manual's examples run, its links lead somewhere, and it names every key."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer

import hwmodel
from hwmodel.cli.main import app
from hwmodel.study.registry import NETWORKS
from hwmodel.study.settings import load_study, study_type
from hwmodel.study.sweep.space import Section, load_space
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("[rs]*/README.md")), *sorted(ROOT.glob("docs/*.md"))]
SHELL = re.compile(r"```(?:sh|console)\n(.*?)```", re.DOTALL)
EXAMPLES = [
    pytest.param(language, code, id=page.name)
    for page in PAGES
    for language, code in re.findall(r"```(python|toml)\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_examples_run(tmp_path, monkeypatch, language, code):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example").write_text(code)
    if "[sweep" in code:
        assert load_space("example", {})[1]
    elif language == "toml":
        assert load_study("example", {}).network
    else:
        assert "hwmodel" in runpy.run_path("example")


def test_every_command_that_is_shown_exists():
    text = "".join(page.read_text() for page in PAGES)
    lines = re.findall(
        r"^(?:\$ )?hwmodel ([a-z][^&\n]*)", "".join(re.findall(SHELL, text)), re.MULTILINE
    )
    commands = typer.main.get_command(app).commands
    assert len(lines) > 20
    for name, *arguments in (shlex.split(line, comments=True) for line in lines):
        commands[name].make_context(name, arguments)


@pytest.mark.bitstream
def test_the_three_jobs(tmp_path):
    """With the `hwmodel` and `python3` of HWMODEL_TEST_INSTALL, an environment, or else these."""
    digits = hwmodel.load_dataset()
    for i in np.flatnonzero(digits.labels[:900] < 3):
        file = tmp_path / f"recordings/{digits.labels[i]}/{i}.bin"
        hwmodel.write_events(file, digits.recordings[int(i)])
    install = Path(os.environ.get("HWMODEL_TEST_INSTALL", sys.prefix), "bin")
    variables = os.environ | {"PATH": f"{install}:{os.environ['PATH']}", "PYTHONPATH": ""}
    said = ""
    for page in ("to-a-bitstream", "in-your-ci", "cheapest-crossbar"):
        text = (ROOT / f"docs/{page}.md").read_text()
        for study in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
            (tmp_path / "crossbar.toml").write_text(study)
        for script in re.findall(SHELL, text):
            options = {"cwd": tmp_path, "env": variables, "stderr": subprocess.STDOUT, "text": True}
            said += subprocess.check_output(["bash", "-ec", script], **options)
    print(said)
    assert re.search(r"at event \d+ .* should be .* but is", said)
    for file in ("bitstream/top.bin", "core/testbench/results.xml", "cheapest/crossbar.cir"):
        assert (tmp_path / file).stat().st_size


def test_links():
    links = [(page, to) for page in PAGES for to in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []


@pytest.mark.parametrize("network", NETWORKS)
def test_every_study_key_is_documented(network):
    text = "".join(page.read_text() for page in PAGES)
    keys = study_type(network).dotted_keys() + Section.dotted_keys()
    assert [key for key in keys if not re.search(rf"[`.]{key.split('.')[-1]}`", text)] == []
