"""The API key. If none is configured and the service needs one, a key is generated and saved to a file."""

import ipaddress
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from separatrix.errors import Refusal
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
        # The temporary file is private. Linking it is atomic, so workers that start together end up with one key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as temporary, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=temporary, flush=True)
            os.fsync(temporary.fileno())
            os.link(temporary.name, path)
    return read_key(path)


def read_key(path: Path) -> str:
    if not (key := path.read_text().strip()):
        raise Refusal("empty_key", f"{path} is empty. Delete it to get a new key.")
    return key
