"""Ends a worker process with its parent. An orphan would hold the port, and serve on with the old settings."""

import multiprocessing
import os
import signal
import threading
import time

from separatrix import logs


def exit_with_parent(grace_seconds: float) -> None:
    """Shut down as on SIGTERM once the parent has gone. A process that is not a worker has no parent here."""
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def watch() -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        logs.event("parent_gone", "warning", message="The parent process has ended, so this worker stops.")
        time.sleep(grace_seconds)
        os._exit(1)  # Nobody is left to kill a worker whose shutdown hangs.

    threading.Thread(target=watch, name="parent", daemon=True).start()
