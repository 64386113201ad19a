"""Seeded random tests. To fuzz for longer, set FUZZ_ROUNDS."""

import os
import random
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from dagkit.decoding import in_utf8
from dagkit.errors import DagkitError
from dagkit.tables.dates import Dates
from dagkit.tables.numbers import Numbers
from dagkit_estimators.core.rows import collect
from data.customers import cells, sample, saved, text

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
PIECES = [
    *"\"',;\t|\n\r\\ .-+%€$()eE019/:#\0\ufeff\u00a0é٣１²{}[]",
    *["NA", "inf", "1e999", "Total", "yes", "no", "1.234", "1,234", "03/04/2024", "Jan", "spend", "9" * 400],
    *[
        "Max",
        "Mean",
        "Total: a",
        "$ -",
        "---",
        "45322",
        "20240131",
        '="1"',
        "Ã",
        "4.2E+15",
        "\n\na b\n",
        "0:07",
    ],
]


def mangled(rng):
    rows = cells()[: rng.choice([1, 2, 3, 12, 41, 41])]

    def junk():
        return "".join(rng.choices(PIECES, k=rng.randint(0, 3)))

    for _ in range(rng.choice([0, 1, 1, 4])):
        rng.choice(rows[1:] or rows)[rng.randrange(7)] = junk()
    if rng.random() < 0.5:
        column, values = rng.randrange(7), [junk() for _ in range(rng.randint(1, 4))]
        for row in rows[1:]:
            row[column] = rng.choice(values)
    content = text(rows, rng.choice(",;\t"))
    for _ in range(rng.choice([0, 0, 1, 5])):
        at = rng.randrange(len(content) + 1)
        content = content[:at] + junk() + content[at + rng.choice([0, 1, 9, 999]) :]
    return content.encode(rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"]), "replace")


def test_any_text_gives_finite_numbers_or_a_dagkit_error(tmp_path):
    extras = [
        "",
        "",
        "email [treated=yes]",
        "boxes [type=category]",
        "region [type=number]",
        "cluster: customer",
    ]
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        try:
            found = sample(saved(tmp_path, mangled(rng)), rng.choice(extras), drop_gaps=True)
        except DagkitError as error:
            assert "damaged" not in str(error), seed  # that advice is for formats that libraries read
            continue
        for values in collect(found.rows, list(found.variables)).values():
            assert len(values) == found.used and np.isfinite(values).all(), seed


def test_a_formatted_number_reads_back():
    rng = random.Random(0)
    values = [
        round(rng.choice([-1, 1]) * 10 ** rng.uniform(-2, 12), rng.randint(0, 5)) for _ in range(ROUNDS * 20)
    ]
    for mark, thousands in [("point", ","), ("point", "'"), ("point", ""), ("comma", "."), ("comma", " ")]:
        swap = str.maketrans({",": thousands, ".": "." if mark == "point" else ","})
        forms = rng.choices(["{}", "€{}", "{} EUR", "$ {}"], k=len(values))
        written = [form.format(f"{v:,.5f}".translate(swap)) for form, v in zip(forms, values, strict=True)]
        assert Numbers.of(pa.array(written)).values(mark).tolist() == values


def test_a_formatted_time_reads_back():
    rng = random.Random(0)
    times = [datetime(1940, 1, 1) + timedelta(seconds=rng.randrange(3 * 10**9)) for _ in range(ROUNDS * 20)]
    seconds = [(time - datetime(1970, 1, 1)).total_seconds() for time in times]
    for form, order in [
        ("%Y-%m-%dT%H:%M:%SZ", "day-first"),
        ("%d/%m/%y %H:%M:%S", "day-first"),
        ("%m/%d/%Y %I:%M:%S %p", "month-first"),
        ("%a, %d %b %Y %H:%M:%S GMT", "month-first"),
    ]:
        days = Dates.of(pa.array([time.strftime(form) for time in times])).days[order]
        np.testing.assert_allclose(days * 86_400, seconds, rtol=0, atol=1e-4)
    weeks = Dates.of(pa.array([time.strftime("%G-W%V") for time in times])).days["day-first"]
    assert weeks.tolist() == [at // 86_400 - time.weekday() for at, time in zip(seconds, times, strict=True)]


def test_text_comes_back_from_each_encoding():
    rng = random.Random(0)
    for _ in range(ROUNDS * 5):
        words = "".join(rng.choices([*"a,\n€é’\xa0Ã\x1a", "東京", "→", "+AGE-"], k=rng.randint(1, 9)))
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            assert in_utf8(words.encode(encoding)) == words.encode()
        western = f"{words}é,".encode("cp1252", "ignore")  # the ending cannot be UTF-8
        assert in_utf8(western) == western.decode("cp1252").encode()
