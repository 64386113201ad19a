"""One result on a screen, in a pipe, at a Python prompt and in a notebook."""

import io
import subprocess
import sys
import time
import traceback

import click
import pytest

import dagkit
from dagkit import progress
from dagkit.keywords import in_python
from dagkit.render import terminal
from dagkit.render.document import Section


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--assume-no intent", "assume_no='intent'"),
        ("--assume-no 'a <-> b' --assume-no '\"c, d\"'", "assume_no=['a <-> b', 'c, d']"),
        ("--treated A,B --start DATE", "treated=['A', 'B'], start=..."),
        ("--worth 40", "worth=40"),
        ("--drop-gaps", "drop_gaps=True"),
        ("--margin", "margin="),
        ("--export customers=FILE", ".table('customers')"),
        ("dagkit check --data", "dagkit check --data"),
        ("--don't", "--don't"),
    ],
)
def test_flags_are_spelt_as_keywords(flags, keywords):
    assert in_python(f"give `{flags}` for `x`") == f"give `{keywords}` for `x`"


def test_a_refusal_keeps_the_words_of_the_command_and_adds_those_of_python():
    with pytest.raises(dagkit.Refusal) as refused:
        dagkit.estimate(*dagkit.example("corrib"), method="psm")

    assert "--assume-no intent" in str(refused.value) and "assume_no" not in str(refused.value)
    assert "`assume_no='intent'`" in "".join(traceback.format_exception_only(refused.value))
    assert "`assume_no='intent'`" in refused.value._render_traceback_()[-1]


def test_a_result_in_python_names_no_flag():
    model, table = dagkit.example("regional-tv")
    power = dagkit.power(model, table, 14)
    analysis = dagkit.estimate(*dagkit.example("corrib"), cost=100)

    assert "`treated=['A', 'B', 'C']`" in repr(power) and "<code>treated=[" in power._repr_html_()
    assert "`margin=`" in repr(analysis) and "<code>margin=</code>" in analysis._repr_html_()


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


def test_the_terminal_text_and_the_report_need_no_pandas(tmp_path):
    code = """import sys, dagkit
analysis = dagkit.estimate(*dagkit.example("corrib"), assume_no="intent", cost=1)
sys.modules["pandas"] = None  # importing it now fails
print(analysis)
analysis.report("r.html")"""

    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
