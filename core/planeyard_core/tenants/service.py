"""Serves tenants. A change commits the rows, their operation and "work is due" together, and calls nothing else."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import BindParameter, Select, bindparam, literal
from sqlalchemy.orm import Session

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import InvalidError
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform.caller import in_scope
from planeyard_core.platform.database import HotStatement
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.paging import count_rows, page_token, position_after
from planeyard_core.platform.service import Service
from planeyard_core.spec.files import spell_out_removals
from planeyard_core.spec.merging.switches import patched
from planeyard_core.tenants.filters import fleet_filters
from planeyard_core.tenants.limits import allowance_of, require_provider
from planeyard_core.tenants.read_model import DELETED_TENANTS, LISTED_TENANTS, tenant_view
from planeyard_core.tenants.refresh import next_plan
from planeyard_core.tenants.repository import lock_for_change, no_such_tenant
from planeyard_core.tenants.schemas import (
    Scale,
    Tenant,
    TenantCreate,
    TenantPage,
    TenantPatch,
    TenantQuery,
    TenantSettings,
)
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import TenantWriter, require_editable
from planeyard_core.workflows.schemas import TransferOptions

_BY_ID = LISTED_TENANTS.where(TenantRow.id == bindparam("tenant"))
_ONE, _ONE_OF_PROJECT = HotStatement(_BY_ID), HotStatement(_BY_ID.where(TenantRow.project_id == bindparam("project")))


class TenantService(Service):
    @with_impact
    def create(self, caller: Caller, request: TenantCreate, options: WriteOptions) -> Tenant:
        with self._acting(caller, Role.MEMBER, options) as session:
            writer = TenantWriter(session, self._vault)
            return IdempotencyKeys(session, self._vault, caller, options).once(
                ["create tenant", request.document()],
                Tenant,
                lambda: writer.view(writer.create(request, may_claim=not options.dry_run), dry_run=options.dry_run),
            )

    async def get(self, caller: Caller, tenant_id: UUID) -> Tenant:
        reading = _ONE if caller.is_admin else _ONE_OF_PROJECT
        found = await self._database.fetch(reading, tenant=tenant_id, project=caller.project_id)
        if not found:
            raise no_such_tenant(tenant_id)
        return tenant_view(found[0], self._vault, for_member=not caller.is_admin)

    def list(self, caller: Caller, query: TenantQuery) -> TenantPage:
        with self._acting(caller, Role.VIEWER) as session:
            rows = _matching(session, query).where(TenantRow.position > position_after(query, "tenants"))
            limit = _in_statement(query.page_size + 1)
            found = session.connection().execute(rows.order_by(TenantRow.position).limit(limit)).all()
        page = found[: query.page_size]
        token = page_token(page[-1].position, query, "tenants") if len(found) > len(page) else None
        items = [tenant_view(one, self._vault, for_member=not caller.is_admin) for one in page]
        return TenantPage(items=items, next_page_token=token)

    def count(self, caller: Caller, query: TenantQuery) -> int:
        with self._acting(caller, Role.VIEWER) as session:
            return count_rows(session, _matching(session, query))

    @with_impact
    def update(self, caller: Caller, tenant_id: UUID, patches: Sequence[TenantPatch], options: WriteOptions) -> Tenant:
        """Applies the patches in order, as one change."""
        documents = [patch.document() for patch in patches]
        accepted = [document.pop("acceptClientRestart", None) for document in documents]
        plan_names = [document.pop("plan") for document in documents if "plan" in document]
        if plan_names and plan_names[-1] is None:
            raise InvalidError.at("plan", "cannot be removed; name another")
        TenantSettings.refuse_unknown_removals(documents)
        with self._acting(caller, Role.MEMBER, options) as session:
            row, writer = lock_for_change(session, tenant_id, options), TenantWriter(session, self._vault)
            require_editable(row)
            plan, settings = next_plan(session, row, plan_names[-1] if plan_names else None), writer.settings_of(row)
            before, plan_spec = settings, plan.spec if plan else row.control_plane.plan_spec
            allowance = allowance_of(session, plan) if plan else None
            # If the new plan does not let a member set an addon, null only removes the member's settings of it.
            plan_spec = allowance.addons_of(plan_spec) if allowance else plan_spec
            for document in documents:
                # A member may send no files, even unchanged ones, since success would confirm a guess at a Secret.
                if "files" in document:
                    require_provider(session, "files")
                settings = patched(settings, spell_out_removals(document), plan_spec)
            if allowance:
                settings = allowance.without_empty_parents(before, settings, allowance_of(session, row.plan))
            writer.edit(row, TenantSettings.parse(settings), OperationKind.UPDATE, TransferOptions(any(accepted)), plan)
            return writer.view(row, dry_run=options.dry_run)

    @with_impact
    def replace_spec(self, caller: Caller, tenant_id: UUID, spec: object, options: WriteOptions) -> Tenant:
        """Replaces the tenant's own spec. What the new one leaves out comes from the plan again."""
        with self._acting(caller, Role.MEMBER, options) as session:
            row, writer = lock_for_change(session, tenant_id, options), TenantWriter(session, self._vault)
            require_editable(row)
            writer.edit(row, TenantSettings.parse(writer.settings_of(row) | {"spec": spec}), OperationKind.UPDATE)
            return writer.view(row, dry_run=options.dry_run)

    @with_impact
    def scale(self, caller: Caller, tenant_id: UUID, scale: Scale, options: WriteOptions) -> Tenant:
        with self._acting(caller, Role.MEMBER, options) as session:
            row, writer = lock_for_change(session, tenant_id, options), TenantWriter(session, self._vault)
            require_editable(row)
            writer.scale(row, scale.replicas)
            return writer.view(row, dry_run=options.dry_run)


def _matching(session: Session, query: TenantQuery) -> Select[*tuple[Any, ...]]:
    filters = [in_scope(session, TenantRow.project_id), *fleet_filters(session, query)]
    if query.phase:
        filters.append(ControlPlaneRow.phase == _in_statement(query.phase.value))
    if query.name:
        filters.append(TenantRow.name == query.name)
    if query.external_id:
        filters.append(TenantRow.external_id == query.external_id)
    if query.labels:
        filters.append(TenantRow.labels.contains(query.labels))
    return (DELETED_TENANTS if query.deleted else LISTED_TENANTS).where(*filters)


def _in_statement(value: int | str) -> BindParameter[Any]:
    """Writes a value that decides the plan into the statement's text, so that PostgreSQL can reuse that plan.

    As a parameter it makes a large table's query be planned at each call, which takes ten times as long as running it.
    """
    return literal(value, literal_execute=True)
