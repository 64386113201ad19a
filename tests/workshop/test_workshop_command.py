import os
import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from dagkit import files
from dagkit.cli import main
from dagkit.cli.workshop import FIRST_NOTEBOOK


@pytest.fixture
def starts(monkeypatch):
    """The arguments of each start of a stand-in for JupyterLab."""
    calls = []
    monkeypatch.setitem(sys.modules, "jupyterlab", SimpleNamespace(__spec__=ModuleSpec("jupyterlab", None)))
    monkeypatch.setitem(sys.modules, "jupyterlab.labapp", SimpleNamespace(main=calls.append))
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return calls


def workshop(*arguments):
    return CliRunner().invoke(main, ["workshop", *map(str, arguments)])


def contents(folder):
    kept = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder): path.read_bytes()
        for path in kept
        if path.parent.name not in ("__pycache__", ".ipynb_checkpoints")
    }


def test_the_first_start_copies_everything_and_opens_the_first_notebook_on_loopback(
    tmp_path, monkeypatch, starts
):
    monkeypatch.chdir(tmp_path)
    assert workshop().exit_code == 0
    folder = tmp_path / "dagkit-workshop"
    assert contents(folder) == contents(files.shipped("notebooks"))
    assert (folder / FIRST_NOTEBOOK).is_file()
    assert {
        "--ServerApp.ip=127.0.0.1",
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{FIRST_NOTEBOOK}",
    } <= set(starts[0])
    assert "--allow-root" not in starts[0]


def test_a_second_start_keeps_the_learners_work_and_restores_what_was_deleted(tmp_path, starts):
    workshop(tmp_path)
    (tmp_path / FIRST_NOTEBOOK).write_text("my answers")
    (tmp_path / "solutions.md").unlink()

    result = workshop(tmp_path, "--no-browser", "--port", 9000)

    assert "as you left it" in result.stderr
    assert (tmp_path / FIRST_NOTEBOOK).read_text() == "my answers"
    assert (tmp_path / "solutions.md").is_file()
    assert {"--no-browser", "--ServerApp.port=9000"} <= set(starts[1])


def test_without_jupyterlab_it_says_what_to_install_and_can_still_copy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    result = workshop(tmp_path)
    assert result.exit_code == 2
    assert "pip install 'dagkit[workshop]'" in result.stderr
    assert not contents(tmp_path)

    assert workshop(tmp_path, "--copy-only").exit_code == 0
    assert (tmp_path / FIRST_NOTEBOOK).is_file()


def test_a_folder_that_cannot_be_made_is_refused(tmp_path, starts):
    (tmp_path / "file").touch()
    result = workshop(tmp_path / "file" / "course")
    assert result.exit_code == 2
    assert "cannot write" in result.stderr
    assert not starts
