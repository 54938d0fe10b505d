"""Writes what a pass has observed into the TenantControlPlane's status, in the format that Kamaji's clients read."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from planeyard_core.control_planes.effective import is_stopped_by_provider
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import READY, SPEC_ACCEPTED, Condition, ConditionState, update_conditions
from planeyard_core.network import host_port
from planeyard_core.spec import resource
from planeyard_core.spec.reserved import API_SERVER_PORT_NAME
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.components.kubeadm import KUBEADM_CONFIG
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.controllers.control_plane.status.addons import inside_status
from planeyard_worker.controllers.control_plane.status.conditions import Conditions
from planeyard_worker.controllers.control_plane.status.exposure import route_status, service_status
from planeyard_worker.kube.events import Event
from planeyard_worker.kube.pods import ready_replicas
from planeyard_worker.render.blueprint import NAME_LABEL, Blueprint
from planeyard_worker.render.secrets import Part, Secrets, checksum_of
from planeyard_worker.workflows.registry import TABLES, table_of

# These reasons are part of an ordinary change, so their events are not warnings.
_ORDINARY = {"PodsStarting", "OldPodsStopping", "Sleeping", "RoutePending", "LoadBalancerPending"}
_ORDINARY |= {table.condition.reason for table in TABLES}


def report_to_resource(current: Pass, ready: ConditionState, states: Conditions, *, has_failed: bool) -> None:
    observed, live = current.observed, current.observed.resource
    if live is None:
        return
    try:
        old = resource.TenantControlPlaneStatus.model_validate(live.get("status", {}))
    except ValidationError:
        # This is Kamaji's, which its clients go on reading until a pass has seen enough to replace all of it.
        if current.plane.kamaji_pods and not (observed.secrets and observed.deployment):
            return
        old = resource.TenantControlPlaneStatus()
    changes: dict[str, Any] = {
        "conditions": update_conditions(old.conditions, states, current.now),
        "kubernetes_resources": _kubernetes_resources(current, old, _state(current, ready, has_failed=has_failed)),
    }
    if current.plane.tenant and current.operation and current.plane.admitted_at:
        changes["tenant"] = _recorded(current.plane.tenant, current.operation.id)
    if observed.blueprint and observed.addresses and observed.secrets and observed.deployment:
        now = current.now.replace(microsecond=0)
        if observed.spec_refusal is None:
            changes["observed_generation"] = live["metadata"]["generation"]
        changes["control_plane_endpoint"] = host_port(observed.addresses.host, observed.blueprint.port)
        changes["kubeadmconfig"] = _kubeadm_status(observed.config_maps[KUBEADM_CONFIG], old.kubeadmconfig, now)
        changes |= _secret_statuses(observed.blueprint, observed.secrets, old, now) | inside_status(observed, old, now)
    status = old.model_copy(update=changes).model_dump(mode="json", exclude_none=True)
    current.cluster.replace(live, "status", status)
    observed.events += _news(old.conditions, changes["conditions"])


def _recorded(tenant: TenantRow, operation_id: UUID) -> resource.RecordedTenant:
    same = ("id", "generation", "revision", "name", "external_id", "storage_quota", "deletion_protection")
    return resource.RecordedTenant(
        **{name: getattr(tenant, name) for name in same},
        operation_id=operation_id,
        project=tenant.project.name,
        project_id=tenant.project.id,
        project_external_id=tenant.project.external_id,
        plan=tenant.plan.name,
    )


def _news(old: list[Condition], new: list[Condition]) -> Iterator[Event]:
    """Yields an event for each new reason. A condition that starts out true gets none, except for Ready."""
    before = {condition.type: condition for condition in old}
    told = set()
    for condition in new:
        earlier, failing = before.get(condition.type), condition.status == "False"
        # Each invalid spec has its own errors, so a new message counts as a change too.
        same = earlier and earlier.reason == condition.reason
        same = same and earlier and (condition.type != SPEC_ACCEPTED or earlier.message == condition.message)
        if not same and (failing or earlier or condition.type == READY) and condition.reason not in told:
            told.add(condition.reason)
            yield Event(condition.reason, condition.message, warning=failing and condition.reason not in _ORDINARY)


def _kubernetes_resources(
    current: Pass, old: resource.TenantControlPlaneStatus, state: resource.VersionState
) -> resource.KubernetesResourcesStatus:
    observed, blueprint = current.observed, current.observed.blueprint
    # Cluster API waits for the version that it has asked for, which Kamaji shows for a sleeping tenant too.
    asleep_on = blueprint.spec.kubernetes.version if blueprint and state == "Sleeping" else None
    running = observed.version or asleep_on or current.plane.running_version
    version = resource.VersionStatus(version=running, status=state)
    if not (blueprint and observed.service and observed.deployment):
        unchanged = dict(old.kubernetes_resources or ())
        return resource.KubernetesResourcesStatus(**unchanged | {"version": version})
    return resource.KubernetesResourcesStatus(
        version=version,
        deployment=_deployment_status(blueprint, observed.deployment.get("status", {})),
        service=service_status(observed.service, blueprint.port),
        **route_status(observed, observed.routes.get(API_SERVER_PORT_NAME)),
    )


def _kubeadm_status(
    config: Document, old: resource.KubeadmConfigStatus | None, now: datetime
) -> resource.KubeadmConfigStatus:
    checksum = checksum_of(config)
    since = old.last_update if old and old.checksum == checksum else now
    return resource.KubeadmConfigStatus(configmap_name=config["metadata"]["name"], checksum=checksum, last_update=since)


def _state(current: Pass, ready: ConditionState, *, has_failed: bool) -> resource.VersionState:
    observed, ever_ready = current.observed, current.plane.first_ready_at or ready.holds
    if current.workflow and ever_ready:
        return table_of(current.workflow).resource_state
    if observed.is_at_rest and not is_stopped_by_provider(current.plane):
        return "Sleeping"
    if ready.holds:
        return "WriteLimited" if observed.blueprint and observed.blueprint.spec.blocked_writes else "Ready"
    if not ever_ready:
        return "Provisioning"
    # Cluster API counts Upgrading as serving, which is true of any rollout that has a ready pod.
    return "Upgrading" if ready_replicas(observed.deployment) and not has_failed else "NotReady"


def _deployment_status(blueprint: Blueprint, status: Document) -> resource.DeploymentStatus:
    counts = ("replicas", "readyReplicas", "availableReplicas", "updatedReplicas", "unavailableReplicas")
    return resource.DeploymentStatus.model_validate(
        {
            "name": blueprint.name,
            "namespace": blueprint.namespace,
            "selector": f"{NAME_LABEL}={blueprint.name}",
            "conditions": status.get("conditions"),
            "lastUpdate": max((c["lastUpdateTime"] for c in status.get("conditions", ())), default=None),
        }
        | {name: status.get(name, 0) for name in ("observedGeneration", *counts)}
    )


def _secret_statuses(
    blueprint: Blueprint, secrets: Secrets, old: resource.TenantControlPlaneStatus, now: datetime
) -> dict[str, Any]:
    earlier = [value for group in (old.certificates, old.kubeconfig, old.storage) for _, value in group or ()]
    written_at = {entry.checksum: entry.last_update for entry in earlier if isinstance(entry, resource.SecretStatus)}

    if old.storage:
        written_at[old.storage.setup.checksum] = old.storage.setup.last_update

    def of(part: Part) -> resource.SecretStatus:
        checksum = checksum_of(secrets[part])
        return resource.SecretStatus(
            secret_name=blueprint.name_of(part),
            checksum=checksum,
            last_update=written_at.get(checksum, now),
        )

    config, storage = of(Part.DATASTORE_CONFIG), blueprint.storage
    return {
        "certificates": resource.CertificatesStatus(
            ca=of(Part.CA),
            api_server=of(Part.API_SERVER),
            api_server_kubelet_client=of(Part.KUBELET_CLIENT),
            front_proxy_ca=of(Part.FRONT_PROXY_CA),
            front_proxy_client=of(Part.FRONT_PROXY_CLIENT),
            sa=of(Part.SERVICE_ACCOUNT),
        ),
        "kubeconfig": resource.KubeconfigsStatus(
            admin=of(Part.ADMIN_KUBECONFIG),
            controller_manager=of(Part.CONTROLLER_MANAGER_KUBECONFIG),
            scheduler=of(Part.SCHEDULER_KUBECONFIG),
        ),
        "storage": resource.StorageStatus(
            driver=storage.access.driver,
            data_store_name=storage.datastore,
            config=resource.StorageConfigStatus(secret_name=config.secret_name, checksum=config.checksum),
            setup=resource.StorageSetupStatus(
                storage_schema=storage.name, user=storage.user, checksum=config.checksum, last_update=config.last_update
            ),
            certificate=of(Part.DATASTORE_CERTIFICATE),
        ),
    }
