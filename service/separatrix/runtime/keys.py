"""The API key. If none is configured and the service needs one, a key is generated and saved to a file."""

import ipaddress
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from separatrix.common.errors import Refusal
from separatrix.settings import Settings


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "localhost.example.org")]
    [True, True, True, False, False]
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def key_file(settings: Settings) -> Path:
    """Return the path of the key file: beside the database file, or else in the working directory."""
    return (Path() if "://" in settings.database else Path(settings.database).parent) / "separatrix.key"


def required_key(settings: Settings) -> str | None:
    if settings.api_key:
        return settings.api_key.get_secret_value()
    # A predict key would restrict nobody if a request without any key could do everything.
    if not settings.predict_key and (settings.local_only or is_loopback(settings.host)):
        return None
    path = key_file(settings)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _write_new_key(path)
    return read_key(path)


def _write_new_key(path: Path) -> None:
    """Write a private file and link it into place. That is atomic, so workers that start together share one key."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, suppress(FileExistsError):
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("w", encoding="utf-8") as file:
            print(secrets.token_urlsafe(32), file=file, flush=True)
            os.fsync(file.fileno())
        os.link(draft, path)  # The draft is closed first, or Windows would not let other workers read it.


def read_key(path: Path) -> str:
    if not (key := path.read_text("utf-8").strip()):
        raise Refusal("empty_key", f"{path} is empty. Delete it to get a new key.")
    return key
