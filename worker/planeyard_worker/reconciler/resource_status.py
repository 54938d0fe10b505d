"""Writes what a pass found into the TenantControlPlane's status, in the format that Kamaji's clients read."""

from datetime import datetime
from typing import Any

from pydantic import ValidationError

from planeyard_core.models import resource
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import READY, update_conditions
from planeyard_core.network import host_port
from planeyard_worker.reconciler.state import Findings, Pass
from planeyard_worker.render.blueprint import NAME_LABEL, Blueprint
from planeyard_worker.render.secrets import Part, Secrets, checksum_of


def report_to_resource(current: Pass) -> None:
    found, live = current.found, current.found.resource
    if live is None:
        return
    try:
        old = resource.TenantControlPlaneStatus.model_validate(live.get("status", {}))
    except ValidationError:
        old = resource.TenantControlPlaneStatus()
    changes: dict[str, Any] = {
        "conditions": update_conditions(old.conditions, found.verdicts, current.now),
        "kubernetes_resources": _kubernetes_resources(current, old),
    }
    if found.blueprint and found.address and found.secrets and found.deployment:
        changes["observed_generation"] = live["metadata"]["generation"]
        changes["control_plane_endpoint"] = host_port(found.address, found.blueprint.port)
        changes |= _secret_statuses(found.blueprint, found.secrets, old, current.now.replace(microsecond=0))
    status = old.model_copy(update=changes).model_dump(mode="json", exclude_none=True)
    current.cluster.replace(live, "status", status)


def _kubernetes_resources(current: Pass, old: resource.TenantControlPlaneStatus) -> resource.KubernetesResourcesStatus:
    found, blueprint = current.found, current.found.blueprint
    running = current.tenant.running_version
    if blueprint and found.verdicts[READY].holds:
        running = blueprint.spec.kubernetes.version
    version = resource.VersionStatus(version=running, status=_state(found, ever_ready=running is not None))
    if not (blueprint and found.deployment):
        unchanged = dict(old.kubernetes_resources or ())
        return resource.KubernetesResourcesStatus(**unchanged | {"version": version})
    return resource.KubernetesResourcesStatus(
        version=version,
        deployment=_deployment_status(blueprint, found.deployment.get("status", {})),
        service=resource.ServiceStatus(name=blueprint.name, namespace=blueprint.namespace, port=blueprint.port),
    )


def _state(found: Findings, *, ever_ready: bool) -> resource.VersionState:
    if found.asleep:
        return "Sleeping"
    if found.verdicts[READY].holds:
        return "Ready"
    if not ever_ready:
        return "Provisioning"
    # Cluster API counts Upgrading as serving, which is true of any rollout that has a ready pod.
    has_ready_pod = found.deployment and found.deployment.get("status", {}).get("readyReplicas")
    return "Upgrading" if has_ready_pod and not found.retry else "NotReady"


def _deployment_status(blueprint: Blueprint, status: Document) -> resource.DeploymentStatus:
    counts = ("replicas", "readyReplicas", "availableReplicas", "updatedReplicas", "unavailableReplicas")
    return resource.DeploymentStatus.model_validate(
        {
            "name": blueprint.name,
            "namespace": blueprint.namespace,
            "selector": f"{NAME_LABEL}={blueprint.name}",
        }
        | {name: status.get(name, 0) for name in ("observedGeneration", *counts)}
    )


def _secret_statuses(
    blueprint: Blueprint, secrets: Secrets, old: resource.TenantControlPlaneStatus, now: datetime
) -> dict[str, Any]:
    earlier = [value for group in (old.certificates, old.kubeconfig, old.storage) for _, value in group or ()]
    written_at = {entry.checksum: entry.last_update for entry in earlier if isinstance(entry, resource.SecretStatus)}

    def of(part: Part) -> resource.SecretStatus:
        checksum = checksum_of(secrets[part])
        return resource.SecretStatus(
            secret_name=blueprint.secret_name(part),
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
            driver=storage.driver,
            data_store_name=storage.datastore,
            config=resource.StorageConfigStatus(secret_name=config.secret_name, checksum=config.checksum),
            setup=resource.StorageSetupStatus(storage_schema=storage.name, user=storage.name),
            certificate=of(Part.DATASTORE_CERTIFICATE),
        ),
    }
