"""What the workflows of one process share: the settings, the store, the caches and the executors."""

import asyncio
import gc
import sys
import threading
from contextlib import ExitStack, closing

from separatrix.common.errors import NotInstalled
from separatrix.datasets.executor import Executor, Local
from separatrix.model.warming import warm_prediction, warm_training
from separatrix.runtime import allocators
from separatrix.runtime.admission import MemoryBudget, machine_memory
from separatrix.runtime.cache import Cache
from separatrix.runtime.lanes import open_lanes
from separatrix.runtime.registry import Registry
from separatrix.settings import Settings
from separatrix.store.database import Database


class Service:
    def __init__(self, settings: Settings, database: Database) -> None:
        allocators.configure()
        self.settings = settings
        self.database = database
        total = settings.max_memory_bytes or machine_memory() // (2 * settings.workers)
        models = Cache(settings.model_cache_bytes or total)
        self.data = Cache(min(settings.data_cache_bytes, total // 4))  # It holds tables, encoded datasets and proofs.
        self.memory = MemoryBudget(total, settings.max_wait_seconds, [self.data, models])
        self.models = Registry(database, models, self.memory)
        self.lanes = open_lanes(settings.max_queued_jobs)
        # Large bodies take turns, a chunk at a time, so that each turn of the event loop stays short.
        self.receiving = asyncio.Lock()
        self.local = Local(self.data.max_bytes)
        self._cleanup = ExitStack()
        self.executor = self._cluster(settings.dask_scheduler) if settings.dask_scheduler else self.local
        self.job_news = threading.Event()  # Wakes this process's job runner early.
        self.warm = threading.Event()
        self._warming = threading.Thread(target=self._warm_up, name="warming")

    def start(self) -> None:
        self.database.migrate()
        warm_prediction()  # Compile this first, so that no prediction waits for the training code to compile.
        gc.freeze()  # Otherwise full collections would stall requests for 0.2 s to scan the libraries' objects.
        gc.set_threshold(2_000)  # This is the default from Python 3.13. At 700, each batch of records starts a scan.
        gc.enable()
        sys.setswitchinterval(0.001)  # The event loop waits this long for each thread that is running Python.
        self._warming.start()

    def stop(self) -> None:
        for lane in self.lanes.values():
            lane.close()
        self._cleanup.close()
        self._warming.join()
        self.database.close()

    def _warm_up(self) -> None:
        warm_training()
        gc.collect()
        gc.freeze()
        self.warm.set()

    def _cluster(self, address: str) -> Executor:
        try:
            from separatrix.runtime.cluster import Cluster
        except ImportError:
            raise NotInstalled.extra("cluster") from None
        return self._cleanup.enter_context(closing(Cluster(address)))
