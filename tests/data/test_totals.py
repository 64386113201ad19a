"""Rows that sum up other rows are known by their numbers, whatever they are called."""

import causaldata
import numpy as np
import pandas as pd
import pytest

from dagkit.tables.table import open_table


def kept(frame):
    return open_table(frame).load(dict.fromkeys(frame.columns, "auto")).index.tolist()


def sales(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"email": rng.integers(2, size=rows), "spend": rng.gamma(2, 30, rows).round(2)})


def stacked(*parts):
    return pd.concat([pd.DataFrame([part]) if part.ndim == 1 else part for part in parts], ignore_index=True)


@pytest.mark.parametrize("rows", [60, 150_000])
@pytest.mark.parametrize("foot", [["sum"], ["mean"], ["count", "mean", "std", "min", "max"], ["max", "sum"]])
def test_a_foot_of_statistics_is_left_out(rows, foot):
    table = sales(rows)

    assert kept(stacked(table, table.agg(foot).round(3))) == list(range(rows))


def test_a_total_is_left_out_at_the_top_or_with_rows_added_below():
    table = sales()

    assert kept(stacked(table.sum(), table)) == list(range(1, 61))
    assert kept(stacked(table[:40], table[:40].sum(), table[40:])) == [*range(40), *range(41, 61)]


@pytest.mark.parametrize("above", [False, True])
def test_subtotals_of_subtotals_are_left_out(above):
    table = sales()

    def summed(rows, parts):
        return [rows.sum(), *parts] if above else [*parts, rows.sum()]

    def half(rows):
        return summed(
            rows, [part for at in (0, 10, 20) for part in summed(rows[at : at + 10], [rows[at : at + 10]])]
        )

    report = stacked(*summed(table, [*half(table[:30]), *half(table[30:])]))

    assert report.spend[kept(report)].tolist() == table.spend.tolist()


def test_a_unit_that_is_the_sum_of_the_other_units_is_left_out():
    wide = pd.DataFrame(np.random.default_rng(1).poisson(50, (30, 3)), columns=["Cork", "Sligo", "Tuam"])
    panel = wide.assign(Iomlán=wide.sum(axis=1)).melt(var_name="city").sort_values("city", ignore_index=True)

    assert set(panel.city[kept(panel)]) == {"Cork", "Sligo", "Tuam"}


@pytest.mark.parametrize("rows", [12, 40, 400])
def test_records_that_add_up_by_chance_stay(rows):
    rng, lost = np.random.default_rng(rows), 0
    for _ in range(100):
        counts = {"visits": rng.poisson(1.5, rows), "change": rng.integers(-3, 4, rows)}
        table = sales(rows, rng).assign(**counts, plan=rng.choice(list("abc"), rows))
        lost += rows - len(kept(table))

    assert lost == 0


@pytest.mark.parametrize("cycle", [[1, 2, 3], [0, 1, 2, 3], [100, 200, 300], [250, 250]])
def test_a_column_that_cycles_holds_no_totals(cycle):
    assert len(kept(sales().assign(variant=np.resize(cycle, 60)))) == 60


def test_the_means_under_a_textbook_table_are_left_out():
    table = causaldata.training_example.load_pandas().data[["age_control", "earnings_control"]]

    assert table.age_control[21] == 31.95 and 21 not in kept(table)
