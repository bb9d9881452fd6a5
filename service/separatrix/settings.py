"""Settings. Each is also an environment variable: `port` is SEPARATRIX_PORT."""

from pydantic import Field, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

from separatrix.limits import MB, Limits


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="SEPARATRIX_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    database: str = "separatrix.db"
    workers: PositiveInt = 1
    dask_scheduler: str | None = None
    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    """A second key, which may only predict."""
    local_only: bool = False
    """A promise that only this machine can reach the port, though it is bound more widely."""
    root_path: str = ""
    """The path prefix under which a proxy serves us, such as `/ml`."""
    job_threads: PositiveInt = 2
    job_attempts: PositiveInt = 3
    job_lease_seconds: float = Field(10, ge=1)
    drain_seconds: PositiveInt = 8
    access_log: bool = True
    max_memory_bytes: PositiveInt | None = None
    """Each worker's budget for requests and caches. By default the workers share half of the available memory."""
    max_wait_seconds: float = Field(30, ge=0)
    stall_seconds: float = Field(20, gt=0)
    model_cache_bytes: PositiveInt | None = None
    """By default models stay loaded for as long as the memory budget has room."""
    data_cache_bytes: PositiveInt = 1024 * MB

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Ignore a `tcp://` value, which Kubernetes puts in SEPARATRIX_PORT if a Service is named separatrix."""
        if isinstance(port, str) and port.startswith("tcp://"):
            raise PydanticUseDefault
        return port

    @field_validator("predict_key")
    @classmethod
    def _differs_from_api_key(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if key and key == info.data.get("api_key"):
            raise ValueError("it must differ from SEPARATRIX_API_KEY, which allows everything")
        return key

    @field_validator("root_path")
    @classmethod
    def _normalize_root_path(cls, path: str) -> str:
        if any(character in path for character in ":?#%"):
            raise ValueError("give only a path, such as /ml, and do not percent-encode it")
        return "".join(f"/{segment}" for segment in path.split("/") if segment)

    @property
    def limits(self) -> Limits:
        """Return only the limits, so that work sent to a cluster does not carry the API key."""
        return Limits.model_construct(**{name: getattr(self, name) for name in Limits.model_fields})
