"""Whole and partitioned rows meet one protocol, and give the same models."""

from dataclasses import dataclass
from itertools import pairwise

import pytest

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import fit
from separatrix.learning.partitions import PartitionedProblem
from separatrix.learning.run import Budget
from tests.learning.problems import noisy, problem_of


@dataclass
class InMemory:
    parts: list
    uses: list

    def map(self, change):
        return InMemory(list(map(change, self.parts)), self.uses)

    def persist(self):
        return self

    def run(self, work):
        self.uses.extend(work)
        return (function(self.parts[at]) for at, function in work.items())


def partitioned(whole, *cuts):
    parts = [whole.band(slice(*ends)) for ends in pairwise([0, *cuts, whole.n])]
    described = whole.row_cost, whole.is_sparse, whole.positive_classes, whole.labels, whole.roles
    return PartitionedProblem(InMemory(parts, []), [part.n for part in parts], *described)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("classes", [2, 3])
def test_one_partition_gives_the_bits_of_its_problem(algorithm, classes):
    whole = problem_of(*noisy(0, classes=classes))
    options = ALGORITHMS[algorithm].options(standardize=True, class_weight="balanced")
    expected, found = (fit(algorithm, options, rows, Budget()) for rows in (whole, partitioned(whole)))
    assert found.model.W.tolist() == expected.model.W.tolist()
    assert (found.run.traces, found.stops, found.loss) == (expected.run.traces, expected.stops, expected.loss)


@pytest.mark.parametrize("algorithm", ["perceptron", "batch_perceptron"])
def test_a_rule_has_the_same_bits_in_many_partitions(algorithm):
    whole = problem_of(*noisy(0, classes=3))
    options = ALGORITHMS[algorithm].options(max_epochs=30)
    expected, found = (fit(algorithm, options, rows, Budget()) for rows in (whole, partitioned(whole, 7, 8, 40)))
    assert (found.model.W.tolist(), found.run.epochs) == (expected.model.W.tolist(), expected.run.epochs)


def test_one_partition_is_not_fetched_for_every_epoch():
    rows = partitioned(problem_of(*noisy(0, noise=0.9)))
    result = fit("batch_perceptron", ALGORITHMS["batch_perceptron"].options(max_epochs=100_000), rows, Budget())
    assert result.run.epochs == [100_000]
    assert len(rows.partitions.uses) < 100
