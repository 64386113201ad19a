import numpy as np
import pandas as pd
import pytest

import dagkit


@pytest.fixture
def regional():
    return dagkit.parse("treatment: tv; outcome: sales; unit: city; time: date; tv -> sales")


@pytest.fixture
def national():
    return dagkit.parse("treatment: tv; outcome: sales; time: date; tv, searches -> sales")


@pytest.fixture
def wide():
    """Ten cities with no campaign, over 70 days from 2025-01-06. Day 56 is 2025-03-03."""
    random = np.random.default_rng(0)
    shared = 0.02 * random.normal(size=(70, 1)).cumsum(axis=0)
    sales = np.linspace(2000, 300, 10) * np.exp(shared + random.normal(0, 0.01, (70, 10)))
    return pd.DataFrame(sales, pd.date_range("2025-01-06", periods=70, name="date"), list("ABCDEFGHIJ"))


@pytest.fixture
def long(wide):
    """The same cities, with TV adding 200 a day in A from day 56."""
    table = wide.reset_index().melt("date", var_name="city", value_name="sales")
    table["tv"] = ((table["city"] == "A") & (table["date"] >= "2025-03-03")).astype(int)
    return table.assign(sales=table["sales"] + 200 * table["tv"])


@pytest.fixture
def series(wide):
    """One series, with TV adding 200 a day from day 56."""
    tv = (wide.index >= "2025-03-03").astype(int)
    return pd.DataFrame({"tv": tv, "sales": wide["A"] + 200 * tv, "searches": wide["B"]}).reset_index()
