"""`dagkit explain`: a short lesson on one finding."""

import textwrap

import click

from dagkit.cli import common
from dagkit.lessons import codes, explain
from dagkit.render.document import Section, Table, Text


@common.command("explain")
@click.argument("code", required=False)
def command(code: str | None) -> None:
    """Give a short lesson on a finding.

    CODE is the word in square brackets, such as adjusts-collider. Without it, list the lessons.
    """
    if code is None:
        rows = tuple((each, explain(each).title) for each in codes())
        common.show([Section("Lessons: dagkit explain CODE", (Table((), rows),))])
        return
    lesson = explain(code)
    paragraphs = [Text(lesson.title, strong=True), *map(Text, lesson.paragraphs)]
    common.show([Section(None, (paragraph,)) for paragraph in paragraphs])
    if lesson.graph:
        click.echo("\n" + textwrap.indent(lesson.graph, "    "), nl=False)
