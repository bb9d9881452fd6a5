"""What a failure of the database, or of the disk beneath it, means to a user."""

import errno

from separatrix.common.errors import Refusal, StorageFull, Unavailable

DAMAGED = "store_damaged"
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100", "ENOSPC", "EDQUOT", "EFBIG")
_CORRUPT = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")
_READ_ONLY = ("SQLITE_READONLY", "25006", "EROFS", "EACCES", "EPERM")


def damaged(cause: str = "truncated or damaged") -> Unavailable:
    return Unavailable(DAMAGED, f"The database is {cause}. Stop the server, and restore a backup.")


def explain(cause: BaseException) -> Refusal | None:
    """Return the Refusal for a database or file system error that the user can fix, or else None."""
    if isinstance(cause, OSError):
        name = errno.errorcode.get(cause.errno or 0, "")
    else:
        name = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
    if name.startswith(_FULL):
        return StorageFull()
    if name.startswith(_CORRUPT):
        return damaged()
    if name.startswith(_READ_ONLY):
        return Unavailable("store_read_only", "The database or its folder is read-only. Let the server write to both.")
    return None
