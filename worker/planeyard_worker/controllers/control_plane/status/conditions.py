"""Works out a control plane's conditions from its rows and from what a pass has observed. Nothing here does I/O."""

from datetime import datetime

from planeyard_core.control_planes.effective import (
    is_asleep,
    is_stopped_by_provider,
    quota_level_of,
    quota_of,
    spec_of,
    suspension_of,
)
from planeyard_core.control_planes.kamaji_pods import kamaji_pods_of
from planeyard_core.control_planes.overrides import has_its_overrides
from planeyard_core.control_planes.quota import HELD_BACK, QuotaLevel, quota_condition
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.conditions import (
    ADOPTED,
    AUTHENTICATION_READY,
    AUTHORITIES_VALID,
    DATASTORE_READY,
    MANIFESTS_APPLIED,
    ON_DATASTORE,
    PAUSED,
    REACHABLE_FROM_PODS,
    READY,
    ROUTE_READY,
    SECRETS_ENCRYPTED,
    SPEC_ACCEPTED,
    TENANT_OBJECTS_READY,
    WITHIN_QUOTA,
    WRITES_ALLOWED,
    ConditionState,
)
from planeyard_core.models.merge import at_path
from planeyard_core.models.serving import STILL_SERVES
from planeyard_core.operations.tables import OperationRow
from planeyard_core.pki.identity import Identity, KeyTarget
from planeyard_core.pki.rotation import EXPIRES_SOON
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_worker.controllers.control_plane.state import Observed, ObservedInside
from planeyard_worker.controllers.control_plane.status.routes import reachable_from_pods, route_ready
from planeyard_worker.drivers.errors import WRITES_REFUSED
from planeyard_worker.kube.errors import NotOursError
from planeyard_worker.kube.pods import ready_replicas
from planeyard_worker.workflows.registry import table_of

Conditions = dict[str, ConditionState | None]
"""A condition that is not named stays as it was, and None removes one."""

LOAD_BALANCER_PENDING = ConditionState(False, "LoadBalancerPending", "The Service has no load balancer yet.")


def conditions_of(
    plane: ControlPlaneRow,
    workflow: WorkflowRow | None,
    operation: OperationRow | None,
    observed: Observed,
    now: datetime,
) -> Conditions:
    """Returns the conditions that the pass has got far enough to judge."""
    states: Conditions = {READY: ready_condition(plane, workflow, observed)}
    if observed.is_paused is False:
        states[PAUSED] = None
    if observed.spec_refusal:
        states[SPEC_ACCEPTED] = ConditionState(False, "InvalidSpec", observed.spec_refusal)
    elif observed.spec_warnings is not None:
        remarks = "".join(f" {warning}." for warning in observed.spec_warnings)
        states[SPEC_ACCEPTED] = ConditionState(True, "Accepted", f"The spec is valid.{remarks}")
    if observed.resource and plane.admitted_at and plane.phase != Phase.DELETING:
        states[ON_DATASTORE] = None if workflow else _on_datastore(plane, operation)
    if observed.keys:
        states[AUTHORITIES_VALID] = _authorities_valid(observed.keys.identity, now)
    if observed.secrets:
        states[ADOPTED] = _adopted(plane)
        quota = quota_of(plane)
        states[WITHIN_QUOTA] = quota_condition(quota_level_of(plane), quota) if quota else None
        states[WRITES_ALLOWED] = HELD_BACK if plane.held_until else None
    if observed.storage_error or observed.storage_provisioned:
        states[DATASTORE_READY] = _datastore_ready(observed)
    if observed.route_fault or observed.routes_written:
        states[ROUTE_READY] = route_ready(observed)
    if observed.inside.was_reconciled:
        states[TENANT_OBJECTS_READY] = _tenant_objects_ready(observed.inside)
        states[SECRETS_ENCRYPTED] = observed.inside.encryption
        states[REACHABLE_FROM_PODS] = reachable_from_pods(observed)
        states[MANIFESTS_APPLIED], states[AUTHENTICATION_READY] = (
            observed.inside.manifests,
            observed.inside.authentication,
        )
    return states


def ready_condition(plane: ControlPlaneRow, workflow: WorkflowRow | None, observed: Observed) -> ConditionState:
    ready = _readiness(plane, workflow, observed)
    if ready.holds or (workflow and ready == table_of(workflow).condition):
        return ready
    return ready._replace(message=STILL_SERVES + ready.message) if _still_serves(plane, workflow, observed) else ready


def _still_serves(plane: ControlPlaneRow, workflow: WorkflowRow | None, observed: Observed) -> bool:
    """The API server may have been asked early in the pass, so its answer counts only if no pod is being stopped."""
    # The workers may come in by the Service while the way that users take is closed.
    is_cut_off = observed.lacks_load_balancer or observed.route_fault
    if is_cut_off or not (observed.inside.serves and plane.first_ready_at) or plane.phase == Phase.DELETING:
        return False
    if observed.storage_error and observed.storage_error.reason in WRITES_REFUSED:
        return False
    if observed.deployment is None:
        return not (workflow or is_stopped_by_provider(plane))
    is_recreating = at_path(observed.deployment, "spec.strategy.type") == "Recreate" and not observed.is_rolled_out
    return observed.wants_pods and ready_replicas(observed.deployment) > 0 and not is_recreating


def _readiness(plane: ControlPlaneRow, workflow: WorkflowRow | None, observed: Observed) -> ConditionState:
    if observed.interruption:
        return observed.interruption
    if observed.removal.erased:
        return ConditionState(False, "Deleted", "Nothing of the tenant is left.")
    if until := observed.removal.retained_until:
        message = f"It can be undeleted until {until:%Y-%m-%d %H:%M} UTC, and is then erased."
        return ConditionState(False, "Retained", message)
    ready = _at_rest(plane) if observed.is_at_rest else _serving(plane, observed)
    return table_of(workflow).condition if workflow and (ready.holds or observed.is_at_rest) else ready


def _serving(plane: ControlPlaneRow, observed: Observed) -> ConditionState:
    assert observed.rollout
    ready, storage = (
        _answers(plane, observed) if observed.rollout.holds else observed.rollout,
        _datastore_ready(observed),
    )
    if ready.holds and storage.reason not in WRITES_REFUSED:
        return LOAD_BALANCER_PENDING if observed.lacks_load_balancer else observed.route_fault or ready
    return ready if storage.holds else storage


def _answers(plane: ControlPlaneRow, observed: Observed) -> ConditionState:
    assert observed.way_in
    url = observed.way_in[0]
    if error := observed.inside.unreachable.get(url):
        return ConditionState(False, "ApiServerUnreachable", f"The API server cannot be used at {url}: {error}.")
    # The tenant's owner can break what is inside it, so only the first Ready waits for that.
    if observed.inside.error and plane.is_starting:
        return _tenant_objects_ready(observed.inside)
    if observed.inside.is_admin_unconfirmed:
        return ConditionState(False, "PodsStarting", "A replica does not accept the admin kubeconfig yet.")
    return ConditionState(
        True,
        "Ready",
        f"The control plane answers {'at its endpoint' if observed.way_in[1] else 'through its Service'}.",
    )


def _at_rest(plane: ControlPlaneRow) -> ConditionState:
    if (suspension := suspension_of(plane)) is not None:
        return ConditionState(False, "Suspended", f"The provider has suspended the tenant. {suspension}".strip())
    if is_stopped_by_provider(plane):
        return quota_condition(QuotaLevel.STOPPED, str(quota_of(plane)))
    remedy = "Wake it." if is_asleep(plane) else "Wake it, or scale it up."
    return ConditionState(False, "Sleeping", f"The tenant has no pods. {remedy}")


def _on_datastore(plane: ControlPlaneRow, operation: OperationRow | None) -> ConditionState | None:
    """A resource goes on naming the target of a move that failed, so its owner has to be told."""
    cause = f" {operation.error_message}" if operation and operation.error_reason else ""
    if (wanted := spec_of(plane).data_store) == plane.datastore.name:
        elsewhere = ConditionState(False, "NotMoved", f"Its objects are not where dataStoreOverrides says.{cause}")
        return None if has_its_overrides(plane) else elsewhere
    return ConditionState(
        False, "NotMoved", f"The tenant is on '{plane.datastore.name}', and not on '{wanted}'.{cause}"
    )


def _adopted(plane: ControlPlaneRow) -> ConditionState | None:
    if not ((kamaji := kamaji_pods_of(plane)) and kamaji.is_kept):
        return None
    message = (
        "It runs the pods that Kamaji has made, without a NetworkPolicy or Planeyard's encryption of Secrets. "
        f"They are replaced at its next change or refresh, or else on {kamaji.kept_until:%Y-%m-%d}."
    )
    return ConditionState(True, "KamajiPodsKept", message)


def authority_expiries(identity: Identity) -> dict[str, datetime]:
    return {"ca": identity.cas[0].expires_at, "front-proxy-ca": identity.front_proxy_cas[0].expires_at}


def _authorities_valid(identity: Identity, now: datetime) -> ConditionState | None:
    """An old CA counts too, since nodes that still depend on it stop working when it expires."""
    soonest = min(ca.expires_at for ca in (*identity.cas, *identity.front_proxy_cas))
    is_rotating = KeyTarget.CA in identity.overlaps
    advice = "Move its nodes to the new one, and complete the rotation." if is_rotating else "Start its rotation."
    message = f"A CA of the tenant expires on {soonest:%Y-%m-%d}. {advice}"
    return ConditionState(False, "CaExpiring", message) if soonest - now < EXPIRES_SOON else None


def _datastore_ready(observed: Observed) -> ConditionState:
    if error := observed.storage_error:
        return ConditionState(False, error.reason, str(error))
    return ConditionState(True, "Provisioned", "The tenant's storage is in place.")


def _tenant_objects_ready(inside: ObservedInside) -> ConditionState:
    if (error := inside.error) is None:
        return ConditionState(True, "Applied", "Our objects in the tenant are in place.")
    if isinstance(error, NotOursError):
        message = f"The tenant's owner made {error}. Remove it, or turn the addon off."
        return ConditionState(False, "AddonNameTaken", message)
    return ConditionState(False, "TenantObjectsBlocked", f"The tenant does not take our objects. {inside.cause}")
