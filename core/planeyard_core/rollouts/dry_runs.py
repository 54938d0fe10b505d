"""Finds out what a rollout would do, by making its change to each tenant and rolling that back."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.control_planes.creation import CREATIONS
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.repository import get_control_plane, lock_control_plane
from planeyard_core.errors import PlaneyardError
from planeyard_core.events.repository import recorded_in
from planeyard_core.impact.assessment import impact_of_event
from planeyard_core.impact.schemas import Impact
from planeyard_core.impact.summary import combined, impact_of
from planeyard_core.impact.tenants import impact_on, tenant_state
from planeyard_core.platform.database import Database, advisory_lock
from planeyard_core.platform.vault import Vault
from planeyard_core.rollouts.changes import make_change, note_refusal, note_unneeded
from planeyard_core.rollouts.rehearsals import require_rehearsable
from planeyard_core.rollouts.repository import tenant_views
from planeyard_core.rollouts.schemas import MAX_TRIED, RolloutCounts, RolloutTenant, TenantProgress
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow


class Outcome(NamedTuple):
    impact: Impact
    tenants: list[RolloutTenant]
    counts: RolloutCounts


class Trial:
    """It is made in the dry run's transaction, and run after that, so that it locks only one tenant at a time."""

    def __init__(self, session: Session, rollout: RolloutRow) -> None:
        waiting = select(RolloutTenantRow).filter_by(rollout_id=rollout.id, state=TenantProgress.WAITING)
        self._rollout, self._members = rollout, session.scalars(waiting.order_by(RolloutTenantRow.position)).all()
        self._others = [
            impact_of_event(session, event) for event in recorded_in(session) if event.subject != str(rollout.id)
        ]
        session.flush()
        session.expunge_all()

    def run(self, database: Database, vault: Vault) -> Outcome:
        impacts = [self._try(database, vault, member) for member in self._members[:MAX_TRIED]]
        if untried := len(self._members[MAX_TRIED:]):
            warning = (
                f"The change was tried on the first {MAX_TRIED} tenants. Some of the other {untried} may be skipped."
            )
            impacts.append(impact_of([], tenants=untried, warnings=[warning]))
        with database.transaction() as session:
            tenants = tenant_views(session, self._rollout, self._members)
        counts = RolloutCounts.of(Counter(tenant.state for tenant in tenants))
        return Outcome(combined([*self._others, *impacts]), tenants, counts)

    def _try(self, database: Database, vault: Vault, member: RolloutTenantRow) -> Impact:
        try:
            with database.transaction(dry_run=True) as session:
                advisory_lock(session, CREATIONS, shared=True)
                lock_control_plane(session, member.tenant_id)
                row = get_control_plane(session, member.tenant_id).owner
                before = tenant_state(session, vault, row)
                if not make_change(session, vault, self._rollout, member, row):
                    note_unneeded(member)
                elif self._rollout.rehearse and row.control_plane.first_ready_at:
                    require_rehearsable(row.control_plane, spec_of(row.control_plane))
                return impact_on(before, tenant_state(session, vault, row))
        except PlaneyardError as error:
            note_refusal(member, error)
            waits = member.state == TenantProgress.WAITING
            is_held = waits and error.reason != "OperationInProgress"
            warnings = [f"The rollout would wait for some tenants. {error.message}"] if is_held else []
            return impact_of([], tenants=int(waits), warnings=warnings)
