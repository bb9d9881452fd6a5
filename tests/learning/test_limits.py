"""Time limits, cancellation and requests for memory. Nothing is timed: clocks are fake, and reports are counted."""

import os
import subprocess
import sys
import time
import tracemalloc
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from separatrix.common.errors import Cancelled, Unavailable
from separatrix.common.interruption import watched_by
from separatrix.common.memory import reserver
from separatrix.learning import problem, run
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.epochs import full_batch
from separatrix.learning.run import Budget
from separatrix.learning.separability import search
from separatrix.learning.separability.proofs import Separator
from separatrix.learning.separability.search import prove
from separatrix.learning.solvers import numerics
from separatrix.learning.solvers.child import in_child
from tests.learning.problems import noisy, trained
from tests.servers import until


def cancelling_after(reports):
    heard = count()

    def report(progress=0.0):
        if next(heard) >= reports:
            raise Cancelled

    return report


@contextmanager
def reservations():
    asked = {}
    token = reserver.set(lambda purpose, nbytes: asked.update({purpose: max(nbytes, asked.get(purpose, 0))}))
    try:
        yield asked
    finally:
        reserver.reset(token)


def send_everything_to_children(monkeypatch):
    monkeypatch.setattr(numerics, "_call", lambda is_large, *call, **callbacks: in_child(*call, **callbacks))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_fit_of_many_classes_is_cancelled_at_its_first_report(algorithm):
    X, y = noisy(0, 15_000, 3, classes=300)
    with pytest.raises(Cancelled):
        trained(algorithm, X, y, budget=Budget(report=cancelling_after(0)))


def test_the_assessment_reports_between_its_blocks_and_holds_few_scores(monkeypatch):
    monkeypatch.setattr(problem, "MOST_RESULTS", 40_000)
    monkeypatch.setattr("separatrix.learning.parallel.CORES", 2)
    X, y = noisy(0, 20_000, 2, classes=100)
    heard = []
    trained("logistic", X[:200], y[:200], max_epochs=0)  # Loading compiled code takes memory too.
    tracemalloc.start()
    trained("logistic", X, y, budget=Budget(report=heard.append), max_epochs=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(heard) >= 20_000 * 100 / 40_000
    assert peak < 8 * 20_000 * 100 / 2


def test_blocks_of_rows_give_the_model_that_all_rows_do(monkeypatch):
    X, y = noisy(0, 700, 4, classes=9)
    batch = trained("batch_perceptron", X, y, max_epochs=9)
    logistic = trained("logistic", X, y, tolerance=1e-10)
    monkeypatch.setattr(problem, "MOST_RESULTS", 2_000)
    monkeypatch.setattr(full_batch, "WORK_PER_CALL", 5_000)
    assert np.array_equal(trained("batch_perceptron", X, y, max_epochs=9).model.W, batch.model.W)
    in_blocks = trained("logistic", X, y, tolerance=1e-10)
    np.testing.assert_allclose(in_blocks.model.W, logistic.model.W, rtol=0, atol=1e-8)
    assert (in_blocks.accuracy, in_blocks.loss) == pytest.approx((logistic.accuracy, logistic.loss))


def test_an_svm_that_is_out_of_time_starts_no_more_hyperplanes():
    X, y = noisy(0, 500, 3, classes=50)
    heard = []
    result = trained("svm", X, y, budget=Budget(seconds=0, report=heard.append))
    assert (result.stops, len(heard)) == (["time_limit"] * 50, 1)
    assert result.run.objective == 50 * 500  # At w = 0 each row has a hinge loss of 1.


def test_a_factorisation_that_is_out_of_time_says_so():
    result = trained("least_squares", *noisy(0, 30_000, 20), budget=Budget(seconds=0))
    assert (result.stop, result.model.W.any()) == ("time_limit", False)


@pytest.mark.parametrize("ticks", [0, 10, 40, 70])
def test_logistic_that_stops_inside_an_iteration_gives_the_objective_of_its_weights(monkeypatch, ticks):
    monkeypatch.setattr(problem, "MOST_RESULTS", 1_000)
    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=count().__next__))
    X, y = noisy(0, 400, 3, classes=3)
    result = trained("logistic", X, y, budget=Budget(seconds=ticks, started=0), standardize=False)
    assert result.stop == "time_limit"
    assert result.run.objective == pytest.approx(np.square(result.model.W[:, :-1]).sum() / 2 + 400 * result.loss)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("least_squares", {}), ("lms", {"max_epochs": 40})]
    + [(name, {"max_epochs": 3}) for name in ("logistic", "svm", "dual_perceptron")],
)
def test_a_fit_reserves_about_what_it_spends(algorithm, options):
    X, y = noisy(0, 1_500, 300, classes=4)
    trained(algorithm, X[:50], y[:50], **options)
    with reservations() as asked:
        tracemalloc.start()
        trained(algorithm, X, y, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert 0.7 * peak < sum(asked.values()) < 5 * peak


def test_a_child_gives_the_bits_that_this_process_does(monkeypatch):
    X, y = noisy(0, 80, 4, classes=3)
    dependent = np.column_stack([X, X[:, 0]])

    def results():
        fits = [trained("logistic", X, y), trained("least_squares", X, y), trained("least_squares", dependent, y)]
        proofs = [prove(X, np.sign(X[:, 0]), 60).w, prove(X, np.where(y == 0, 1.0, -1.0), 60).coefficients]
        return [array.tolist() for array in [*(each.model.W for each in fits), *proofs]]

    here = results()
    send_everything_to_children(monkeypatch)
    assert results() == here


def test_a_child_passes_on_errors_and_its_death_is_named():
    with pytest.raises(np.linalg.LinAlgError):
        in_child(np.linalg.cholesky, -np.eye(2))
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        in_child(np.square, 1e200)
    with pytest.raises(Unavailable, match="ended early"):
        in_child(os._exit, 1)


def test_a_cancelled_call_kills_its_child():
    pid = in_child(os.getpid)
    with watched_by(cancelling_after(2)), pytest.raises(Cancelled):
        in_child(time.sleep, 600)
    assert not psutil.pid_exists(pid)


def test_a_busy_child_ends_with_its_parent():
    program = (
        "from separatrix.learning.solvers.child import in_child\n"
        "in_child(exec, 'import os, time; print(os.getpid(), flush=True); time.sleep(600)')"
    )
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stderr.readline()))
        parent.kill()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(has_ended)


def test_a_proof_is_cancelled_and_reserves_memory_first():
    X, y = noisy(0, 1_200, 300)
    with reservations() as asked, pytest.raises(Cancelled):
        prove(X, 2.0 * y - 1, 600, cancelling_after(2))
    assert sum(asked.values()) > 10 * X.nbytes


def test_a_separator_is_kept_when_time_runs_out_while_it_is_widened(monkeypatch):
    X = noisy(0, 30, 3)[0]
    y = X[:, 0] > X[:, 1]
    widest = prove(X, 2.0 * y - 1, 60)
    clock = SimpleNamespace(monotonic=time.monotonic)
    widened = search.widened

    def late(*arguments):
        clock.monotonic = lambda: np.inf
        return widened(*arguments)

    monkeypatch.setattr(run, "time", clock)
    monkeypatch.setattr(search, "widened", late)
    proof = prove(X, 2.0 * y - 1, 60)
    assert isinstance(proof, Separator)
    assert 0 < proof.margin < widest.margin
