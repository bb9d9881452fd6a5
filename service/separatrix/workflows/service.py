"""The parts that workflows share."""

import gc
import threading

from separatrix.errors import NotInstalled
from separatrix.learning.warming import warm, warm_prediction
from separatrix.runtime.cache import Cache
from separatrix.settings import Settings
from separatrix.store.database import Database
from separatrix.workflows.executor import Executor, Local
from separatrix.workflows.pool import Pool
from separatrix.workflows.registry import Registry


class Service:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.models = Registry(database, settings.model_cache_bytes)
        self.data = Cache(settings.data_cache_bytes)  # Tables, and what they encode to.
        self.fits = Pool(settings.max_queued_jobs)
        self.local = Local(settings.data_cache_bytes)
        self.executor = _cluster(settings.dask_scheduler) if settings.dask_scheduler else self.local
        self.job_news = threading.Event()  # Wakes this process's job runner early.
        self.warm = threading.Event()
        self._warming = threading.Thread(target=self._warm_up, name="warming")

    def start(self) -> None:
        self.database.migrate()
        warm_prediction()  # Beside the other kernels, a first prediction would wait its turn for the compiler.
        gc.freeze()  # Full collections would stall requests for 0.2 s, to walk what the libraries keep for good.
        gc.enable()
        self._warming.start()

    def stop(self) -> None:
        self.fits.close()
        self.executor.close()
        self._warming.join()
        self.database.close()

    def _warm_up(self) -> None:
        warm()
        gc.collect()
        gc.freeze()
        self.warm.set()


def _cluster(address: str) -> Executor:
    try:
        from separatrix.workflows.cluster import Cluster
    except ImportError:
        raise NotInstalled.extra("cluster") from None
    return Cluster(address)
