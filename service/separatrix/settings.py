"""Settings. Each is also an environment variable: `port` is SEPARATRIX_PORT."""

from pydantic import Field, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from separatrix.limits import MB, Limits


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="SEPARATRIX_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    database: str = "separatrix.db"
    workers: PositiveInt = 1
    dask_scheduler: str | None = None
    api_key: SecretStr | None = None
    local_only: bool = False
    """A promise that only this machine can reach the port, though it is bound more widely, as in a container."""
    job_threads: PositiveInt = 2
    job_attempts: PositiveInt = 3
    job_lease_seconds: float = Field(10, ge=1)
    drain_seconds: PositiveInt = 8
    access_log: bool = True
    model_cache_bytes: PositiveInt = 256 * MB
    data_cache_bytes: PositiveInt = 1024 * MB

    @property
    def limits(self) -> Limits:
        """Without the key, for work that is sent to a cluster."""
        return Limits.model_construct(**{name: getattr(self, name) for name in Limits.model_fields})
