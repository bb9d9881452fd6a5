"""Settings. Each is also an environment variable: `port` is SEPARATRIX_PORT."""

from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from separatrix.limits import MB, Limits


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="SEPARATRIX_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    database: str = "separatrix.db"
    workers: PositiveInt = 1
    model_cache_bytes: PositiveInt = 256 * MB
    data_cache_bytes: PositiveInt = 1024 * MB
