"""Graphs and tables that the lifetime-value tests share."""

import pytest

import dagkit
from dagkit.simulation.examples.lifetime_value import Channel, Market, draw

HEAD = "treatment: contact; outcome: purchase; unit: customer; time: week; contact -> purchase\n"
HIDDEN = 'unobserved: keenness; loyalty, keenness -> contact, purchase; contact [history="any 4"]\n'


def table(customers=600, weeks=30, seed=0, channel=None, **market):
    return draw(Market(customers, weeks, (Channel(**(channel or {})),), **market), seed).table()


def run(data, graph=HIDDEN, head=HEAD, **options):
    return dagkit.estimate(dagkit.parse(head + graph), data, "clv", **options)


def refusal(*arguments, **options):
    with pytest.raises(dagkit.DagkitError) as caught:
        run(*arguments, **options)
    return caught.value.findings[0]


def codes(analysis, severity="warning"):
    return {finding.code for finding in analysis.findings if finding.severity == severity}
