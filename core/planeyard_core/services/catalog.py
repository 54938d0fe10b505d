"""Stores what an installation offers. Seeding adds and updates by name, and never removes."""

from collections import Counter
from collections.abc import Iterator
from uuid import uuid4

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.catalog import Catalog, DataStoreEntry, PlanEntry
from planeyard_core.models.files import file_faults
from planeyard_core.models.rules import spec_faults
from planeyard_core.models.rules.changes import version_faults
from planeyard_core.models.spec.layers import current_defaults, effective_spec
from planeyard_core.pki.certificates import KeyPair, pair_fault
from planeyard_core.services.placement import offered_versions
from planeyard_core.store import work
from planeyard_core.store.database import Database
from planeyard_core.store.tables import ClusterRow, DataStoreRow, PlanRow, ProjectRow, VersionRow
from planeyard_core.store.vault import DATASTORE_ACCESS, PLAN_FILES, Vault


def seed(database: Database, vault: Vault, catalog: Catalog) -> None:
    with database.transaction() as session:
        cluster = session.scalar(select(ClusterRow)) or ClusterRow()
        cluster.name = catalog.cluster
        cluster.first_node_port, cluster.last_node_port = catalog.node_port_range.first, catalog.node_port_range.last
        session.add(cluster)
        for project in catalog.projects:
            session.execute(insert(ProjectRow).values(name=project).on_conflict_do_nothing())
        for version in catalog.versions:
            session.execute(insert(VersionRow).values(name=version).on_conflict_do_nothing())
        for store in catalog.data_stores:
            _save_datastore(session, vault, store)
        for plan in catalog.plans:
            _save_plan(session, vault, plan)
        if faults := list(_faults(session, catalog)):
            raise InvalidError.of(faults)
        # Tenants follow their datastore's endpoints and CA.
        work.mark_all_due(session)


def _save_datastore(session: Session, vault: Vault, entry: DataStoreEntry) -> None:
    row = session.scalar(select(DataStoreRow).where(DataStoreRow.name == entry.name))
    row = row or DataStoreRow(id=uuid4(), name=entry.name, driver=entry.driver)
    row.endpoints = sorted(entry.endpoints)
    row.sealed_access = vault.seal(DATASTORE_ACCESS, row.id, entry.tls)
    session.add(row)


def _save_plan(session: Session, vault: Vault, entry: PlanEntry) -> None:
    if entry.default:
        session.execute(update(PlanRow).values(is_default=False))
    row = session.scalar(select(PlanRow).where(PlanRow.name == entry.name)) or PlanRow(id=uuid4(), name=entry.name)
    row.is_default = entry.default
    row.spec = entry.spec.document()
    row.pod_security = entry.pod_security
    row.sealed_files = vault.seal(PLAN_FILES, row.id, entry.files) if entry.files else None
    row.egress_cidrs = [str(network) for network in entry.egress_cidrs]
    session.add(row)


def _faults(session: Session, catalog: Catalog) -> Iterator[FieldError]:
    for field, entries in (("dataStores", catalog.data_stores), ("plans", catalog.plans)):
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
                yield FieldError(field, f"'{name}' is listed {count} times")
    if catalog.node_port_range.first > catalog.node_port_range.last:
        yield FieldError("nodePortRange.last", "cannot be below first")
    if sum(plan.default for plan in catalog.plans) > 1:
        yield FieldError("plans", "only one plan can be the default")
    for index, store in enumerate(catalog.data_stores):
        if fault := pair_fault(KeyPair(store.tls.ca_certificate, store.tls.ca_private_key)):
            yield FieldError(f"dataStores[{index}].tls.caCertificate", fault)
        if fault := pair_fault(KeyPair(store.tls.client_certificate, store.tls.client_private_key)):
            yield FieldError(f"dataStores[{index}].tls.clientCertificate", fault)
    versions, stores = offered_versions(session), set(session.scalars(select(DataStoreRow.name)))
    for index, plan in enumerate(catalog.plans):
        spec = effective_spec(current_defaults(), plan.spec.document(), {}, uuid4())
        # A plan may leave to each tenant what has to be its own.
        faults = [
            fault
            for fault in spec_faults(spec, plan.pod_security)
            if not (fault.field.endswith((".address", ".hostname")) and fault.message.startswith("is required"))
        ]
        faults += [*version_faults(spec.kubernetes.version, versions), *file_faults(plan.files, "")]
        if plan.spec.data_store and plan.spec.data_store not in stores:
            faults.append(FieldError("spec.dataStore", f"'{plan.spec.data_store}' does not exist"))
        yield from (FieldError(f"plans[{index}].{field}", message) for field, message in faults)
