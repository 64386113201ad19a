import random
from itertools import combinations
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from PIL import ImageColor

import dagkit
from dagkit.cli import main
from dagkit.errors import InputError
from dagkit.graph.graph import Graph
from dagkit.graph.model import Model
from dagkit.language import gallery
from dagkit.render.diagram import curves, engine
from dagkit.render.diagram.appearance import STROKES, appearance
from dagkit.render.diagram.layout import MOST_NODES, layout

CORRIB = dagkit.parse(gallery.text("corrib"))
QUESTION = "treatment: x\noutcome: y\n"


def covers(box, point):
    return abs(complex((point.real - box.x) / box.width, (point.imag - box.y) / box.height)) < 0.5


def states(model):
    return {f"{e.tail} {'<->' if e.link else '->'} {e.head}": e.states for e in appearance(model).edges}


def words(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def overlapping(boxes):
    return [
        (a, b)
        for (a, one), (b, other) in combinations(boxes.items(), 2)
        if abs(one.x - other.x) < (one.width + other.width) / 2
        and abs(one.y - other.y) < (one.height + other.height) / 2
    ]


def test_without_controls_back_doors_are_open_and_the_collider_is_shut():
    found = states(CORRIB)

    assert found["email -> opened"] == found["email -> spend"] == ("causal",)
    assert (
        found["boxes -> email"] == found["intent -> spend"] == found["boxes <-> newsletter"] == ("biasing",)
    )
    assert found["slot -> email"] == found["spend -> review"] == ("plain",)


def test_controls_close_open_and_block_paths():
    model = CORRIB.asking(adjust=["boxes", "newsletter", "review", "opened"])
    found = states(model)

    assert found["boxes -> email"] == found["boxes <-> newsletter"] == ("closed",)
    assert found["email -> review"] == found["spend -> review"] == ("opened",)
    assert found["email -> opened"] == found["opened -> spend"] == ("blocked",)
    assert found["intent -> email"] == ("biasing",)
    assert found["email -> spend"] == ("causal",)
    assert {node for node, look in appearance(model).nodes.items() if look.at_fault} == {"review", "opened"}


def test_an_arrow_can_carry_both_the_effect_and_bias():
    assert states(dagkit.parse(QUESTION + "x -> m -> y; c -> x, m"))["m -> y"] == ("causal", "biasing")


def test_the_legend_explains_only_the_marks_in_use():
    plain, adjusted = (set(words(dagkit.draw(CORRIB, adjust=nodes).svg)) for nodes in ([], ["boxes"]))

    assert {"Loyalty email", "collider", "open biasing path", "unobserved"} <= plain
    assert adjusted - plain == {"adjusted for", "bias closed by a control"}


def test_an_exercise_gives_nothing_away():
    shown = set(words(dagkit.draw(CORRIB, verdict=False).svg))

    assert {"treatment", "review"} <= shown
    assert not shown & {"collider", "confounder", "open biasing path", "causal path"}


def test_no_two_strokes_differ_by_hue_alone():
    def grey(stroke):
        return ImageColor.getcolor(stroke.colour, "L")

    for one, other in combinations(STROKES.values(), 2):
        assert (
            one.mark != other.mark or abs(one.width - other.width) > 0.7 or abs(grey(one) - grey(other)) > 8
        )


@pytest.mark.parametrize("name", gallery.names())
def test_gallery_graphs_run_left_to_right_and_no_edge_crosses_a_node(name):
    model = dagkit.parse(gallery.text(name))
    boxes = layout(model, {node: look.note for node, look in appearance(model).nodes.items()})

    assert boxes[model.treatments[0]].x < boxes[model.outcomes[0]].x
    assert not overlapping(boxes)
    for edge in appearance(model).edges:
        arc = curves.Router(boxes).route(edge.tail, edge.head, bowed=edge.link)
        others = [box for node, box in boxes.items() if node not in (edge.tail, edge.head)]
        assert not any(covers(box, arc.at(step / 40)) for box in others for step in range(41)), edge


def test_any_graph_is_drawn_whole_with_no_node_on_another():
    draw = random.Random(0)
    for _ in range(60):
        nodes = [f"v{index}" for index in range(draw.choice([2, 3, 5, 8, 12, 30]))]
        pairs = list(combinations(nodes, 2))
        arrows, links = (draw.sample(pairs, draw.randint(0, min(most, len(pairs)))) for most in (20, 3))
        x, y = draw.sample(nodes, 2)
        model = Model(Graph.of(arrows, links, nodes), (x,), (y,))
        for node in draw.sample(nodes, draw.choice([0, 0, len(nodes) // 2, len(nodes)])):
            model = model.with_attributes(node, pos=(draw.randint(0, 3), draw.randint(0, 3)))

        assert not overlapping(layout(model))
        assert set(nodes) <= set(words(dagkit.draw(model).svg))


def test_every_arrow_of_a_dense_graph_runs_from_left_to_right():
    draw = random.Random(0)
    for size in (26, 35, 50):
        arrows = draw.sample(list(combinations([f"v{index}" for index in range(size)], 2)), 4 * size)
        boxes = layout(Model(Graph.of(arrows)))

        assert not overlapping(boxes)
        assert all(boxes[cause].x < boxes[effect].x for cause, effect in arrows)


@pytest.mark.parametrize("unit", [1e-300, 0.01, 1, 500, 1e300])
def test_given_positions_are_kept_in_any_unit(unit):
    text = f'x -> y; c -> x, y; x [pos="{2 * unit},0"]; y [pos="0,0"]; c [pos="{unit},{unit}"]'
    boxes = layout(dagkit.parse(QUESTION + text))

    assert boxes["y"].x < boxes["c"].x < boxes["x"].x
    assert boxes["c"].y - boxes["x"].y == pytest.approx(boxes["c"].x - boxes["y"].x)
    assert 100 < boxes["x"].x - boxes["y"].x < 400


@pytest.mark.parametrize(
    "label",
    [
        '<a href="x">b</a>',
        "<<b>bold</b>>",
        "R&D &amp; &#60;",
        r"\N \G \l \n",
        "ends in \\",
        'a "b" \\"',
        "größe 日本",
    ],
)
def test_labels_stay_text(label):
    svg = dagkit.draw(CORRIB.with_attributes("slot", label=label).renamed("review", label)).svg
    tags = {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(svg).iter()}

    assert " ".join(words(svg)).count(label) == 2
    assert tags <= {"svg", "g", "text", "path", "polygon", "ellipse"}


@pytest.mark.parametrize(
    "text", ["", "a", "a -> b", "treatment: a\na -> b", QUESTION + "unobserved: x\nx -> y"]
)
def test_a_graph_needs_no_question_to_be_drawn(text):
    model = dagkit.parse(text) if text else Model()

    assert set(model.graph.nodes) <= set(words(dagkit.draw(model).svg))


def test_a_graph_past_the_limit_is_refused():
    model = Model(Graph.of((f"v{index}", f"v{index + 1}") for index in range(MOST_NODES)))

    with pytest.raises(dagkit.DagkitError, match="201 nodes"):
        dagkit.draw(model)


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<svg"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_command_writes_each_format_with_no_graphviz_on_the_path(name, start, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (graph := tmp_path / "corrib.dag").write_text(gallery.text("corrib"))

    result = CliRunner().invoke(main, ["draw", str(graph), "--adjust", "boxes", "-o", str(tmp_path / name)])

    assert result.exit_code == 0, result.output
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-o", "a.jpg"], "`.svg`, `.png` or `.pdf`"),
        (["-o", "a.svg", "--adjust", "boxs"], "did you mean `boxes`"),
        (["-o", "missing/a.svg"], "cannot write"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(arguments, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (graph := tmp_path / "corrib.dag").write_text(gallery.text("corrib"))

    result = CliRunner().invoke(main, ["draw", "corrib.dag", *arguments])

    assert result.exit_code == 2
    assert said in result.output
    assert list(tmp_path.iterdir()) == [graph]


@pytest.mark.parametrize("label", ["charset=", 'say "hi" \\', '" color="red', "<b>bold</b>"])
def test_a_label_is_never_read_as_dot(label):
    picture = dagkit.draw(dagkit.parse("a -> b").with_attributes("a", label=label))

    assert label in [text.text for text in ElementTree.fromstring(picture.svg).findall(".//{*}text")]


def test_graphviz_prints_nothing_and_a_failure_does_not_spoil_the_next_drawing(capfd):
    with pytest.raises(InputError):
        engine.run("digraph {", "dot", "svg")

    assert b"<svg" in engine.run("digraph { a -> b }", "dot", "svg")
    assert capfd.readouterr() == ("", "")
