"""One result on a screen, in a pipe, at a Python prompt and in a notebook."""

import io
import pickle
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import click
import matplotlib
import pytest

import dagkit
from dagkit import progress
from dagkit.keywords import flag
from dagkit.render import terminal
from dagkit.render.document import Section, Text


@pytest.mark.parametrize(
    ("named", "command", "python"),
    [
        (flag("assume_no", ["intent"]), "--assume-no intent", 'assume_no="intent"'),
        (
            flag("assume_no", ("a <-> b", "c, d")),
            "--assume-no 'a <-> b' --assume-no '\"c, d\"'",
            'assume_no=["a <-> b", "c, d"]',
        ),
        (flag("treated", ["A", "B"]), "--treated A,B", 'treated=["A", "B"]'),
        (flag("start", metavar="DATE"), "--start DATE", "start=..."),
        (flag("worth", 40), "--worth 40", "worth=40"),
        (flag("drop_gaps", True), "--drop-gaps", "drop_gaps=True"),
        (flag("margin"), "--margin", "margin="),
    ],
)
def test_an_option_is_spelt_for_whoever_reads_it_and_a_user_s_name_is_left_alone(named, command, python):
    words = f"give {named} for `--x`"
    refusal = pickle.loads(pickle.dumps(dagkit.Refusal.of("gaps", "no", words)))
    sections = [Section(None, (Text(words), *refusal.findings))]

    assert refusal.findings[0].to_dict()["help"] == f"give `{command}` for `--x`"
    assert terminal.text(sections).count(f"give `{command}` for `--x`") == 2
    assert terminal.text(sections, python=True).count(f"give `{python}` for `--x`") == 2
    assert f"`{command}` is `{python}`" in "".join(traceback.format_exception_only(refusal))
    assert f"`{python}`" in refusal._render_traceback_()[-1]


def test_a_finding_wraps_on_a_screen_and_not_in_a_pipe(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    finding = dagkit.Finding(
        "gaps", "warning", "many rows " * 12 + "end", "do this " * 12 + "end", path="a -> b"
    )
    shown = click.unstyle(terminal.text([Section(None, (finding,))], screen=True))

    assert max(map(len, shown.splitlines())) <= 60 and shown.split() == str(finding).split()
    assert terminal.text([Section(None, (finding,))]) == str(finding)


def test_slow_work_shows_on_a_terminal_and_leaves_standard_output_alone(monkeypatch, capsys):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    deadline = time.monotonic() + 20
    with progress.working("Outer"), progress.working("Inner") as say:
        say("half")
        while "Inner: half" not in screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        print("result")

    assert "Inner: half" in screen.getvalue() and capsys.readouterr().out == "result\n"


def test_reports_written_in_threads_are_alike_and_leave_matplotlib_s_settings_alone(corrib, tmp_path):
    before, paths = dict(matplotlib.rcParams), [tmp_path / f"{index}.html" for index in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(corrib.report, paths))

    assert dict(matplotlib.rcParams) == before
    assert len({path.read_bytes() for path in paths}) == 1
