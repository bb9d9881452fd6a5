"""Ends a worker process when its parent dies. An orphan would keep the port and serve with the old settings."""

import multiprocessing
import os
import signal
import threading
import time

from separatrix.common import logs


def exit_with_parent(grace_seconds: float) -> None:
    """Shut down as on SIGTERM once the parent process has exited. Do nothing if this process is not a worker."""
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def watch() -> None:
        parent.join()
        signal.raise_signal(signal.SIGTERM)  # On Windows, os.kill would end the process without a shutdown.
        logs.event("parent_gone", "warning", message="The parent process has ended, so this worker stops.")
        time.sleep(grace_seconds)
        os._exit(1)  # The shutdown has hung, and there is no parent left to kill this worker.

    threading.Thread(target=watch, name="parent", daemon=True).start()
