"""The schema. A change here needs a migration, and a test compares the two."""

from planeyard_core.store.tables.base import Base, Named
from planeyard_core.store.tables.callers import ApiKeyRow, ProjectRow, ReplayRow, RequestRateRow, SessionRow
from planeyard_core.store.tables.copies import BackupRow, SpareStorageRow, TransferRow
from planeyard_core.store.tables.history import DeliveryRow, EventLogRow, EventRow, UsageSpanRow, WebhookRow
from planeyard_core.store.tables.offer import ClusterRow, DataStoreRow, PlanRow, VersionRow
from planeyard_core.store.tables.tenants import (
    STORAGE_NAME_INDEX,
    STORAGE_USER_INDEX,
    TENANT_NAME_INDEX,
    CredentialRow,
    GrantRow,
    JoinTokenRow,
    OperationRow,
    ReservationRow,
    TenantKeysRow,
    TenantRow,
)
from planeyard_core.store.tables.work import WorkKind, WorkRow

__all__ = [
    "STORAGE_NAME_INDEX",
    "STORAGE_USER_INDEX",
    "TENANT_NAME_INDEX",
    "ApiKeyRow",
    "BackupRow",
    "Base",
    "ClusterRow",
    "CredentialRow",
    "DataStoreRow",
    "DeliveryRow",
    "EventLogRow",
    "EventRow",
    "GrantRow",
    "JoinTokenRow",
    "Named",
    "OperationRow",
    "PlanRow",
    "ProjectRow",
    "ReplayRow",
    "RequestRateRow",
    "ReservationRow",
    "SessionRow",
    "SpareStorageRow",
    "TenantKeysRow",
    "TenantRow",
    "TransferRow",
    "UsageSpanRow",
    "VersionRow",
    "WebhookRow",
    "WorkKind",
    "WorkRow",
]
