"""Tenants. A change commits the row, its operation and "work is due" together, and calls nothing else."""

from collections.abc import Sequence
from itertools import islice
from uuid import UUID

import psycopg
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from planeyard_core.errors import (
    AlreadyExistsError,
    FieldError,
    InvalidError,
    StaleEtagError,
    WrongStateError,
)
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import READY, Verdict, update_conditions
from planeyard_core.models.merge import merge
from planeyard_core.models.operation import OperationKind
from planeyard_core.models.requests import Caller, WriteOptions
from planeyard_core.models.spec_rules import change_faults, spec_faults, version_faults
from planeyard_core.models.tenant import (
    Phase,
    Scale,
    Tenant,
    TenantCreate,
    TenantPage,
    TenantPatch,
    TenantQuery,
    TenantSettings,
)
from planeyard_core.pki.identity import Identity
from planeyard_core.services.idempotency import Replays
from planeyard_core.services.operations import start_operation
from planeyard_core.services.paging import fetch_page
from planeyard_core.services.placement import offered_versions, place_tenant
from planeyard_core.services.tenant_rows import (
    conditions_of,
    etag_of,
    find_tenant,
    spec_of,
    tenant_view,
    tenant_views,
    visible_tenants,
)
from planeyard_core.store.database import Database, utc_now
from planeyard_core.store.tables import TENANT_NAME_INDEX, ProjectRow, TenantKeysRow, TenantRow, WorkRow
from planeyard_core.store.vault import IDENTITY, Vault

_QUEUED = Verdict(False, "Queued", "Accepted. If this lasts, check that the dispatcher, Redis and a worker run.")


class TenantService:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database = database
        self._vault = vault

    def create(self, caller: Caller, request: TenantCreate, options: WriteOptions) -> Tenant:
        with self._database.transaction(dry_run=options.dry_run) as session:
            replays = Replays(session, self._vault, caller, options.idempotency_key)
            return replays.once(
                ["create tenant", request.document()], Tenant, lambda: self._create(session, request, options)
            )

    def get(self, tenant_id: UUID) -> Tenant:
        with self._database.transaction() as session:
            return tenant_views(session, [find_tenant(session, tenant_id)])[0]

    def list(self, query: TenantQuery) -> TenantPage:
        rows = visible_tenants()
        if query.project:
            rows = rows.where(TenantRow.project.has(ProjectRow.name == query.project))
        if query.phase:
            rows = rows.where(TenantRow.phase == query.phase)
        if query.name:
            rows = rows.where(TenantRow.name == query.name)
        if query.external_id:
            rows = rows.where(TenantRow.external_id == query.external_id)
        if query.labels:
            rows = rows.where(TenantRow.labels.contains(query.labels))
        with self._database.transaction() as session:
            page, token = fetch_page(session, rows, TenantRow.position, query, "tenants")
            return TenantPage(items=tenant_views(session, page), next_page_token=token)

    def update(self, tenant_id: UUID, patches: Sequence[TenantPatch], options: WriteOptions) -> Tenant:
        """Applies the patches in order, as one change."""
        documents = [patch.document() for patch in patches]
        typos = (fault for document in documents for fault in TenantSettings.unknown_removals(document))
        if faults := list(islice(typos, InvalidError.MAX_LISTED)):
            raise InvalidError.of(faults)
        return self._edit(tenant_id, documents, OperationKind.UPDATE, options)

    def scale(self, tenant_id: UUID, scale: Scale, options: WriteOptions) -> Tenant:
        patch = {"spec": {"controlPlane": {"deployment": {"replicas": scale.replicas}}}}
        return self._edit(tenant_id, [patch], OperationKind.SCALE, options)

    def delete(self, tenant_id: UUID, options: WriteOptions) -> Tenant:
        with self._database.transaction(dry_run=options.dry_run) as session:
            row = _lock_for_change(session, tenant_id, options)
            if row.deletion_protection:
                message = "The tenant is protected. Set deletionProtection to false, then delete it."
                raise WrongStateError("DeletionProtected", message)
            if row.phase != Phase.DELETING:
                _touch(row)
                _queue(session, row, OperationKind.DELETE, Phase.DELETING)
            return _answer(session, row, options)

    def _create(self, session: Session, request: TenantCreate, options: WriteOptions) -> Tenant:
        row = place_tenant(session, request, utc_now())
        session.add(row)
        try:
            session.flush()
        except IntegrityError as error:
            if isinstance(error.orig, psycopg.Error) and error.orig.diag.constraint_name == TENANT_NAME_INDEX:
                message = f"Project '{request.project}' already has a tenant named '{request.name}'."
                raise AlreadyExistsError("NameTaken", message, [FieldError("name", "is taken")]) from None
            raise
        identity = self._vault.seal(IDENTITY, row.id, Identity.generate(row.created_at))
        session.add_all([TenantKeysRow(tenant_id=row.id, sealed_identity=identity), WorkRow(tenant_id=row.id)])
        _queue(session, row, OperationKind.CREATE, Phase.PROVISIONING)
        return _answer(session, row, options)

    def _edit(self, tenant_id: UUID, patches: Sequence[Document], kind: OperationKind, options: WriteOptions) -> Tenant:
        with self._database.transaction(dry_run=options.dry_run) as session:
            row = _lock_for_change(session, tenant_id, options)
            if row.phase == Phase.DELETING:
                raise WrongStateError("TenantDeleting", "The tenant is being deleted and cannot be changed.")
            before, old_spec = _settings_of(row), spec_of(row)
            settings = TenantSettings.parse(merge(before, *patches))
            row.external_id, row.labels = settings.external_id, settings.labels
            row.deletion_protection, row.spec = settings.deletion_protection, settings.spec.document()
            if _settings_of(row) != before:
                _touch(row)
            new_spec = spec_of(row)
            if new_spec != old_spec:
                faults = [*spec_faults(new_spec), *change_faults(old_spec, new_spec)]
                if (version := new_spec.kubernetes.version) != old_spec.kubernetes.version:
                    faults += version_faults(version, offered_versions(session), row.running_version)
                if faults:
                    raise InvalidError.of(faults)
                _queue(session, row, kind, Phase.UPDATING if row.first_ready_at else Phase.PROVISIONING)
            return _answer(session, row, options)


def _lock_for_change(session: Session, tenant_id: UUID, options: WriteOptions) -> TenantRow:
    row = find_tenant(session, tenant_id, lock=True)
    if options.etags is not None and etag_of(row) not in options.etags:
        raise StaleEtagError("StaleEtag", "The tenant has changed since it was read. Read it again and retry.")
    return row


def _settings_of(row: TenantRow) -> Document:
    return {
        "externalId": row.external_id,
        "labels": row.labels,
        "deletionProtection": row.deletion_protection,
        "spec": row.spec,
    }


def _touch(row: TenantRow) -> None:
    row.revision += 1
    row.updated_at = utc_now()


def _queue(session: Session, row: TenantRow, kind: OperationKind, phase: Phase) -> None:
    row.phase = phase
    conditions = update_conditions(conditions_of(row), {READY: _QUEUED}, row.updated_at)
    row.conditions = [condition.document() for condition in conditions]
    start_operation(session, row, kind)


def _answer(session: Session, row: TenantRow, options: WriteOptions) -> Tenant:
    return tenant_view(row, None) if options.dry_run else tenant_views(session, [row])[0]
