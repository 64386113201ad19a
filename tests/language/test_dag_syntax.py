import unicodedata

import pytest

import dagkit
from dagkit.errors import InputError
from dagkit.graph.attributes import Attributes
from dagkit.language import editing
from dagkit.language.reading import parse, read

CLEAN = """# Größe
treatment: "ad spend (€)"
outcome: café
größe -> "ad spend (€)" -> café <- größe
größe <-> café
café [label="Au café"]
"""


def finding(text):
    with pytest.raises(InputError) as caught:
        parse(text, file="g.dag")
    return caught.value.findings[0]


@pytest.mark.parametrize("listed", ["\n  u, v", "\n\tu\n\t# why\n\tv", "  # both\n  u,\n  v"])
def test_names_indented_under_a_statement_are_its_list(listed):
    text = f"unobserved:{listed}\nu, v -> x\nselected:\n  x\n"

    assert parse(text) == parse("unobserved: u, v; selected: x; u, v -> x")
    assert parse(f"unobserved:{listed}").graph.nodes == ("u", "v")
    assert parse(editing.delete_node(text, "u")).unobserved == ("v",)
    assert parse(editing.rename_node(text, "v", "w")).unobserved == ("u", "w")


@pytest.mark.parametrize("after", ["u", "\n  u", "  u -> x", "  u,\n  v -> x", "  u [cost=2]"])
def test_other_lines_leave_a_statement_empty(after):
    model = parse(f"adjust:\n{after}")

    assert model.adjust == ()
    assert "u" in model.graph


def test_a_line_that_was_meant_to_go_on_says_how():
    assert "put `+` at its end" in finding("a -> b\nb = 2*a\n  + normal(0, 1)").help


def test_lists_mean_every_pair_and_lines_go_on():
    model = parse("a, b ->  # why\n\n c,\n d <- e; e <-> a, b")

    assert model.graph.arrows == (("a", "c"), ("a", "d"), ("b", "c"), ("b", "d"), ("e", "c"), ("e", "d"))
    assert model.graph.links == (("a", "e"), ("b", "e"))


def test_only_the_colon_makes_a_keyword():
    model = parse("treatment: treatment\noutcome: outcome\ntime, dag, graph -> treatment -> outcome")

    assert (model.treatments, model.outcomes, model.time) == (("treatment",), ("outcome",), None)


def test_an_empty_adjust_is_no_controls_and_no_adjust_is_no_choice():
    assert parse("adjust:\nx -> y").adjust == ()
    assert parse("x -> y").adjust is None


def test_columns_and_units_need_not_be_nodes():
    model = parse('unit: region; time: week; cluster: store\nspillover: North, "South East", 12\nx -> y')

    assert (model.unit, model.time, model.cluster) == ("region", "week", "store")
    assert model.spillover == ("North", "South East", "12")
    assert model.graph.nodes == ("x", "y")


def test_attributes():
    model = parse(
        'x [label="A \\"b\\" # c", column=[a, "b c"], type=category, treated=B,\n cost=2.5, pos="-1,2e-3"]\n'
        'u [varies=true, history=["any 4", "count 26"], pos=(1, -2)]'
    )

    assert model.about("x") == Attributes('A "b" # c', ("a", "b c"), "category", "B", 2.5, (-1, 0.002))
    assert model.about("u") == Attributes(varies=True, history=("any 4", "count 26"), pos=(1, -2))


@pytest.mark.parametrize("name", ["größe", "X_1", "广告", "खर्च", "ค่าใช้จ่าย", "re.74", "2020"])
def test_a_word_in_any_script_stays_whole(name):
    assert parse(f"{name} -> y").graph.nodes == (name, "y")


def test_a_loop_is_printed_and_the_arrow_that_closes_it_is_marked():
    found = finding("X -> M\nM -> C\nC -> X\nM, C -> Y")

    assert (found.code, found.path) == ("cycle", "X -> M -> C -> X")
    assert (found.span.line, found.span.column) == (3, 3)


def test_an_error_shows_file_line_column_marked_text_and_suggestion():
    assert str(finding("email -> spend <- boxes\nadjust: boxes, bxes")) == (
        "error[unknown-name]: `bxes` is not in the graph\n"
        " --> g.dag:2:16\n"
        "2 | adjust: boxes, bxes\n"
        "  |                ^^^^\n"
        "  = help: did you mean `boxes`?"
    )


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("ad-spend -> sales-total", 1, '"ad-spend"'),
        ("ad spend -> sales", 1, '"ad spend"'),
        ("x -> spend€", 6, '"spend€"'),
        ("x -> y.", 6, "not one word"),
        ('x -> "y', 6, "never closed"),
        ("x -> ", 5, "expected a name"),
        ("x => y", 3, "`->`"),
        ("y ~ a + b", 3, "`a, b -> y`"),
        ("x - > y", 3, "no space"),
        ("x - y", 3, "single dash"),
        ("x -> x", 3, "x -> x"),
        ("x <-> x", 3, "itself"),
        ("x -> y // z", 8, "starts with `#`"),
        ('"" -> y', 1, "blank"),
        ("treatmnt: x", 1, "`treatment`"),
        ("exposure: x", 1, "`treatment`"),
        ("treatment x", 11, "`treatment: x`"),
        ("treatment = x; x -> y", 1, "colon"),
        ("treatment: x; outcome: x; x", 24, "both"),
        ("treatment: x; treatment: y; x -> y", 15, "already"),
        ("unobserved: intnet; intent -> y", 13, "`intent`"),
        ("unit: a, b", 7, "one column"),
        ("x [lable=a]", 4, "`label`"),
        ("x [type=text]", 4, "`category`"),
        ("x [cost=-1]", 4, "0 or more"),
        ("x [column=a, b]", 14, "column=[a, b]"),
        ("x -> y; y = 2*z", 15, "not one of its parents"),
        ("x -> y; y = norml(0, 1)", 13, "`normal`"),
        ("x -> y; y = normal(1)", 13, "normal(mean, sd)"),
        ("x -> y; y = 2x", 13, "`*`"),
        ("x -> y; y = 0 < x < 1", 19, "chained"),
        ("x -> y; y = __import__('os')", 13, "no function"),
        ("x -> y; y = 1; y = 2", 16, "already"),
    ],
)
def test_a_mistake_is_placed_and_explained(text, column, words):
    found = finding(text)

    assert (found.span.line, found.span.column) == (1, column)
    assert words in f"{found.message} {found.help}"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\u00a0").encode(),
        CLEAN.replace(' "', " “").replace('="', "=„").replace('"', "”").encode(),
        CLEAN.replace("<->", "↔").replace("->", "→").replace("<-", "←").encode(),
        CLEAN.replace("->", "–>").encode("cp1252"),
        CLEAN.replace('"', "'").encode(),
        CLEAN.replace("treatment:", "Treatment :").encode(),
        unicodedata.normalize("NFD", CLEAN).encode(),
    ],
    ids=range(12),
)
def test_a_file_as_people_save_it_gives_the_clean_model(content, tmp_path):
    (tmp_path / "g.dag").write_bytes(content)

    assert read(tmp_path / "g.dag") == parse(CLEAN)


def test_files_that_are_not_graphs(tmp_path):
    (tmp_path / "zipped.dag").write_bytes(b"PK\x03\x04\0\0\x81\xff")
    (tmp_path / "empty.dag").touch()
    (tmp_path / "rows.csv").write_text("email,spend\n1,20\n")
    (tmp_path / "rows.txt").write_text("email,spend\n1,20\n")
    reasons = {
        "rows.txt": "a table",
        "zipped.dag": "not a text file",
        "empty.dag": "no graph",
        "rows.csv": "a table",
        ".": "cannot read",
    }
    for name, words in reasons.items():
        with pytest.raises(InputError, match=words):
            read(tmp_path / name)


def test_a_quoted_name_is_not_taken_for_dagitty_s_legacy_format():
    assert parse('"plan E @2"\nx').graph.nodes == ("plan E @2", "x")


def test_a_long_chain_needs_no_recursion():
    assert len(parse(" -> ".join(f"n{i}" for i in range(100_000))).graph.order) == 100_000


def test_a_long_loop_is_cut_short_and_says_so():
    assert "(981 more)" in finding(" -> ".join(f"n{i % 1000}" for i in range(1001))).message


@pytest.mark.parametrize(
    "text",
    [
        "#" * 8_000_001,
        "(" * 2_000_000,
        ", ".join(f"a{i}" for i in range(1001)) + " -> " + ", ".join(f"b{i}" for i in range(1000)),
        "y; y = " + "(" * 1000,
        "y; y = " + "-" * 1000 + "1",
        "y; y = " + "1+" * 20_000 + "1",
        "dag " + "{" * 1000,
    ],
    ids=["size", "words", "fan-out", "brackets", "signs", "terms", "groups"],
)
def test_input_past_a_limit_is_refused(text):
    assert finding(text).code == "too-large"


SETTLED = """treatment: t; outcome: y
cluster:

c -> t -> y
y [missing=[-1, -2.5, 9999999, "Don't know"], blank=0]
c [missing=[], blank=missing]
t [missing=9]
"""


def test_the_lines_that_settle_questions_are_read():
    model = dagkit.parse(SETTLED)

    assert (model.independent, model.cluster) == (True, None)
    assert (model.about("y").missing, model.about("y").blank) == (
        ("-1", "-2.5", "9999999", "Don't know"),
        "0",
    )
    assert (model.about("c").missing, model.about("t").missing) == ((), ("9",))
    assert not dagkit.parse("t -> y").independent and dagkit.parse("t -> y").about("y").missing is None
    assert not dagkit.parse("cluster:\ncluster: store\nt -> y").independent


@pytest.mark.parametrize("to", ["dag", "dagitty", "dot", "graphml"])
def test_the_lines_that_settle_questions_survive_each_format(to):
    model = dagkit.parse(SETTLED)

    assert dagkit.parse(dagkit.convert(model, to)) == model


def test_a_cluster_on_the_next_line_is_not_taken_for_independent_rows():
    with pytest.raises(dagkit.InputError, match="a name alone on this line"):
        dagkit.check(dagkit.parse("treatment: t; outcome: y; t -> y\ncluster:\nstore"))
