"""Planeyard's database for one test, or for one file of tests."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any
from uuid import uuid4

from sqlalchemy import text

from planeyard_core.access.service import add_admin_key
from planeyard_core.backups.schemas import Original
from planeyard_core.backups.tables import ORIGINAL
from planeyard_core.catalog.schemas import Catalog
from planeyard_core.catalog.service import seed
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.removal import note_deleted, note_erased
from planeyard_core.control_planes.reservations import make_reclaimable
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.status import set_conditions
from planeyard_core.migrations import migrate
from planeyard_core.models.conditions import READY, ConditionState
from planeyard_core.models.requests import Caller
from planeyard_core.operations.repository import end_operation, newest_operation
from planeyard_core.operations.schemas import OperationState
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.vault import Vault, new_master_key
from planeyard_core.services import Services
from planeyard_core.tenants.tables import TenantRow
from tests.support.clients.rest import Json
from tests.support.servers.postgres import Postgres, Rows


@dataclass
class Store:
    name: str
    url: str
    master_key: str
    database: Database

    @property
    def vault(self) -> Vault:
        return Vault(self.master_key)

    @property
    def services(self) -> Services:
        return Services(self.database, self.vault)

    @cached_property
    def key(self) -> str:
        return add_admin_key(self.database, f"test-{uuid4().hex[:8]}")

    @cached_property
    def admin(self) -> Caller:
        return self.caller(self.key)

    def caller(self, key: str) -> Caller:
        return asyncio.run(self.services.api_keys.authenticate(f"Bearer {key}"))

    @property
    def environment(self) -> dict[str, str]:
        return os.environ | {"PLANEYARD_DATABASE_URL": self.url, "PLANEYARD_MASTER_KEYS": self.master_key}

    def seed(self, catalog: Json) -> None:
        seed(self.database, self.vault, Catalog.parse(catalog))

    def pass_checks(self) -> None:
        """Leaves the datastores and the cluster as a worker's check would, since no worker reads this database."""
        self.sql("UPDATE datastores SET ready = true")
        self.sql("UPDATE clusters SET isolation = 'Enforced'")
        self.sql("UPDATE work SET due_at = NULL WHERE kind IN ('datastore', 'cluster')")

    def pass_for_ready(self, tenant: Json) -> Json:
        """As a worker would leave the tenant."""
        version = tenant["effectiveSpec"]["kubernetes"]["version"]
        ready = "phase = 'Ready', first_ready_at = now(), running_version = :version"
        self.sql(f"UPDATE control_planes SET {ready} WHERE id = :id", version=version, id=tenant["id"])
        return tenant

    def pass_for_changed(self, tenant: Json, fault: str | None = None) -> None:
        """As a worker would leave a tenant whose operation has ended, for that reason if it has failed."""
        with self.database.transaction() as session:
            row = session.get_one(TenantRow, tenant.get("tenantId") or tenant["id"])
            plane, operation, spec = row.control_plane, newest_operation(session, row), spec_of(row.control_plane)
            plane.replicas = plane.ready_replicas = spec.control_plane.deployment.replicas
            plane.phase = Phase.NOT_READY if fault else Phase.READY if plane.replicas else Phase.SLEEPING
            set_conditions(
                session, plane, {READY: ConditionState(not fault, fault or READY, "As observed.")}, utc_now()
            )
            if plane.replicas and not fault:
                plane.first_ready_at, plane.running_version = utc_now(), spec.kubernetes.version
            row.observed_at, row.is_serving = utc_now(), True
            operation.error_reason, operation.error_message = fault, fault and "As observed."
            end_operation(session, row, operation, OperationState.FAILED if fault else OperationState.SUCCEEDED)

    def pass_for_deleted(self, tenant: Json, *, erased: bool = False) -> Json:
        """As a worker would leave a tenant whose deletion has been accepted."""
        with self.database.transaction() as session:
            row, now = session.get_one(TenantRow, tenant["id"]), utc_now()
            end_operation(session, row, newest_operation(session, row), OperationState.SUCCEEDED)
            plane = row.control_plane
            note_deleted(session, plane, now, None if erased else now + timedelta(days=7))
            make_reclaimable(session, plane)
            if erased:
                plane.purging = True
                note_erased(session, plane, now, left_behind=False)
        return tenant

    def pass_for_taken(self, backup: Json, tenant: Json, **more: Any) -> Json:
        """As a worker would leave the backup."""
        facts = {"plan": tenant["plan"], "spec": tenant["spec"], "effective_spec": tenant["effectiveSpec"]}
        original = Original(
            **facts, **more, files={}, pod_security=None, storage_quota="5Gi", encryption_keys=("old-key",)
        )
        self.sql(
            "UPDATE backups SET state = 'ready', version = :version, master_key_id = :key, sealed_original = :sealed, "
            "taken_at = now() WHERE id = :id",
            version=tenant["effectiveSpec"]["kubernetes"]["version"],
            key=self.vault.key_ids[0],
            sealed=self.vault.seal(ORIGINAL, backup["id"], original),
            id=backup["id"],
        )
        return backup

    def sql(self, statement: str, **parameters: object) -> Any:
        with self.database.transaction() as session:
            result = session.execute(text(statement), parameters)
            return result.all() if result.returns_rows else None

    def run_sql(self, statement: str, *parameters: object) -> Rows:
        """Takes psycopg's placeholders. Its connection is pooled, since a new one costs more than most statements."""
        with self.database.autocommit() as session:
            result = session.connection().exec_driver_sql(statement, parameters or None)
            return [tuple(row) for row in result] if result.returns_rows else []


@contextmanager
def new_store(postgres: Postgres, template: Store | None = None, master_key: str = "") -> Iterator[Store]:
    """A copy of `template`, or a database with no tables."""
    if template:
        # PostgreSQL copies only a database that nobody is connected to.
        template.database.close()
    with postgres.database(template.name) if template else postgres.database() as name:
        url = postgres.url(name)
        with closing(Database(url)) as database:
            yield Store(name, url, template.master_key if template else master_key or new_master_key(), database)


def fill(store: Store, catalog: Json) -> Store:
    migrate(store.database)
    store.seed(catalog)
    store.pass_checks()
    return store
