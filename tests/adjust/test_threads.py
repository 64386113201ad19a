"""Blocks worked on side by side must behave as if they were worked on in turn."""

import multiprocessing
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from adjust.studies import confounded, estimate
from dagkit_estimators.core import threads
from dagkit_estimators.core.rows import MemoryRows

ROWS = MemoryRows.of({"at": np.arange(40)}, 1)


@pytest.fixture
def threaded(monkeypatch):
    monkeypatch.setattr(threads, "_allowed", lambda: 3)
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 0)


def workers(rows=ROWS):
    return set(rows.map(lambda block: threading.get_ident()))


def blas_threads(block=None):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_summaries_are_merged_in_block_order_however_long_each_takes(threaded):
    def slowly(block):
        time.sleep(0.003 * (block["at"][0] % 3 == 0))
        return f"{block['at'][0]} "

    assert len(workers()) > 1
    assert ROWS.fold(slowly).split() == list(map(str, range(40)))


def test_threads_change_no_bit_of_an_estimate(threaded, monkeypatch):
    table, found = confounded(3_000, 1, lambda a, b: a * b + a**2), []
    for count in (1, 3):
        monkeypatch.setattr(threads, "_allowed", lambda count=count: count)
        made = estimate("psm", table, cuts=list(range(300, 3_000, 300)))
        found.append((made.effect, made.se, made.details["terms"]))
    assert found[0] == found[1] and found[0][2]


def test_a_limit_of_one_thread_is_honoured(monkeypatch):
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert workers() == {threading.get_ident()}
    monkeypatch.delenv("OMP_NUM_THREADS")
    with threadpool_limits(1):
        assert workers() == {threading.get_ident()} or not blas_threads()


def test_a_nested_fold_stays_in_its_thread(threaded):
    assert all(ROWS.map(lambda block: workers() == {threading.get_ident()}))


def test_the_callers_errstate_holds(threaded):
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        ROWS.map(lambda block: 1 / (block["at"] - 20))


def test_an_interrupt_stops_the_work_and_leaves_all_as_it_was(threaded):
    def interrupted(left, right):
        raise KeyboardInterrupt

    started = []
    with threadpool_limits(2):
        before = threading.active_count(), blas_threads()
        with pytest.raises(KeyboardInterrupt):
            ROWS.fold(lambda block: started.append(blas_threads()), interrupted)
        assert (threading.active_count(), blas_threads()) == before
    assert len(started) < 12 and set().union(*started) <= {1}
    assert len(workers()) > 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_process_can_fold(threaded):
    workers()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert len(pool.apply_async(workers).get(30)) > 1
