"""Makes the rollouts that take tenants with `autoUpgrade` to the newest patch of their minor."""

from sqlalchemy import func, literal, select, true
from sqlalchemy.orm import Session

from planeyard_core.platform import work
from planeyard_core.platform.database import try_advisory_lock
from planeyard_core.rollouts.repository import (
    CANCELLED_BY_CALLER,
    IS_OPEN,
    add_rollout,
    add_tenants,
    cancel,
    selected_tenants,
)
from planeyard_core.rollouts.schemas import RolloutCreate, RolloutState, Selector
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow
from planeyard_core.spec.rules.common import version_numbers
from planeyard_core.tenants.filters import AUTO_UPGRADE, WANTED_VERSION, numbers_of
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.versions.repository import available_versions

# A tenant has one turn for each version, unless it was skipped for one of these reasons.
_MAY_COME_AGAIN = ("Cancelled", "AutoUpgradeOff")


def start_automatic_rollouts(session: Session) -> None:
    if not try_advisory_lock(session, "automatic rollouts"):
        return
    newest = {version_numbers(name)[:2]: name for name in sorted(available_versions(session), key=version_numbers)}
    for version in newest.values():
        _keep_up(session, version)


def _keep_up(session: Session, version: str) -> None:
    minor = version.rpartition(".")[0]
    of_minor = select(RolloutRow).filter_by(automatic=True).where(RolloutRow.selector.contains({"version": minor}))
    is_to_it = RolloutRow.change.contains({"version": version})
    for outdated in session.scalars(of_minor.where(IS_OPEN, ~is_to_it).with_for_update(key_share=True)):
        cancel(session, outdated, f"The newest patch on offer is now {version}.")
    # Whoever has cancelled the rollout to a version does not want it again a minute later.
    last = session.scalar(of_minor.where(is_to_it).order_by(RolloutRow.position.desc()).limit(1))
    if last and last.state == RolloutState.CANCELLED and last.message == CANCELLED_BY_CALLER:
        return
    selector = Selector.parse({"version": minor})
    has_had_turn = (
        select(RolloutTenantRow.id)
        .join(RolloutRow)
        .where(RolloutTenantRow.tenant_id == TenantRow.id, RolloutRow.automatic, is_to_it)
        .where(IS_OPEN | func.coalesce(RolloutTenantRow.reason.not_in(_MAY_COME_AGAIN), true()))
    )
    behind = (
        selected_tenants(selector)
        .join(TenantRow.plan)
        .where(
            AUTO_UPGRADE,
            TenantRow.managed_by == ManagedBy.API,
            WANTED_VERSION.startswith(f"{minor}."),
            numbers_of(WANTED_VERSION) < numbers_of(literal(version)),
            ~has_had_turn.exists(),
        )
    )
    if not (tenant_ids := list(session.scalars(behind))):
        return
    if last:
        session.refresh(last, with_for_update={"key_share": True})
    if last and last.state.is_open:
        add_tenants(session, last, tenant_ids)
        work.mark_due(session, [last.id])
    else:
        request = RolloutCreate.parse({"selector": selector.document(), "change": {"version": version}})
        add_rollout(session, request, tenant_ids, automatic=True)
