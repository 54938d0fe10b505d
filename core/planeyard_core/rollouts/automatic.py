"""Makes the rollouts that take tenants with `autoUpgrade` to the newest patch of their minor."""

from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, literal, select, true
from sqlalchemy.orm import Session

from planeyard_core.models.base import Document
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
    for version in _newest_patches(session):
        _keep_up(session, version)


def due_for_upgrade(session: Session) -> set[UUID]:
    """Returns the tenants that the next look would put into an automatic rollout."""
    return {tenant_id for version in _newest_patches(session) for tenant_id in _behind(session, version)}


def _newest_patches(session: Session) -> Iterable[str]:
    return {
        version_numbers(name)[:2]: name for name in sorted(available_versions(session), key=version_numbers)
    }.values()


def _selector(version: str) -> Document:
    return {"version": version.rpartition(".")[0]}


def _of_minor(version: str) -> Select[RolloutRow]:
    return select(RolloutRow).filter_by(automatic=True).where(RolloutRow.selector.contains(_selector(version)))


def _is_to(version: str) -> ColumnElement[bool]:
    return RolloutRow.change.contains({"version": version})


def _last_to(session: Session, version: str) -> RolloutRow | None:
    return session.scalar(_of_minor(version).where(_is_to(version)).order_by(RolloutRow.position.desc()).limit(1))


def _behind(session: Session, version: str) -> list[UUID]:
    # Whoever has cancelled the rollout to a version does not want it again a minute later.
    last, selector = _last_to(session, version), Selector.parse(_selector(version))
    if last and last.state == RolloutState.CANCELLED and last.message == CANCELLED_BY_CALLER:
        return []
    has_had_turn = (
        select(RolloutTenantRow.id)
        .join(RolloutRow)
        .where(RolloutTenantRow.tenant_id == TenantRow.id, RolloutRow.automatic, _is_to(version))
        .where(IS_OPEN | func.coalesce(RolloutTenantRow.reason.not_in(_MAY_COME_AGAIN), true()))
    )
    behind = (
        selected_tenants(session, selector)
        .join(TenantRow.plan)
        .where(
            AUTO_UPGRADE,
            TenantRow.managed_by == ManagedBy.API,
            WANTED_VERSION.startswith(f"{selector.version}."),
            numbers_of(WANTED_VERSION) < numbers_of(literal(version)),
            ~has_had_turn.exists(),
        )
    )
    return list(session.scalars(behind))


def _keep_up(session: Session, version: str) -> None:
    for outdated in session.scalars(
        _of_minor(version).where(IS_OPEN, ~_is_to(version)).with_for_update(key_share=True)
    ):
        cancel(session, outdated, f"The newest patch on offer is now {version}.")
    if not (tenant_ids := _behind(session, version)):
        return
    if last := _last_to(session, version):
        session.refresh(last, with_for_update={"key_share": True})
    if last and last.state.is_open:
        add_tenants(session, last, tenant_ids)
        work.mark_due(session, [last.id])
    else:
        request = RolloutCreate.parse({"selector": _selector(version), "change": {"version": version}})
        add_rollout(session, request, tenant_ids, automatic=True)
