import threading
import time
import weakref

import numpy as np
import pytest

from LungTextureQuantLib.core import threads
from LungTextureQuantLib.core.errors import Cancelled
from LungTextureQuantLib.core.lookahead import Lookahead
from LungTextureQuantLib.core.progress import SILENT, Progress


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "THREADS", 3)


def visit(span, visits):
    visits[slice(*span)] += 1


@pytest.mark.parametrize("count", [0, 1, 2, 101])
def test_nested_loops_take_each_iteration_once(count):
    visits = np.zeros((9, count), int)
    threads.map_in_threads(lambda row: threads.run_in_spans(visit, count, row), visits)
    threads.run_in_spans(visit, len(visits), visits)
    assert (visits == 2).all()


def test_results_and_errors_keep_the_order_of_the_items():
    def fail(seconds):
        time.sleep(seconds)
        raise ValueError(seconds)

    assert threads.map_in_threads(str, range(20)) == list(map(str, range(20)))
    with pytest.raises(ValueError, match=r"0\.05"):
        threads.map_in_threads(fail, [0.05, 0])


def test_a_large_scan_is_worked_on_one_piece_at_a_time():
    names = threads.map_in_threads(lambda _: time.sleep(0.01) or threading.get_ident(), range(4), voxels=10**9)
    assert set(names) == {threading.get_ident()}


def test_a_job_that_has_not_begun_runs_at_once_and_an_error_waits_for_its_turn():
    began, may_end = threading.Event(), threading.Event()

    def fail(_):
        began.set()
        may_end.wait()
        raise ValueError

    with Lookahead() as lookahead:
        lookahead.offer("first", fail)
        lookahead.offer("second", lambda _: "ahead")
        began.wait()
        assert lookahead.take("second", lambda _: "here", SILENT) == "here"
        may_end.set()
        with pytest.raises(ValueError):
            lookahead.take("first", lambda _: "here", SILENT)


def test_progress_and_cancelling_stay_in_the_calling_thread():
    began, reports = threading.Event(), []

    def endless(progress):
        while True:
            progress(0.5)
            began.set()
            time.sleep(0.001)

    def cancel(fraction, _):
        reports.append((fraction, threading.get_ident()))
        raise Cancelled

    with pytest.raises(Cancelled), Lookahead() as lookahead:
        lookahead.offer("job", endless)
        began.wait()
        lookahead.take("job", endless, Progress(cancel))
    assert reports == [(0.5, threading.get_ident())]


def take_while_a_job_is_queued(queued, progress=SILENT):
    """The first job ends only once the queued one has begun, which takes a second thread."""
    began, may_end = threading.Event(), threading.Event()

    def first(_):
        began.set()
        return may_end.wait(10)

    def second(own_progress):
        may_end.set()
        return queued(own_progress)

    with Lookahead() as lookahead:
        lookahead.offer("first", first)
        lookahead.offer("second", second)
        began.wait()
        yield lookahead.take("first", first, progress)
        yield lookahead.take("second", second, SILENT)


def test_the_caller_does_queued_jobs_while_it_waits():
    assert list(take_while_a_job_is_queued(lambda _: threading.get_ident())) == [True, threading.get_ident()]


def test_the_error_of_a_job_done_while_waiting_keeps_its_turn():
    takings = take_while_a_job_is_queued(lambda _: 1 / 0)
    assert next(takings) is True
    with pytest.raises(ZeroDivisionError):
        next(takings)


def test_a_job_done_while_waiting_is_cancelled_at_once():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        next(take_while_a_job_is_queued(lambda progress: progress(0.5), Progress(cancel)))


def test_a_job_that_nobody_takes_is_let_go():
    def job(_):
        return None

    with Lookahead() as lookahead:
        lookahead.offer("job", job)
    reference = weakref.ref(job)
    del job
    assert reference() is None
