"""A datastore as callers write it and read it, and the status of its resource."""

from datetime import datetime
from uuid import UUID

from pydantic import ConfigDict

from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document, Input, Model
from planeyard_core.models.conditions import Condition
from planeyard_core.models.text import StoreName
from planeyard_core.tenants.schemas import ManagedBy

_LOGIN = {
    name: {"secretReference": {"namespace": "db", "name": "login", "keyPath": name}}
    for name in ("username", "password")
}
_EXAMPLE: Document = {
    "name": "sql",
    "spec": {"driver": "PostgreSQL", "endpoints": ["db.example:5432"], "basicAuth": _LOGIN},
}


class DataStoreCreate(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    name: StoreName
    spec: DataStoreSpec


class DataStorePatch(Input):
    """A JSON merge patch. Credentials that it does not name stay."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"spec": {"cordoned": True}}]})

    spec: Document = {}

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        known = any(name == field.alias for field in DataStore.model_fields.values())
        return "cannot be changed" if known else super().explain_unknown(name)


class LeftBehind(Model):
    """Storage that no running tenant is on."""

    tenant_id: UUID
    data_store_schema: str
    data_store_username: str


class DataStoreStatus(Model):
    ready: bool
    """Whether a worker could use it, at its last check."""
    observed_generation: int
    checked_at: datetime | None
    """Null until a worker has checked its present way to connect. Meanwhile, `ready` is about the former one."""
    tenants: int
    warm: int = 0
    """Control planes of warm pools. They count against `spec.capacity` too, until a tenant needs their place."""
    size_bytes: int | None
    """etcd's database, or on other drivers the sum of the tenants' storage."""
    used_bytes: int | None = None
    """What its data takes on an etcd, PostgreSQL or MySQL server, old versions included."""
    limit_bytes: int | None = None
    """etcd's quota, or `spec.sizeLimit` if that is lower."""
    left_behind: list[LeftBehind]
    """The first 100 that a forced erasure, a move or a restore has left, and that could not be erased yet."""
    kept: list[LeftBehind] = []
    """The first 100 of deleted tenants. Each is erased when its time is up, even if the store has been deleted."""
    conditions: list[Condition]


class DataStore(Changeable):
    id: UUID
    name: str
    managed_by: ManagedBy
    generation: int
    etag: str
    created_at: datetime
    updated_at: datetime
    spec: DataStoreSpec | None
    """Without any `content`. Null for a resource that has never been valid."""
    status: DataStoreStatus


class DataStorePage(Model):
    items: list[DataStore]
    next_page_token: str | None


class DataStoreResourceStatus(Model):
    ready: bool
    observed_generation: int | None = None
    used_by: list[str] = []
    conditions: list[Condition] = []
