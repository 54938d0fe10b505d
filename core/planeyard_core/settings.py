"""Settings come from `PLANEYARD_*` variables. Each process reads only the ones that it needs."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyNetwork, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.inspections.schemas import MAX_INSPECTIONS
from planeyard_core.models.text import Shape
from planeyard_core.webhooks.schemas import MAX_WEBHOOKS


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PLANEYARD_", env_ignore_empty=True)

    database_url: SecretStr
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    host: str = "127.0.0.1"
    metrics_port: int | None = Field(None, ge=1, le=65535)

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            # Pydantic's own text would print the values.
            faults = [FieldError(f"PLANEYARD_{e['loc'][0]}".upper(), e["msg"]) for e in error.errors()]
            raise InvalidError.of(faults) from None


class VaultSettings(Settings):
    master_keys: SecretStr


def _split(text: object) -> object:
    return [part.strip() for part in text.split(",")] if isinstance(text, str) else text


class TargetSettings(Settings):
    webhook_allowed_cidrs: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_split)] = []


class ClusterSettings(Settings):
    redis_url: SecretStr
    kubeconfig: Path | None = None
    max_copies: int = Field(2, ge=1)


class ApiSettings(VaultSettings, TargetSettings):
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    http_port: int = Field(8080, ge=1, le=65535)
    grpc_port: int = Field(9090, ge=1, le=65535)
    spare_keys: int = Field(1000, ge=0, le=100_000)


class DispatcherSettings(ClusterSettings):
    # These open the kubeconfigs of registered clusters, and are not needed without one.
    master_keys: SecretStr | None = None
    max_passes: int = Field(16, ge=2)
    # Longer than a webhook is retried.
    event_retention_days: int = Field(90, ge=4, le=3650)
    history_retention_days: int = Field(400, ge=4, le=36500)


class WorkerSettings(VaultSettings, TargetSettings, ClusterSettings):
    worker_threads: int = Field(16, ge=1)
    operation_deadline_seconds: int = Field(300, ge=1)
    copy_deadline_seconds: int = Field(900, ge=1)
    endpoint_deadline_seconds: int = Field(1800, ge=1)
    dns_ttl_seconds: int = Field(300, ge=0)
    resync_seconds: int = Field(300, ge=1)
    patrol_seconds: int = Field(30, ge=1)
    datastore_check_seconds: int = Field(10, ge=1)
    measure_seconds: int = Field(60, ge=1)
    admission_url: Annotated[str, Shape(r"https://[-.:\[\]a-z0-9]+", 300, "https://host:port, with no path")] | None = (
        None
    )
    admission_host: str | None = None
    retention_seconds: int = Field(7 * 24 * 3600, ge=0, le=10 * 365 * 24 * 3600)

    @property
    def threads(self) -> int:
        """Each kind of job, such as a backup or a webhook's delivery, has threads of its own and holds up no pass."""
        return self.worker_threads + 4 * self.max_copies + MAX_WEBHOOKS + MAX_INSPECTIONS
