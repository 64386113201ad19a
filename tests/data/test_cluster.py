"""A real cluster of two worker processes on this machine gives the numbers that pandas gives."""

import os
import signal
import time

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.data.binding import bind
from dagkit.errors import InputError, Refusal
from dagkit.tables.cluster import CONNECT_SECONDS, connected
from dagkit.tables.options import ReadOptions
from dagkit_estimators.core.rows import collect, keep, size

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

MODEL = dagkit.parse("""
    treatment: email; outcome: spend
    age, boxes, plan -> email, spend
    slot -> email -> spend
""")
METHODS = ["naive", "psm", "stratify", "ipw", "regression", "aipw", "iv"]
CUTS = [(0, 0), (0, 1500), (1500, 1500), (1500, 4000)]  # two partitions are empty


def customers(rows=4000):
    rng = np.random.default_rng(3)
    age, boxes, slot = rng.normal(size=rows), rng.poisson(3, rows), rng.integers(0, 2, rows)
    plan = rng.choice(["basic", "pro"], rows).astype(object)
    plan[-300:] = "family"  # in the last partition only
    email = rng.logistic(size=rows) < 0.6 * age**2 + 0.2 * boxes + 0.5 * (plan == "pro") + 2 * slot - 2.5
    spend = 5 * email + 4 * age**2 + boxes + 3 * (plan == "family") + rng.normal(size=rows)
    spend[[5, 2000]] = np.nan
    words = np.where(email, "yes", "no")
    return pd.DataFrame(
        {"age": age, "boxes": boxes, "plan": plan, "slot": slot, "email": words, "spend": spend}
    )


FRAME = customers()


def partitioned(frame=FRAME):
    return dd.from_map(lambda cut: frame.iloc[cut[0] : cut[1]], CUTS, meta=frame.iloc[:0])


def assert_same(found, expected):
    assert (found.rows_read, found.rows_used) == (expected.rows_read, expected.rows_used)
    for one, other in zip(found, expected, strict=True):
        numbers = [[e.effect, e.se, e.low, e.high] for e in (one, other)]
        np.testing.assert_allclose(*numbers, rtol=1e-8, err_msg=one.method)
        assert one.details.get("terms") == other.details.get("terms")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as joined:
        yield joined


@pytest.fixture
def folder(tmp_path):
    for at, (start, end) in enumerate(CUTS):
        part = FRAME.iloc[start:end].astype({"boxes": float if at == 1 else int})
        part.to_parquet(tmp_path / f"part-{at}.parquet", index=False, row_group_size=700)
    (tmp_path / "_SUCCESS").touch()
    return tmp_path


def test_every_method_gives_the_numbers_of_pandas(client):
    expected = dagkit.estimate(MODEL, FRAME, METHODS)
    assert len(expected["psm"].details["terms"]) > 0
    assert_same(dagkit.estimate(MODEL, partitioned(), METHODS), expected)


def test_a_folder_is_estimated_on_the_cluster_that_scheduler_names(cluster, folder):
    before = cluster.scheduler.n_tasks
    found = dagkit.estimate(MODEL, folder, "psm", terms="linear", scheduler=cluster.scheduler_address)
    expected = dagkit.estimate(MODEL, FRAME, "psm", terms="linear")

    assert_same(found, expected)
    assert cluster.scheduler.n_tasks > before
    pd.testing.assert_frame_equal(found["psm"].table("weights"), expected["psm"].table("weights"))


def test_a_result_lets_go_of_a_cluster_that_has_closed(folder):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp", "processes": False}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as brief,
        connected(ReadOptions(scheduler=brief.scheduler_address)),
    ):
        rows = bind(MODEL, folder, ["age"]).rows
    deadline = time.monotonic() + CONNECT_SECONDS
    while rows.cluster.client.status == "running" and time.monotonic() < deadline:
        time.sleep(0.02)
    with pytest.raises(InputError, match="cluster that held these rows has closed"):
        rows.fold(size)
    rows.cluster.client.close()


def test_a_worker_killed_in_mid_run_changes_nothing(cluster, client, folder, monkeypatch):
    from dagkit.tables.dask_rows import DaskRows

    expected = dagkit.estimate(MODEL, FRAME, "regression", terms="linear")
    fold, killed = DaskRows.fold, []

    def kill_then_go_on(rows, *arguments):
        result = fold(rows, *arguments)
        if rows.keeps and not killed:
            held = client.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            killed.append(client.run(os.getpid, workers=[busiest])[busiest])
            os.kill(killed[0], signal.SIGKILL)
        return result

    monkeypatch.setattr(DaskRows, "fold", kill_then_go_on)
    assert_same(dagkit.estimate(MODEL, folder, "regression", terms="linear"), expected)
    assert killed and killed[0] not in client.run(os.getpid).values()


@pytest.mark.parametrize("kept", [True, False])
def test_rows_behave_as_in_memory_whether_kept_or_read_again(kept, folder, monkeypatch):
    monkeypatch.setattr("dagkit.tables.partitions._MOST_KEPT_CELLS", 10**9 * kept)

    def work(data):
        rows = bind(MODEL, data, MODEL.graph.nodes).rows
        rows = keep(
            rows.transform(lambda block: {**block, "twice": 2 * block["age"]}), lambda b: b["boxes"] > 2
        )
        rows = rows.attach({"place": np.arange(rows.fold(size))})
        rows = rows.transform(lambda block: {"a": block["twice"], "b": block["place"] + block["plan"]})
        return {name: values.tolist() for name, values in collect(rows, ["a", "b"]).items()}

    assert work(folder) == work(FRAME)


def test_a_bad_cell_is_named_by_its_file_and_row(folder):
    bad = FRAME[:9].astype({"boxes": str})
    bad.loc[6, "boxes"] = "many"
    bad.to_parquet(folder / "part-9.parquet")
    with pytest.raises(InputError, match=r"`many` in row 7 of `part-9\.parquet`"):
        bind(MODEL, folder, MODEL.graph.nodes)


def test_subfolders_add_a_column(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["plan"])
    sample = bind(MODEL, tmp_path, MODEL.graph.nodes)
    assert sample.codings["plan"].levels == ("basic", "family", "pro")
    assert sample.rows.fold(lambda block: int((block["plan"] == 1).sum())) == 300


def test_one_partition_settles_the_decimal_mark_for_all():
    frame = FRAME.assign(age=["1.234"] * 3999 + ["0,5"])
    assert set(collect(bind(MODEL, partitioned(frame), ["age"]).rows, ["age"])["age"]) == {1234, 0.5}


def test_a_totals_row_in_a_partition_is_left_out():
    frame = pd.concat([FRAME, FRAME.sum(numeric_only=True).to_frame().T.assign(plan="Total")])
    found = bind(MODEL, dd.from_pandas(frame.reset_index(drop=True), npartitions=3), MODEL.graph.nodes)
    assert (found.read, found.findings[0].code) == (len(FRAME), "totals-row")


def test_a_plan_called_total_stays_when_it_ends_a_partition_alone():
    frame = FRAME.copy()
    frame.loc[[1499, 2500, 2600], "plan"] = "Total"
    assert bind(MODEL, partitioned(frame), MODEL.graph.nodes).read == len(FRAME)


def test_matching_refuses_more_rows_than_it_may_collect(monkeypatch):
    monkeypatch.setattr("dagkit.designs.rows.methods.psm.MOST_COLLECTED", 3000)
    with pytest.raises(Refusal, match="the limit is 3,000"):
        dagkit.estimate(MODEL, partitioned(), "psm")
