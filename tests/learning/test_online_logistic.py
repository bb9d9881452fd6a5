"""The rule by which a logistic model goes on learning, against a plain loop and scipy's root finder."""

from dataclasses import replace

import numpy as np
import pytest
from river import linear_model
from scipy import optimize, sparse, special

from separatrix.common.errors import Invalid
from separatrix.learning.algorithms import ALGORITHMS, online_logistic
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.algorithms.online_logistic import BIAS_PRECISION, FORGETTING
from separatrix.learning.fit import fit
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget
from separatrix.learning.scaling import Role

OPTIONS = LogisticOptions(c=2, standardize=False)
IS_NUMBER = np.array([True, False, False, True, False, False])  # The other features came sparse, and the bias is last.


def problem_of(classes, layout=np.asarray, n=60):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(n, 5)) * (rng.random((n, 5)) < 0.6)
    y = (X @ rng.normal(size=(5, classes)) + rng.gumbel(size=(n, classes))).argmax(axis=1)
    roles = np.where(IS_NUMBER[:-1], Role.CENTRE_AND_SCALE, Role.SCALE)
    return replace(Problem.of(layout(X), y), sample_weight=rng.uniform(0.3, 3, n), roles=roles)


def first_state(problem):
    return fit("logistic", OPTIONS, problem, Budget()).run.state


def go_on(problem, state):
    return fit("logistic", OPTIONS, replace(problem, resume=state), Budget()).run


def chances(scores):
    return special.expit(scores) if len(scores) == 1 else special.softmax(scores)


def plain_step(W, precision, centre, x, y, weight):
    errors = y - chances(W @ x)
    z = x - centre
    centred = errors[:, None] * z / precision
    direction = centred.copy()
    direction[:, -1] -= (centred * centre).sum(axis=1)

    def slope(t):
        return t * (precision * centred**2).sum() - weight * (y - chances((W + t * direction) @ x)) @ direction @ x

    W = W + optimize.brentq(slope, 0, weight, xtol=1e-14) * direction
    p = chances(W @ x)
    retained = 1 - FORGETTING * min(weight, 1) * errors[:, None] ** 4 * ((x != 0) | IS_NUMBER)
    kept = np.maximum(retained * precision, np.minimum(precision, 1 / OPTIONS.c))
    curvature = weight * (p * (1 - p))[:, None]
    share = curvature / (kept[:, -1:] + curvature) * IS_NUMBER
    return W, kept + curvature * (1 - share) * z**2, centre + share * z


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_first_precision_and_every_step_are_those_of_a_plain_loop(classes, layout):
    problem = problem_of(classes, layout)
    rows = np.column_stack([problem_of(classes).X, np.ones(problem.n)])
    state = first_state(problem)
    W = state["w"]
    precision = np.tile([1 / OPTIONS.c] * problem.d + [BIAS_PRECISION], (problem.K, 1))
    centre = np.zeros_like(precision)
    for x, weight in zip(rows, problem.sample_weight, strict=True):
        curvature = weight * (chances(W @ x) * (1 - chances(W @ x)))[:, None]
        share = curvature / (precision[:, -1:] + curvature) * IS_NUMBER
        precision += curvature * (1 - share) * (x - centre) ** 2
        centre += share * (x - centre)
    np.testing.assert_allclose(state["precision"], precision)
    np.testing.assert_allclose(state["centre"], centre)
    run = go_on(problem, state)
    replays = [ALGORITHMS["logistic"].replay(problem, OPTIONS, k, run.traces[k][0].open(), 0) for k in range(problem.K)]
    visited = []
    for steps in zip(*replays, strict=True):
        [i] = steps[0].rows.tolist()
        visited.append(i)
        y = problem.positive_classes == problem.classes[i]
        W, precision, centre = plain_step(W, precision, centre, rows[i], y, problem.sample_weight[i])
        np.testing.assert_allclose([step.w for step in steps], W, atol=1e-7)
    assert sorted(visited) == list(range(problem.n))
    assert np.array_equal([step.w for step in steps], run.W)
    np.testing.assert_allclose(run.state["precision"], precision, rtol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_calls_chunks_and_layouts_do_not_change_a_bit(classes, monkeypatch):
    problem = problem_of(classes)
    state = first_state(problem)
    whole = go_on(problem, state)
    order = whole.traces[0][0].open()["rows"].tolist()
    monkeypatch.setattr(online_logistic, "_CHUNK_STEPS", 25)
    chunked = go_on(problem_of(classes, sparse.csr_array), state)
    [last] = ALGORITHMS["logistic"].replay(problem, OPTIONS, 0, chunked.traces[0][2].open(), 9)
    assert (last.rows.tolist(), last.w.tolist()) == ([order[-1]], whole.W[0].tolist())
    for i in order:
        state = go_on(problem.band(slice(i, i + 1)), state).state
    for name in "w", "precision", "centre":
        assert np.array_equal(state[name], whole.state[name])
        assert np.array_equal(chunked.state[name], whole.state[name])


def test_a_row_touches_only_its_own_features_the_numbers_and_the_bias():
    problem = problem_of(3)
    state = first_state(problem)
    after = go_on(replace(problem.band(slice(0, 1)), X=np.array([[0, 2.0, 0, 0, 0]])), state).state
    for name in "w", "precision":
        assert np.flatnonzero((after[name] != state[name]).any(axis=0)).tolist() == [0, 1, 3, 5]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("unit", [1e3, 1e9, 1e60])
def test_a_huge_row_is_learned_without_overshooting(classes, unit):
    problem = problem_of(classes)
    state = first_state(problem) | {"w": np.zeros((problem.K, 6))}
    row = replace(problem.band(slice(0, 1)), X=np.full((1, 5), unit))
    result = fit("logistic", OPTIONS, replace(row, resume=state), Budget())
    assert result.accuracy == 1
    assert np.abs(result.model.scores(row.X)).max() < 3 * np.log(unit)
    with pytest.raises(Invalid, match="too large"):
        go_on(replace(row, X=np.full((1, 5), 1e200)), state)


def test_it_follows_a_rule_that_is_reversed_after_a_long_time():
    X = np.random.default_rng(0).normal(size=(20_600, 5))
    old = Problem.of(X[:20_000], X[:20_000, 0] + X[::-1][:20_000, 1] / 2 > 0)
    state = go_on(old, first_state(old.band(slice(0, 10)))).state
    run = go_on(Problem.of(X[20_000:], X[20_000:, 0] < 0), state)
    assert np.mean((X @ run.W[0, :-1] + run.W[0, -1] > 0) == (X[:, 0] < 0)) > 0.9


@pytest.mark.parametrize("features", [3, 20])
def test_from_one_row_it_follows_a_changing_rule_as_well_as_river(features):
    rng = np.random.default_rng(features)
    X = rng.normal(size=(1200, features))
    old, new = np.linalg.qr(rng.normal(size=(features, 2)))[0].T
    y = np.append(X[:600] @ old, X[600:] @ new) + 0.3 * rng.normal(size=1200) > 0
    problem = Problem.of(X, y)
    result = fit("logistic", LogisticOptions(), problem.band(slice(0, 1)), Budget())
    peer = linear_model.LogisticRegression()
    lead = 0
    for i, x in enumerate(X[1:], 1):
        lead += int((result.model.scores(x[None])[0, 0] >= 0) == y[i]) - (peer.predict_one(dict(enumerate(x))) == y[i])
        row = replace(problem.band(slice(i, i + 1)), resume=result.run.state)
        result = fit("logistic", result.options, row, Budget(), result.scaling)
        peer.learn_one(dict(enumerate(x)), y[i])
    assert lead > 0
