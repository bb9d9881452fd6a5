"""Makes Python on Linux lack what it lacks on Windows."""

import builtins
import locale
import mimetypes
import os
import signal
import sys
import time
import types
import zoneinfo

import psutil  # noqa: F401  Its code for Linux loads with what is removed below. Its code for Windows needs none of it.

# statvfs stays, since shutil.disk_usage calls it here and something else on Windows.
OS_NAMES = """
    chown fchmod fchown fdatasync fork forkpty getegid geteuid getgid getloadavg getpgid getpriority getuid
    killpg lockf mkfifo nice posix_fadvise posix_fallocate pread preadv pwrite pwritev readv sched_getaffinity
    sched_setaffinity sendfile setpgid setpriority setsid sync sysconf wait3 wait4 writev
"""
SIGNAL_NAMES = "SIGALRM SIGCHLD SIGPIPE SIGQUIT SIGUSR2 alarm pause pthread_kill pthread_sigmask setitimer sigwait"
TICK_NS = 15_625_000


_import = builtins.__import__


class _Sys(types.ModuleType):
    platform = "win32"

    def __getattr__(self, name):
        return getattr(sys, name)


def _import_with_platform(name, globals=None, *rest, **named):
    if name == "sys" and (globals or {}).get("__name__", "").startswith("separatrix."):
        return _Sys("sys")
    return _import(name, globals, *rest, **named)


def simulate():
    for module, names in (os, OS_NAMES), (signal, SIGNAL_NAMES):
        for name in names.split():
            vars(module).pop(name, None)
    sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios", "uvloop"]))
    # Libraries that saw another `sys.platform` would load the DLLs of Windows, so only our own modules are told.
    builtins.__import__ = _import_with_platform
    exact_time_ns = time.time_ns
    time.time_ns = lambda: exact_time_ns() // TICK_NS * TICK_NS
    locale.setlocale(locale.LC_CTYPE, "C")  # Files that name no encoding are then not UTF-8.
    sys.stdout.reconfigure(encoding="cp1252")
    mimetypes.add_type("text/plain", ".js")  # Many programs leave this in the registry.
    zoneinfo.reset_tzpath([])
