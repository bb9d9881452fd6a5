"""From a dataset to its examples, by a new recipe or by a model's."""

from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np

from separatrix.features.columns import Selection
from separatrix.features.fitting import ColumnChoice
from separatrix.features.preprocessor import Examples, Preprocessor, no_rows
from separatrix.learning.problem import Report, ignore_progress
from separatrix.model.dataset import Prepared
from separatrix.runtime.executor import Executor
from separatrix.runtime.service import Service
from separatrix.schema import Notice
from separatrix.tables.appending import of_parts
from separatrix.workflows.batch import Batch
from separatrix.workflows.divided import Census, Divided, Encoder


def prepare(service: Service, batch: Batch, request: Selection, report: Report) -> Prepared | Divided:
    """Fit a recipe. Work on parts, now and later, runs on the service's executor and can be cancelled by `report`."""
    selection = Selection.model_construct(**{name: getattr(request, name) for name in Selection.model_fields})
    key = (batch.id, selection.model_dump_json())
    if batch.parts:
        divided = service.data.get(key, partial(_prepare_parts, service, batch, selection, report))
        return replace(divided, executor=_executor(service), report=report)
    if batch.sent is None:
        return service.data.get(key, partial(_prepare_file, service, batch, selection))
    return _prepare_file(service, batch, selection)


def encode(
    service: Service, batch: Batch, preprocessor: Preprocessor, target: str | None, census: Census | None = None
) -> Prepared | Divided:
    """By a model's recipe. With the `census` of an earlier call, no part is read yet."""
    encoder = Encoder(preprocessor, service.settings.limits, target)
    if not batch.parts:
        return Prepared(preprocessor, encoder(batch.first_table(service)))
    if census:
        return Divided(encoder, batch.parts, census, [], service.local)
    return _counted(service, batch, encoder, service.local, ignore_progress)


def _executor(service: Service) -> Executor:
    """No cluster can read a store that is in this process's memory."""
    return service.executor if service.database.is_shared else service.local


def _prepare_file(service: Service, batch: Batch, selection: Selection) -> Prepared:
    table = batch.first_table(service)
    choice = ColumnChoice.of(selection, table)
    preprocessor = choice.preprocessor(choice.statistics(table), service.settings)
    examples = preprocessor.examples(table, service.settings)
    return Prepared(preprocessor, replace(examples, warnings=choice.warnings + examples.warnings))


def _prepare_parts(service: Service, batch: Batch, selection: Selection, report: Report) -> Divided:
    tables = _executor(service).partitions(batch.parts, report)
    [choice] = tables.run({0: partial(ColumnChoice.of, selection)})
    statistics = reduce(add, tables.run(dict.fromkeys(range(len(batch.parts)), choice.statistics)))
    encoder = Encoder(choice.preprocessor(statistics, service.settings), service.settings.limits)
    divided = _counted(service, batch, encoder, _executor(service), report)
    return replace(divided, warnings=choice.warnings + divided.warnings)


def _counted(service: Service, batch: Batch, encoder: Encoder, executor: Executor, report: Report) -> Divided:
    examples = executor.partitions(batch.parts, report).map(encoder)
    sizes, values, layouts, warnings = zip(*examples.run(dict.fromkeys(range(len(batch.parts)), _count)), strict=True)
    if not any(sizes):
        raise no_rows(encoder.preprocessor.target)
    census = Census(sizes=list(sizes), values=sum(values), is_sparse=any(layouts))
    return Divided(encoder, batch.parts, census, of_parts(list(warnings)), service.local)


def _count(examples: Examples) -> tuple[int, int, bool, list[Notice]]:
    return len(examples.rows), examples.X.size, not isinstance(examples.X, np.ndarray), examples.warnings
