"""Compile every loop, or load it from the disk cache, before a request has to wait for it."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from operator import call

import numpy as np
from scipy import sparse

from separatrix.features.design_matrix import warm_design_matrix
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import Text, WeightedText
from separatrix.learning.compiled.warming import WARMING_STEPS
from separatrix.learning.hyperplanes import Hyperplanes, decide
from separatrix.learning.parallel import CORES
from separatrix.learning.problem import Problem
from separatrix.model.measurement import measure

_MOST_PROCESSES = 4  # Each takes a few hundred megabytes.


def warm_prediction() -> None:
    """Compile the loops for prediction. Small predictions run on the event loop, which compiling would block."""
    warm_design_matrix()
    WeightedText(column="", idf=[1.0]).weigh(Text(values=["word"]).bags(["word"]))
    for X in np.zeros((1, 1)), sparse.csr_array((1, 1)):
        decide(Hyperplanes(np.zeros((1, 2))).scores(X), np.ones(1, np.int32))


@cache
def warm_training() -> None:
    for step in WARMING_STEPS:
        step()
    for X in np.eye(2), sparse.csr_array(np.eye(2)):
        measure(FeatureMap(columns=["a", "b"], fills=[0, 0]), Problem.of(X, [0, 1]), np.zeros((1, 3)))


def fill_disk_cache() -> None:
    """Compile every loop in several processes, since numba compiles on one thread at a time."""
    with ProcessPoolExecutor(min(CORES, _MOST_PROCESSES), get_context("spawn")) as pool:
        list(pool.map(call, [*WARMING_STEPS, warm_prediction]))
    # This pass compiles what is left, including any entry that one process overwrote in another's index.
    warm_prediction()
    warm_training()
