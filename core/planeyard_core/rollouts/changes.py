"""Checks a rollout's request, and makes its change to one tenant, through the same code as a caller's request."""

from collections.abc import Collection, Iterator
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.clusters.isolation import NOT_ISOLATED
from planeyard_core.clusters.repository import living_clusters
from planeyard_core.control_planes.effective import spec_of, version_left_running
from planeyard_core.control_planes.placement import other_store
from planeyard_core.datastores.repository import available_datastores, public_spec
from planeyard_core.datastores.rules import why_not_copyable
from planeyard_core.errors import FieldError, PlaneyardError, UnavailableError, WrongStateError, not_available
from planeyard_core.models.conditions import PAUSED
from planeyard_core.models.merge import merge
from planeyard_core.operations.repository import newest_operation
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.named import living
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import no_such_project
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.rollouts.repository import finish
from planeyard_core.rollouts.schemas import RolloutChange, RolloutCreate, Selector, TenantProgress
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow
from planeyard_core.spec.rules.common import version_numbers
from planeyard_core.tenants.refresh import next_plan
from planeyard_core.tenants.relocation import relocate
from planeyard_core.tenants.repository import require_living
from planeyard_core.tenants.schemas import TenantSettings
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import TenantWriter, require_editable
from planeyard_core.versions.repository import available_versions
from planeyard_core.workflows.repository import require_no_workflow
from planeyard_core.workflows.schemas import TransferOptions

# These refusals may pass, so the tenant waits. After any other it is skipped.
_PASSING = {
    *("OperationInProgress", "ClusterDown", "DataStoreDown"),
    *("NoRoom", "NodePortsExhausted", "DataStoreOutOfReach", NOT_ISOLATED),
}


def request_faults(session: Session, request: RolloutCreate) -> Iterator[FieldError]:
    """A name that nothing has is refused, or a slip in a selector would look like a rollout that is done."""
    clusters, change, selector = living_clusters(session), request.change, request.selector
    stores, plans = (
        available_datastores(session),
        list(session.scalars(living(PlanRow).with_only_columns(PlanRow.name))),
    )
    names = [cluster.name for cluster in clusters]
    offered: dict[str, tuple[str | None, Collection[str]]] = {
        "change.version": (change.version, available_versions(session)),
        "change.plan": (change.plan, plans),
        "change.dataStore": (change.data_store, stores),
        "change.cluster": (change.cluster, names),
        "selector.plan": (selector.plan, plans),
        "selector.dataStore": (selector.data_store, stores),
        "selector.cluster": (selector.cluster, names),
        "selector.region": (selector.region, {cluster.region for cluster in clusters if cluster.region}),
    }
    for field, (name, choices) in offered.items():
        if name and name not in choices:
            yield not_available(field, name, choices)
    if selector.project and not session.scalar(living(ProjectRow).filter_by(name=selector.project)):
        yield no_such_project(selector.project)._replace(field="selector.project")
    if selector.tenant_ids:
        known = set(session.scalars(select(TenantRow.id).where(TenantRow.id.in_(selector.tenant_ids))))
        for index, tenant_id in enumerate(selector.tenant_ids):
            if tenant_id not in known:
                yield FieldError(f"selector.tenantIds[{index}]", "is not the id of a tenant")
    if request.rehearse and change.moves_tenants:
        yield FieldError("rehearse", "is for a version, a refresh or a plan; a move or a relocation undoes itself")


def make_change(session: Session, vault: Vault, rollout: RolloutRow, member: RolloutTenantRow, row: TenantRow) -> bool:
    """Returns False if the tenant needs no change. After a refusal the transaction must be rolled back.

    One that has failed takes its version or its plan anew, since that may have been mended meanwhile.
    """
    change, selector = RolloutChange.parse(rollout.change), Selector.parse(rollout.selector)
    plane, writer, is_retry = row.control_plane, TenantWriter(session, vault), member.operation_id is not None
    require_living(row)
    if plane.admitted_at is None:
        raise WrongStateError("TenantNeverReady", "The tenant's resource has never had a valid spec.")
    if any(condition["type"] == PAUSED for condition in plane.conditions) and not plane.cluster.is_down:
        raise WrongStateError("TenantPaused", "The tenant's resource has the annotation that pauses it.")
    _require_idle(session, row, change)
    if change.refresh:
        writer.refresh(row)
        return True
    require_editable(row)
    if change.version:
        return _upgrade(writer, rollout, row, change.version, is_retry=is_retry)
    if change.plan:
        plan = next_plan(session, row, change.plan) or (row.plan if is_retry else None)
        return writer.edit(row, TenantSettings.parse(writer.settings_of(row)), OperationKind.UPDATE, new_plan=plan)
    is_about_source = change.leave or (selector.cluster if change.relocates else selector.data_store)
    if is_about_source and has_change(change, member, row):
        return False
    if change.relocates:
        if needs_change := change.cluster != plane.cluster.name:
            relocate(session, row, change.cluster, accept_new_endpoint=change.accept_new_endpoint)
        return needs_change
    if change.data_store == plane.datastore.name:
        return False
    if cause := why_not_copyable(spec_of(plane), public_spec(plane.datastore).driver):
        raise WrongStateError("NotCopyable", f"The tenant {cause}.")
    target = change.data_store or other_store(session, plane, row.plan).name
    settings = TenantSettings.parse(merge(writer.settings_of(row), {"spec": {"dataStore": target}}))
    return writer.edit(row, settings, OperationKind.UPDATE, TransferOptions(change.accept_client_restart))


def has_change(change: RolloutChange, member: RolloutTenantRow, row: TenantRow) -> bool:
    """Nothing can take a refresh back, so a tenant always has that."""
    plane = row.control_plane
    if change.version:
        return version_numbers(spec_of(plane).kubernetes.version) >= version_numbers(change.version)
    if change.moves_tenants:
        return member.source_id not in (plane.cluster.id, plane.datastore.id)
    return change.plan in (None, row.plan.name)


def _require_idle(session: Session, row: TenantRow, change: RolloutChange) -> None:
    """What a customer has asked for ends first, and so does an outage, during which no change could be checked."""
    plane = row.control_plane
    require_no_workflow(session, row)
    if plane.datastore.fault_reason and (change.relocates or not change.moves_tenants):
        cause = f"Its datastore '{plane.datastore.name}' is not ready ({plane.datastore.fault_reason})."
        raise WrongStateError("DataStoreDown", cause)
    if plane.cluster.is_down:
        if not change.relocates:
            raise WrongStateError("ClusterDown", f"Its cluster '{plane.cluster.name}' is down.")
    elif not (operation := newest_operation(session, row)).state.ended:
        raise WrongStateError("OperationInProgress", f"The tenant's {operation.kind} is under way.")


def _upgrade(writer: TenantWriter, rollout: RolloutRow, row: TenantRow, version: str, *, is_retry: bool) -> bool:
    present, wanted = version_numbers(spec_of(row.control_plane).kubernetes.version), version_numbers(version)
    if rollout.automatic and not (row.plan.auto_upgrade if row.auto_upgrade is None else row.auto_upgrade):
        raise WrongStateError("AutoUpgradeOff", "The tenant's autoUpgrade has been turned off.")
    if rollout.automatic and present[:2] != wanted[:2]:
        return False
    # Going back to the version that still serves undoes a failed upgrade. Any other step back is taken for a slip.
    if present > wanted and version != version_left_running(row.control_plane):
        raise WrongStateError("AlreadyNewer", "The tenant has a newer version, and a rollout downgrades none.")
    if needs_change := present != wanted or is_retry:
        writer.upgrade(row, version)
    return needs_change


def note_refusal(member: RolloutTenantRow, error: PlaneyardError) -> None:
    if isinstance(error, UnavailableError) or error.reason in _PASSING:
        seconds = 2 if error.reason == "OperationInProgress" else 15
        member.state, member.reason, member.message = TenantProgress.WAITING, error.reason, error.message
        member.retry_at = utc_now() + timedelta(seconds=seconds)
    else:
        finish(member, TenantProgress.SKIPPED, error.reason, error.message)


def note_unneeded(member: RolloutTenantRow) -> None:
    finish(member, TenantProgress.SKIPPED, "AlreadyDone", "The tenant needs no change.")
