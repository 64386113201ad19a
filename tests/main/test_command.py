"""The command as users meet it: streams, exit status, files and start-up."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import dagkit
from dagkit.cli import main
from dagkit.files import replacing
from dagkit.language import gallery

DAGKIT = [sys.executable, "-m", "dagkit"]


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.dag").write_text(gallery.text("corrib"), encoding="utf-8")
    dagkit.example()[1].to_csv("t.csv", index=False)


def test_the_demo_leaves_files_that_give_its_figures_again():
    shown = run("demo", "out").stdout
    assert all(f" {figure} " in shown for figure in ("28.00", "7.00", "5.00"))
    assert sorted(os.listdir("out")) == ["corrib.csv", "corrib.dag", "corrib.html"]

    found = json.loads(
        run("estimate", "out/corrib.dag", "out/corrib.csv", "--assume-no", "intent", "--json").stdout
    )
    assert [round(estimate["effect"], 6) for estimate in found["estimates"]] == [28, 7, 7, 5]


def test_the_demo_does_not_replace_a_graph_that_was_edited():
    Path("corrib.dag").write_text("mine -> yours")
    assert run("demo", ".").exit_code == 2
    assert Path("corrib.dag").read_text() == "mine -> yours"


def test_json_is_what_python_returns():
    model = dagkit.read("g.dag")
    assert json.loads(run("check", "g.dag", "--json").stdout) == dagkit.check(model).to_dict()
    assert (
        json.loads(run("estimate", "g.dag", "t.csv", "--json").stdout)
        == dagkit.estimate(model, "t.csv").to_dict()
    )


def test_a_refusal_has_the_same_words_in_python():
    with pytest.raises(dagkit.DagkitError) as refused:
        dagkit.estimate(dagkit.read("g.dag"), "t.csv", adjust="opened")
    result = run("estimate", "g.dag", "t.csv", "--adjust", "opened")

    assert (result.exit_code, result.stdout, result.stderr) == (1, "", f"{refused.value}\n")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("check g.dag", 0, "`slot`"),
        ("check g.dag --adjust boxes,review", 1, "adjusts-collider"),
        ("check g.dag --adjust boxs", 2, "did you mean `boxes`"),
        (
            "check g.dag --treatment boxes --outcome review --assume-no boxes<->newsletter",
            0,
            "`boxes` on `review`",
        ),
        ("chek g.dag", 2, "did you mean `check`"),
        ("check g.dag --kind best", 2, "error[bad-option]: invalid value for '--kind'"),
        ("check nowhere.dag", 2, "cannot read"),
        ("check t.csv", 2, "t.csv"),
        ("estimate g.dag nowhere.csv", 2, "nowhere.csv"),
        ("estimate g.dag t.csv --method psm", 1, "--assume-no intent"),
        ("estimate g.dag t.csv --export scores", 2, "both a table and a file"),
        ("estimate g.dag t.csv --export pairs=p.csv", 2, "no table `pairs`"),
        ("estimate g.dag t.csv --report missing/r.html", 2, "cannot write"),
        ("estimate g.dag t.csv --report r.pdf", 2, "the report is HTML"),
    ],
)
def test_exit_status_and_message(arguments, status, words):
    result = run(*arguments.split())
    assert result.exit_code == status and words in result.output


@pytest.mark.parametrize("output", [("--report", "./t.csv"), ("--export", "estimates=link.csv")])
def test_an_output_never_replaces_an_input(output):
    os.symlink("t.csv", "link.csv")
    before = Path("t.csv").read_bytes()

    assert run("estimate", "g.dag", "t.csv", *output).exit_code == 2
    assert Path("t.csv").read_bytes() == before


def test_a_write_that_is_interrupted_leaves_the_old_file_and_nothing_else():
    with pytest.raises(KeyboardInterrupt), replacing("g.dag") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt

    assert sorted(os.listdir()) == ["g.dag", "t.csv"] and Path("g.dag").read_text() == gallery.text("corrib")


def test_exported_weights_give_the_matched_effect():
    run("estimate", "g.dag", "t.csv", "--assume-no", "intent", "--method", "psm", "--export", "matched=m.csv")
    rows = pd.read_csv("m.csv")
    means = (rows["spend"] * rows["weight"]).groupby(rows["email"]).sum() / rows.groupby("email")[
        "weight"
    ].sum()

    assert means[1] - means[0] == pytest.approx(7)


def test_a_label_cannot_drive_the_terminal():
    table = dagkit.example()[1]
    table["newsletter"] = table["newsletter"].map({0: "a\x1b]0;title\x07", 1: "b\x1b[2J"})
    shown = repr(dagkit.estimate(dagkit.read("g.dag"), table, by="newsletter"))

    assert "[2J" in shown and not re.search("[\x00-\x09\x0b-\x1f]", shown)


def loaded_by(arguments):
    command = [sys.executable, "-X", "importtime", *DAGKIT[1:], *arguments.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +(\w+)", imports))


@pytest.mark.parametrize(
    ("arrows", "command"),
    [
        ("z -> x, y; x -> y", "estimate plain.dag"),
        ("z -> x -> y; x <-> y", "estimate plain.dag"),
        ("z -> x -> y", "check plain.dag --data"),
    ],
)
def test_a_plain_run_on_many_rows_loads_neither_pandas_nor_scipy(arrows, command):
    Path("plain.dag").write_text(f"treatment: x; outcome: y; {arrows}", encoding="utf-8")
    dagkit.simulate(dagkit.read("plain.dag"), 5_000).to_csv("plain.csv", index=False)

    loaded = loaded_by(f"{command} plain.csv")

    assert "numpy" in loaded and not loaded & {"pandas", "scipy", "matplotlib"}


@pytest.mark.parametrize("arguments", ["--help", "estimate --help", "check g.dag --show all", "check tv.dag"])
def test_questions_about_a_graph_load_no_numerical_library(arguments):
    Path("tv.dag").write_text(gallery.text("regional-tv"), encoding="utf-8")

    loaded = loaded_by(arguments)

    assert "dagkit" in loaded and not loaded & {
        "numpy",
        "pandas",
        "scipy",
        "networkx",
        "matplotlib",
        "pyarrow",
    }


def test_a_name_that_the_terminal_cannot_show_is_escaped():
    Path("n.dag").write_text("treatment: x; outcome: 売上; x -> 売上", encoding="utf-8")
    result = subprocess.run(
        [*DAGKIT, "check", "n.dag"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (result.returncode, result.stderr) == (0, b"") and rb"`\u58f2\u4e0a`" in result.stdout


def test_a_suggested_option_works_when_the_name_holds_a_comma():
    Path("n.dag").write_text('treatment: x; outcome: y; unobserved: "a, b"; x -> y; "a, b" -> x, y')
    suggested = re.search("`(--assume-no .*)`", run("check", "n.dag").stdout)[1]
    assert run("check", "n.dag", *shlex.split(suggested)).exit_code == 0


def test_a_closed_pipe_ends_quietly():
    read, write = os.pipe()
    os.close(read)
    result = subprocess.run([*DAGKIT, "check", "g.dag"], stdout=write, stderr=subprocess.PIPE)
    os.close(write)

    assert result.stderr == b""


def test_an_interrupt_ends_quietly():
    os.mkfifo("slow.dag")
    process = subprocess.Popen(
        [*DAGKIT, "check", "slow.dag"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    )
    with open("slow.dag", "w"):  # returns once the command is reading
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)


def test_every_public_name_loads():
    assert all(callable(getattr(dagkit, name)) for name in dagkit.__all__)


@pytest.mark.parametrize("arguments", ["check no.dag", "estimate no.dag t.csv", "power no.dag t.csv"])
def test_a_refusal_is_json_too(arguments):
    result = run(*arguments.split(), "--json")

    assert result.exit_code == 2 and result.stderr.startswith("error[bad-file]")
    assert [finding["code"] for finding in json.loads(result.stdout)["findings"]] == ["bad-file"]


def test_the_answer_survives_a_report_that_cannot_be_written():
    assert " 5.00 " in run("estimate", "g.dag", "t.csv", "--report", "missing/r.html").stdout
