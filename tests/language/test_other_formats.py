import json
import random
import re

import networkx as nx
import pygraphviz
import pytest

import dagkit
from dagkit.errors import InputError
from dagkit.language import networks
from dagkit.language.reading import parse
from dagkit.render.formats import convert

FULL = parse(r"""
treatment: "e-mail"; outcome: spend; unobserved: u; adjust: "a:b"; selected: node
cluster: store; spillover: North, "South, East"
u, "a:b" -> "e-mail", spend
"e-mail" -> spend -> node
u <-> "a:b"
"e-mail" [label="<b>50% \"off\" &amp; $x_1$ \\N</b>", pos="0,0.00001", treated=B, column=[p, "q r"]]
spend [cost=3, pos="-2.5,4"]
spend = 2*"e-mail" + normal(0, 1)
""")


def edges(model):
    kinds = {">": model.graph.arrows, "~": model.graph.links, "-": model.graph.undirected}
    return {f"{a}{sign}{b}" for sign, pairs in kinds.items() for a, b in pairs}


def test_dagitty_text_as_its_web_app_writes_it():
    model = parse(
        'dag {\nbb="0,0,1,1"\n"buying intent" [latent,pos="0.500,0.100"]\nemail [exposure]\nslot [adjusted]\n'
        'spend [outcome]\n"buying intent" -> email\nemail -> spend [pos="0.500,0.700"]\nslot <-> spend\n\n}\n'
    )

    assert model.graph.nodes == ("buying intent", "email", "slot", "spend")
    assert edges(model) == {"buying intent>email", "email>spend", "slot~spend"}
    assert (model.treatments, model.unobserved, model.adjust) == (("email",), ("buying intent",), ("slot",))
    assert model.about("buying intent").pos == (0.5, 0.1)
    assert model.about("spend").pos is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dag{a->b c->d}", "a>b c>d"),
        ("DAG g { a -> b <- c <-> d }", "a>b c>b c~d"),
        ("dag { a -> {b -> c} }", "a>b a>c b>c"),
        ('dag { {a b} -> {c "d"+"e"} }', "a>c a>de b>c b>de"),
        ("a [exposure]\n{a b} -> c", "a>c b>c"),
        ("a E @0.2,0.5\nb O\nc%2Bd U\n\na b @0.5,0.7\nc%2Bd a b\nb a", "a~b c+d>a c+d>b"),
        ("a E\nb O\n\na b b\nb a", "a>b a~b"),
        ("a E\nb O\n\n0 1\n0 0", "a>b"),
        ('/* x */ strict digraph "two words" {\n a:n -> b:s; // c -> d\n}', "a>b"),
        ("digraph { a -> b [dir=back]; subgraph s { edge [dir=both]; c -> d }; a -> d }", "b>a c~d a>d"),
        ("digraph { node [shape=box]; rankdir=LR; a, b -> c; a -> b [style=invis] }", "a>c b>c"),
        (
            "network n {}\nvariable a { type discrete [ 2 ] { y, n }; }\nvariable b-c {}\n"
            "probability ( a ) { table 0.5, 0.5; }\nprobability ( b-c | a ) { (y) 1, 0; }",
            "a>b-c",
        ),
        ("digraph { a -> b [dir=both, arrowtail=none]; c -> a [dir=both, arrowhead=none] }", "a>b a>c"),
        (
            "digraph { 0 [label=X1]; 1 [label=X2]; 0 -> 1 [arrowhead=normal, arrowtail=none, dir=both] }",
            "X1>X2",
        ),
        ('digraph { 0 [name=a, label="A"]; u -> 0 -> 1 }', "u>a a>1"),
        ("digraph { subgraph s {a b} u -> subgraph s {} }", "u>a u>b"),
        ("strict digraph { a -> b; a -> b [dir=both] }", "a~b"),
        ("digraph { <a> -> <b> -> €x }", "a>b b>€x"),
        ("graph { edge [dir=forward]; a -- b }", "a>b"),
        ('graph[directed 1node[id "T" label "t"]node[id "y"]edge[source "T" target "y"]]', "t>y"),
        (
            'Creator "igraph"\ngraph\n[\n directed 1\n node [ id 0 name "é" ]\n node [ id 1 name "b" ]\n'
            " edge [ source 0 target 1 ]\n edge [ source 0 target 1 ]\n]",
            "é>b",
        ),
        ("dagify(y ~ x + z, x ~ z)", "x>y z>y z>x"),
        (
            "library(ggdag)\ng <- ggdag::dagify(\n y ~ x.1, # why\n a ~ ~b + y,\n) %>% ggdag()",
            "x.1>y a~b a~y",
        ),
        ("# from dagify(y ~ x)\ngraph -> y", "graph>y"),
        (
            "graph TD; x-->a; a-->b; b-.->c & d; a == why ==> d; a -->|no; not| e-f",
            "x>a a>b b>c b>d a>d a>e-f",
        ),
        ("```mermaid\nflowchart LR\n subgraph s [S]\n x[X] <--> o((O))\n end\n x ~~~ o\n```", "o~x"),
        (
            "flowchart LR\n a e1@--> b\n e1@{ animate: true }\n style a fill:#f00; b -- c --> style_",
            "a>b b>style_",
        ),
    ],
)
def test_edges_are_read_and_no_node_is_invented(text, expected):
    model = parse(text)

    assert edges(model) == set(expected.split())
    assert set(model.graph.nodes) == set(expected.replace(">", " ").replace("~", " ").split())


def test_roles_are_read_by_what_they_say():
    assert parse("dag { a [latent=false] b [u] c [Latent] a -> d [latent] }").unobserved == ("b", "c")
    assert parse('digraph { u [observed="no"]; {node [latent=true]; v}; w }').unobserved == ("u", "v")


@pytest.mark.parametrize(
    "text",
    [
        "dag { Graph [exposure] y [outcome] u [latent] u -> Graph -> y }",
        'dagify(y ~ Graph, Graph ~ u, exposure = "Graph", outcome = \'y\', latent = c("u"), coords = f())',
        "graph LR\n u:::latent --> Graph --> y:::outcome\n class Graph treatment",
        'graph [ directed 1 node [ id 0 label "u" observed "no" ] node [ id 1 label "Graph" exposure 1 ]'
        ' node [ id 2 label "y" outcome 1 ] edge [ source 0 target 1 ] edge [ source 1 target 2 ] ]',
        'digraph { u [label="Unobserved Confounders"]; "Graph" [exposure=true, latent=""]; y [outcome=true]'
        ' u -> "Graph" -> y }',
    ],
)
def test_each_tool_s_own_marks_give_the_roles(text):
    model = parse(text)

    assert edges(model) == {"u>Graph", "Graph>y"}
    assert (model.treatments, model.outcomes, model.unobserved) == (("Graph",), ("y",), ("u",))


def test_dagitty_s_adjusted_nodes_are_judged_and_include_gives_dagitty_s_sets():
    model = parse("dag { x [exposure] y [outcome] m [adjusted] x <- a -> m <- b -> y x -> y }")

    assert [finding.code for finding in dagkit.check(model).findings] == ["adjusts-collider"]
    assert set(dagkit.adjustment_sets(model, include="m")) == {frozenset("ma"), frozenset("mb")}
    assert '`include="m"`' in repr(dagkit.check(model, show="sets"))


def test_dagify_keeps_labels_and_positions():
    about = parse(
        'dagify(y ~ x, labels = c("x" = "Ad\\nspend"), coords = list(x = c(x = -1), y = c(x = 2)))'
    ).about

    assert (about("x").label, about("x").pos) == ("Ad spend", (-1, -2))


def random_dot(rng, nodes, depth=0):
    """Statements that use DOT's defaults, subgraphs and repeated edges."""

    def ends():
        choices = {
            "dir": ["forward", "back", "both"],
            "arrowtail": ["none", "vee"],
            "style": ["invis", "solid"],
        }
        return " ".join(
            f"{key}={rng.choice(values)}" for key, values in choices.items() if rng.random() < 0.3
        )

    def end(among):
        if depth < 2 and rng.random() < 0.3:
            name = rng.choice(["", f"subgraph s{among[0]}"])
            return f"{name} {{ {random_dot(rng, among, depth + 1)} }}"
        return rng.choice(["{}", '"{}"', "{}:n"]).format(rng.choice(among))

    statements = [
        lambda: f"edge [{ends()}]",
        lambda: f"node [latent={rng.choice(['true', 'false'])}]",
        lambda: end(nodes),
        *[lambda: f"{end(nodes[: len(nodes) // 2])} -> {end(nodes[len(nodes) // 2 :])} [{ends()}]"] * 3,
    ]
    return "; ".join(rng.choice(statements)() for _ in range(rng.randrange(3 if depth else 7)))


def test_dot_is_read_as_graphviz_reads_it():
    rng, compared = random.Random(0), 0
    for _ in range(1500):
        text = f"{rng.choice(['strict', ''])} digraph {{ {random_dot(rng, 'abcdefgh')} }}"
        graph, expected = pygraphviz.AGraph(string=text), set()
        for edge in graph.edges():
            direction, (a, b) = edge.attr.get("dir") or "forward", edge
            head, tail = direction != "back", direction != "forward" and edge.attr.get("arrowtail") != "none"
            if edge.attr.get("style") != "invis":
                expected.add(
                    {(1, 0): f"{a}>{b}", (0, 1): f"{b}>{a}", (1, 1): f"{a}~{b}"}.get((head, tail), f"{a}-{b}")
                )
        expected -= {"-".join(sorted(each.split(">"))) for each in expected if ">" in each}
        arrows = nx.DiGraph([each.split(">") for each in expected if ">" in each])
        if not nx.is_directed_acyclic_graph(arrows):
            with pytest.raises(InputError):
                parse(text)
            continue
        model, compared = parse(text), compared + bool(expected)
        assert (edges(model), set(model.graph.nodes)) == (expected, set(graph)), text
        assert set(model.unobserved) == {node for node in graph if node.attr.get("latent") == "true"}, text
    assert compared > 500


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pag { a @-> b }", "PAG"),
        ("mag { a <-> b }", "MAG"),
        ("dag { a <-@ b }", "PAG edge"),
        ("\n".join(nx.generate_graphml(nx.Graph([("a", "b")]))), "undirected graph"),
        ("dag { a -> b-c }", '"b-c"'),
        ("dag { a b a -> b-2 }", '"b-2"'),
        ("dag { a -> b -> a }", "a -> b -> a"),
        ("dag { a -> b", "expected `}`"),
        ("x [latent]\nad spend -> y", "unobserved: x"),
        ("a E\nb O\n\na c", "not among the nodes"),
        ("<graphml><graph", "not valid GraphML"),
        ("digraph { a -> b [dir=both, arrowtail=odot] }", "circle"),
        ("digraph { a -> b [dir=Back] }", "`dir` cannot be"),
        ("digraph { Graph [exposure=true] }", '"Graph"'),
        ("digraph { 0 [label=a]; 1 [label=a] }", "both called `a`"),
        ("graph [ node [ id 0 ] ]", "directed 1"),
        ("graph [ directed 1 edge [ source 0 target 1 ] ]", "not valid GML"),
        ("dagify(y ~ x * z)", "expected `[+]`"),
        ("dagify(y ~ x + u, latent = hidden)", "write the names out"),
        ('dagify(y ~ x + u, latents = "u")', "did you mean `latent`"),
        ('g <- dagify(y ~ x + u)\nlatents(g) <- "u"', "may change the graph"),
        ("flowchart LR\n a o--> b", "circle"),
        ("flowchart LR\n subgraph s\n a\n end\n u --> s", "is a subgraph"),
        ("flowchart LR\n subgraph s\n a\n end\n class s latent", "is a subgraph"),
    ],
)
def test_what_is_not_a_dag_is_refused_by_name(text, words):
    with pytest.raises(InputError, match=words):
        parse(text)


@pytest.mark.parametrize("to", ["dag", "dagitty", "dot"])
def test_everything_survives_a_round_trip(to):
    assert parse(convert(FULL, to)) == FULL


def test_everything_survives_networkx_and_graphml(fuzz):
    network = networks.to_networkx(FULL)

    assert not nx.is_d_separator(network, "u", "a:b", set())
    assert fuzz.unordered(networks.from_networkx(network)) == fuzz.unordered(FULL)
    assert fuzz.unordered(parse(convert(FULL, "graphml"))) == fuzz.unordered(FULL)


@pytest.mark.parametrize("to", ["dot", "graphml", "mermaid"])
def test_a_number_that_is_a_name_survives_beside_its_label(to):
    model = parse('"2019" -> "2020"; "2019" [label="Before"]')

    assert parse(convert(model, to)) == model


def test_a_label_that_spells_graphviz_s_default_is_still_a_label():
    model = parse(r'a [label="\\N"]; a -> b')

    assert parse(convert(model, "dot")).about("a").label == r"\N"
    assert not parse(r'digraph { node [label="\N"]; a -> b }').about("a").label


def test_our_mermaid_keeps_names_labels_and_roles(fuzz):
    assert fuzz.pictured(parse(convert(FULL, "mermaid"))) == fuzz.pictured(FULL)


def test_a_drawing_program_s_labels_become_the_names():
    network = nx.DiGraph([("n0", "n1")])
    nx.set_node_attributes(network, {"n0": "ads", "n1": "sales"}, "label")

    assert edges(parse("\n".join(nx.generate_graphml(network)))) == {"ads>sales"}


@pytest.mark.parametrize(
    "text",
    [
        "b--a",
        "pdag { a -- b }",
        "dag { b -- a }",
        "graph { a -- b }",
        "digraph { a -> b [dir=none] }",
        "digraph { a -> b [dir=both, arrowtail=none, arrowhead=none] }",
        "flowchart LR\n a --- b",
    ],
)
def test_an_undirected_edge_is_read_and_written_as_an_unknown_direction(text):
    model = parse(text)
    assert edges(model) == {"a-b"}
    assert all(edges(parse(convert(model, to))) == {"a-b"} for to in ("dag", "dagitty", "dot", "mermaid"))


def test_pgmpy_models_and_its_bif_files(fuzz):
    from pgmpy.base import ADMG, PDAG
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.readwrite import BIFWriter

    dag = networks.to_pgmpy(FULL)
    assert (dag.exposures, dag.outcomes, len(dag.latents)) == ({"e-mail"}, {"spend"}, 2)
    assert fuzz.unordered(networks.from_pgmpy(dag)) == fuzz.unordered(FULL)
    assert edges(networks.from_pgmpy(ADMG([("a", "b")], [("b", "c")]))) == {"a>b", "b~c"}
    assert edges(networks.from_pgmpy(PDAG([("b", "c")], [("a", "b")]))) == {"a-b", "b>c"}

    network = DiscreteBayesianNetwork.get_random(n_nodes=6, edge_prob=0.5, seed=0)
    assert edges(parse(str(BIFWriter(network)))) == edges(networks.from_pgmpy(network)) != set()


def test_graphviz_reads_our_dot_and_shows_the_label_as_it_was_typed():
    from xml.etree.ElementTree import fromstring

    graph = pygraphviz.AGraph(string=convert(FULL, "dot"))
    picture = fromstring(graph.draw(format="svg", prog="dot"))

    assert set(graph.nodes()) == set(FULL.graph.nodes)
    assert FULL.about("e-mail").label in picture.itertext()


def test_text_stays_text_in_mermaid_and_tikz():
    mermaid, tikz = convert(FULL, "mermaid"), convert(FULL, "tikz")

    assert '(["#60;b#62;50#37; #34;off#34; #38;amp#59; ' in mermaid
    assert r"\textless{}b\textgreater{}50\% " in tikz
    assert r"\&amp; \$x\_1\$ \textbackslash{}N" in tikz
    assert mermaid.count("-->") == tikz.count(r"\draw[->]") == len(FULL.graph.arrows)
    assert mermaid.count("<-.->") == tikz.count(r"\draw[<->") == 1


def test_a_name_that_dagitty_cannot_hold_is_refused():
    with pytest.raises(InputError, match="backslash"):
        convert(parse(r'"a\\" -> b'), "dagitty")


def test_the_reference_graphs_are_read_whole(shared):
    for line in (shared / "reference" / "graph_cases.jsonl").read_text().splitlines():
        text = json.loads(line)["dag"]
        model = parse(text)

        assert (len(model.graph.arrows), len(model.graph.links)) == (text.count(" -> "), text.count(" <-> "))
        assert len(model.unobserved) == text.count("latent")
        assert parse(convert(model, "dag")) == model


def test_graphml_keeps_an_unknown_direction(fuzz):
    model = parse('treatment: x; x -- "a<b & </graph>" -> y; x <-> y; x -- y')
    assert fuzz.unordered(parse(convert(model, "graphml"))) == fuzz.unordered(model)


def test_tikz_takes_a_graph_too_large_to_draw():
    tikz = convert(parse(";".join(f"v{i // 2} -> v{i}" for i in range(1, 300))), "tikz")
    places = re.findall(r"\\node \S+ at (\(.*?\))", tikz)
    assert len(set(places)) == 300 and tikz.count(r"\draw[->]") == 299
