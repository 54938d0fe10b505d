"""Turns a request for a tenant into its row: project, plan, cluster, datastore and the names it will keep."""

from collections.abc import Iterable
from datetime import datetime
from uuid import uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.errors import FieldError, InvalidError, WrongStateError
from planeyard_core.models.merge import merge
from planeyard_core.models.spec_rules import (
    RENDER_REVISION,
    current_defaults,
    effective_spec,
    spec_faults,
    version_faults,
)
from planeyard_core.models.tenant import Phase, TenantCreate
from planeyard_core.store.tables import ClusterRow, DataStoreRow, PlanRow, ProjectRow, TenantRow, VersionRow


def offered_versions(session: Session) -> list[str]:
    return list(session.scalars(select(VersionRow.name)))


def place_tenant(session: Session, request: TenantCreate, now: datetime) -> TenantRow:
    cluster = session.scalar(select(ClusterRow))
    plans = {plan.name: plan for plan in session.scalars(select(PlanRow))}
    stores = {store.name: store for store in session.scalars(select(DataStoreRow))}
    if not (cluster and plans and stores):
        message = "This installation has no plan or no datastore yet. Run `planeyard admin seed`."
        raise WrongStateError("NotSeeded", message)

    faults = []
    project = session.scalar(select(ProjectRow).where(ProjectRow.name == request.project))
    if project is None:
        faults.append(FieldError("project", f"there is no project '{request.project}'"))
    plan = plans.get(request.plan) if request.plan else next((p for p in plans.values() if p.is_default), None)
    if plan is None:
        faults.append(_not_on_offer("plan", request.plan, plans))

    given = merge({}, request.spec.document())
    defaults = current_defaults() | {"dataStore": min(stores)}
    spec = effective_spec(defaults, plan.spec if plan else {}, given)
    faults += spec_faults(spec)
    faults += version_faults(spec.kubernetes.version, offered_versions(session))
    store = stores.get(spec.data_store or "")
    if store is None:
        faults.append(_not_on_offer("spec.dataStore", spec.data_store, stores))
    if faults or not (project and plan and store):
        raise InvalidError.of(faults)

    tenant_id = uuid4()
    return TenantRow(
        id=tenant_id,
        name=request.name,
        project=project,
        plan=plan,
        cluster=cluster,
        datastore=store,
        created_at=now,
        external_id=request.external_id,
        labels=request.labels,
        deletion_protection=request.deletion_protection,
        spec=given,
        generation=0,
        revision=1,
        updated_at=now,
        plan_spec=plan.spec,
        plan_egress_cidrs=plan.egress_cidrs,
        defaults=defaults | {"dataStore": store.name},
        render_revision=RENDER_REVISION,
        namespace=f"tenant-{request.name[:40].rstrip('-')}-{tenant_id.hex[:12]}",
        resource_name=request.name,
        # 32 characters and a leading letter suit every kind of datastore as a login.
        storage_name=f"t{tenant_id.hex[:31]}",
        phase=Phase.PROVISIONING,
    )


def _not_on_offer(field: str, name: str | None, offered: Iterable[str]) -> FieldError:
    cause = f"'{name}' does not exist" if name else "is required, since there is no default"
    return FieldError(field, f"{cause}; on offer: {', '.join(sorted(offered))}")
