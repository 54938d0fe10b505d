"""Serves plans. The provider changes them; a project's keys read those that it may choose or is on."""

from collections.abc import Sequence

from sqlalchemy import Select, or_, select
from sqlalchemy.orm import Session

from planeyard_core.clusters.repository import living_clusters
from planeyard_core.control_planes.cluster_choice import regions_of
from planeyard_core.errors import WrongStateError
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.models.requests import Caller, PageQuery, Role, WriteOptions
from planeyard_core.plans.repository import PLANS, is_available, plan_files, plan_settings, save_plan
from planeyard_core.plans.schemas import Plan, PlanCreate, PlanPage, PlanPatch, PlanSettings
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform import work
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.named import find_named, living, named_fields, new_named
from planeyard_core.platform.paging import fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.pools.members import ready_members
from planeyard_core.pools.tables import PoolRow
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec.files import spell_out_removals
from planeyard_core.tenants.repository import visible_tenants
from planeyard_core.tenants.tables import SummaryRow, TenantRow


class PlanService(Service):
    @with_impact
    def create(self, caller: Caller, request: PlanCreate, options: WriteOptions) -> Plan:
        def add() -> Plan:
            advisory_lock(session, PLANS)
            save_plan(session, self._vault, row := new_named(session, PlanRow, request.name), request)
            return self._view(session, row)

        with self._acting(caller, Role.ADMIN, options) as session:
            keys = IdempotencyKeys(session, self._vault, caller, options)
            return keys.once(["create plan", request.document()], Plan, add)

    def get(self, caller: Caller, id_or_name: str) -> Plan:
        with self._acting(caller, Role.VIEWER) as session:
            return self._view(session, find_named(session, _visible(session), id_or_name))

    def list(self, caller: Caller, query: PageQuery) -> PlanPage:
        with self._acting(caller, Role.VIEWER) as session:
            page, token = fetch_page(session, _visible(session), PlanRow.position, query, "plans")
            return PlanPage(items=[self._view(session, row) for row in page], next_page_token=token)

    @with_impact
    def update(self, caller: Caller, id_or_name: str, patches: Sequence[PlanPatch], options: WriteOptions) -> Plan:
        documents = [patch.document() for patch in patches]
        with self._acting(caller, Role.ADMIN, options) as session:
            PlanSettings.refuse_unknown_removals(documents)
            advisory_lock(session, PLANS)
            row = find_named(session, living(PlanRow), id_or_name, options)
            settings = merge(plan_settings(session, row, self._vault), *map(spell_out_removals, documents))
            save_plan(session, self._vault, row, PlanSettings.parse({"storageQuota": None} | settings))
            return self._view(session, row)

    @with_impact
    def delete(self, caller: Caller, id_or_name: str, options: WriteOptions) -> Plan:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = find_named(session, living(PlanRow), id_or_name, options)
            if cause := _why_in_use(session, row):
                raise WrongStateError("PlanInUse", cause)
            view = self._view(session, row)
            row.deleted_at, row.sealed_files, row.manifests_id = utc_now(), None, None
            record(session, EventType.PLAN_DELETED, row.id, {"name": row.name})
            work.mark_due(session, [row.id])
            return view

    def in_use(self, caller: Caller) -> dict[str, str]:
        """Returns the names of those that cannot be deleted, each with the cause."""
        with self._acting(caller, Role.ADMIN) as session:
            return {row.name: cause for row in session.scalars(living(PlanRow)) if (cause := _why_in_use(session, row))}

    def _view(self, session: Session, row: PlanRow) -> Plan:
        settings = plan_settings(session, row, self._vault)
        settings["files"] = plan_files(row, self._vault).view()
        if member_of(session):
            # A project may see a plan without having a tenant on it, and a manifest can hold the provider's Secrets.
            settings["manifests"] = {name: one | {"content": None} for name, one in settings["manifests"].items()}
        settings["regions"] = regions_of(row, living_clusters(session))
        return Plan.model_validate(named_fields(row) | settings | _pool_fields(session, row))


def _why_in_use(session: Session, row: PlanRow) -> str | None:
    if row.is_default:
        return "It is the default plan. Make another the default first."
    if tenant := session.scalar(select(SummaryRow.id).filter_by(plan_id=row.id).where(~SummaryRow.is_deleted).limit(1)):
        return (
            f"The tenant {tenant} is on it. Take its tenants to another plan first, as a rollout can. "
            "To only stop selling a plan, make it private."
        )
    if project := session.scalar(living(ProjectRow).where(ProjectRow.private_plans.has_key(row.name)).limit(1)):
        return f"The project '{project.name}' lists it in privatePlans. Take it out there first."
    return None


def _pool_fields(session: Session, row: PlanRow) -> Document:
    """A project's key sees none of these, since they would tell it when other customers order."""
    pool = session.get(PoolRow, row.id)
    fields = {
        "warmReady": len(ready_members(session, row)) if row.warm_pool else 0,
        "warmHits": pool.hits if pool else 0,
        "warmMisses": pool.empty_misses + pool.different_misses if pool else 0,
        "warmMessage": pool.message if pool and row.warm_pool else None,
    }
    return dict.fromkeys(fields) if member_of(session) else fields


def _visible(session: Session) -> Select[PlanRow]:
    in_use = visible_tenants(session).where(TenantRow.plan_id == PlanRow.id).exists()
    return living(PlanRow).where(or_(is_available(session), in_use))
