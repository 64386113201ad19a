"""The Python API says what it takes, to an editor as well as to `help()`."""

import inspect
import re
from typing import Any, Literal

import pytest

import dagkit
from dagkit.designs.registry import ALL_OPTIONS
from dagkit.designs.rows.sizing_options import SizingOptions
from dagkit.designs.series.options import PlanningOptions
from dagkit.graph.model import Names
from dagkit.identify.options import CheckOptions
from dagkit.options import declared
from dagkit.tables.options import ReadOptions

QUESTION = {"treatment", "outcome", "adjust", "selected", "assume_no"}
FUNCTIONS = [name for name in dagkit.__all__ if inspect.isfunction(getattr(dagkit, name))]


def annotation(spec):
    kind = Literal[spec.choices] if spec.choices else {tuple: Names, object: Any}.get(spec.kind, spec.kind)
    return kind if kind is Any else kind | None


@pytest.mark.parametrize(
    ("function", "groups"),
    [
        (dagkit.estimate, ALL_OPTIONS),
        (dagkit.check, (CheckOptions, ReadOptions)),
        (dagkit.power, (SizingOptions, PlanningOptions, ReadOptions)),
    ],
)
def test_the_signature_names_each_declared_option_with_its_type(function, groups):
    parameters = inspect.signature(function).parameters
    keywords = {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}
    positional = parameters.keys() - keywords.keys()
    options = {name: spec for group in groups for name, (spec, _) in declared(group).items()}

    written = {
        name: (each.annotation, each.default) for name, each in keywords.items() if name not in QUESTION
    }
    wanted = {name: (annotation(spec), None) for name, spec in options.items() if name not in positional}
    assert written == wanted, (
        f"in dagkit/api, give `{function.__name__}` a line `NAME: TYPE | None = None` for each"
    )


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_docstring_describes_each_parameter_and_the_result(name):
    function = getattr(dagkit, name)
    text = inspect.getdoc(function)
    described = {each for names in re.findall(r"(?m)^([\w, ]+) : ", text) for each in names.split(", ")}

    assert described == inspect.signature(function).parameters.keys() - {"unknown"}
    assert re.search(r"(?m)^(Returns|Yields)\n-{6,7}$", text)


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(dagkit.InputError, match="did you mean `neighbours`"):
        dagkit.estimate(*dagkit.example(), neighbors=2)
