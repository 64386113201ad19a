import pandas as pd
import pytest
from click.testing import CliRunner

from dagkit.api import formats, simulating
from dagkit.cli import main
from dagkit.language import gallery
from dagkit.language.reading import parse, read


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_the_gallery_lists_and_copies_without_losing_a_change(run, tmp_path):
    assert "Simpson's paradox" in run("gallery").stdout
    assert run("gallery fork").stdout == gallery.text("fork")
    assert "did you mean `fork`" in run("gallery frok").stderr
    assert run("gallery -o all").exit_code == 0
    assert len(list(tmp_path.glob("all/*.dag"))) == len(gallery.names())

    (tmp_path / "all/fork.dag").write_text("mine")
    assert run("gallery fork -o all").exit_code == 2
    assert (tmp_path / "all/fork.dag").read_text() == "mine"


def test_convert_prints_or_writes_and_spares_its_input(run):
    run("gallery fork -o fork.dag")

    assert parse(run("convert fork.dag --to dagitty").stdout) == read("fork.dag")
    assert run("convert fork.dag -o fork.gv").exit_code == 0 and read("fork.gv") == read("fork.dag")
    assert run("convert fork.dag -o fork.dag").exit_code == run("convert fork.dag").exit_code == 2


def test_simulate_writes_the_table_and_gives_the_truth(run):
    run("gallery fork -o fork.dag")

    assert "is 3.00" in run("simulate fork.dag -n 50 --seed 4 -o t.csv").stdout
    pd.testing.assert_frame_equal(pd.read_csv("t.csv"), simulating.simulate(read("fork.dag"), 50, 4))
    assert run("simulate fork.dag -n 2 --do loyalty=7 -o -").stdout.count(",7,") == 2
    assert run("simulate fork.dag --do loyalty=high -o t.csv").exit_code == 2


def test_simulate_without_a_file_compares_controls(run):
    run("gallery collider -o g.dag")
    lines = run("simulate g.dag -n 2000").stdout.splitlines()

    assert any(line.split()[:1] == ["nothing"] and "valid" in line for line in lines)
    assert any(line.split()[:1] == ["review"] and "biased" in line for line in lines)


def test_the_printed_default_equations_give_the_same_table(run):
    run("gallery corrib -o g.dag")
    spelt_out = parse(run("simulate g.dag --equations").stdout)

    assert len(spelt_out.equations) == 8
    assert simulating.simulate(spelt_out, 20).equals(simulating.simulate(read("g.dag"), 20))


def test_a_model_built_in_python_is_the_one_in_the_text():
    built = formats.build([("x", "y")], links=[("y", "x")], treatment="x", outcome="y", cluster="store")
    built = formats.with_equations(built, {"y": "2*x + normal(0, 1)"})

    assert (
        str(built)
        == "treatment: x\noutcome: y\ncluster: store\n\nx -> y\nx <-> y\n\ny = 2*x + normal(0, 1)\n"
    )
    assert simulating.true_effect(built) == 2
