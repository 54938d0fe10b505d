"""Turns a control plane's rows into what rendering and the datastore drivers take."""

from dataclasses import replace
from functools import partial

from planeyard_core.control_planes.by_datastore import PlaneWithKeys
from planeyard_core.control_planes.effective import is_asleep, is_stopped_by_provider, pod_security_of, spec_of
from planeyard_core.control_planes.keys import open_keys
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Keys
from planeyard_core.platform.vault import Vault
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.pool import OpenDataStore
from planeyard_worker.drivers.registry import new_storage
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.render.resource import namespace_labels, render_namespace


def blueprint_of(plane: ControlPlaneRow, store: OpenDataStore, owner: Document | None = None) -> Blueprint:
    storage = new_storage(plane.datastore.name, store.access, plane.storage_name, plane.storage_user)
    overrides = {resource: access.endpoints for resource, access in store.overrides.items()}
    return Blueprint(
        tenant_id=plane.id,
        namespace=plane.namespace,
        name=plane.resource_name,
        spec=spec_of(plane),
        owner=owner or {},
        storage=replace(storage, overrides=overrides),
        pod_security=pod_security_of(plane),
        node_ports=plane.node_ports,
        stopped=is_asleep(plane) or is_stopped_by_provider(plane),
        images=plane.images,
        probes_blocked=plane.probes_blocked,
        worker_cidrs=plane.cluster.settings.get("workerCidrs", ()),
        is_rehearsal=plane.is_rehearsal,
        lacks_watch_progress=plane.datastore.lacks_watch_progress,
    )


def namespace_of(plane: ControlPlaneRow) -> Document:
    labels = namespace_labels(spec_of(plane), plane.cluster.settings.get("namespaceLabels", {}))
    return render_namespace(
        plane.id,
        plane.namespace,
        pod_security_of(plane),
        labels,
        is_warm=plane.tenant is None and not plane.is_rehearsal,
    )


def storage_of(
    plane: ControlPlaneRow, blueprint: Blueprint, keys: Keys | None = None, cluster: Applier | None = None
) -> TenantStorage:
    """Describes the control plane's storage for its driver. Without `keys`, the result has no credentials."""
    names = TenantStorage(
        plane.storage_name,
        plane.storage_user,
        provisioned=plane.storage_ready_at is not None,
        has_served=plane.first_ready_at is not None,
        cluster=cluster,
        blueprint=blueprint,
    )
    if keys is None:
        return names
    (identity, leaves), api = keys, None
    if plane.service_url and (admin := leaves.get(LeafName.SUPER_ADMIN)):
        api = partial(
            tenant_client,
            plane.service_url,
            plane.server_name or blueprint.service_name,
            identity.ca_bundle,
            admin.pair,
        )
    certificate = blueprint.storage.client_certificate(leaves.get(LeafName.DATASTORE))
    return replace(names, password=identity.datastore_password, certificate=certificate, api=api)


def storage_with_login(rows: PlaneWithKeys, store: OpenDataStore, vault: Vault) -> TenantStorage:
    return storage_of(rows.plane, blueprint_of(rows.plane, store), open_keys(rows.keys, vault))
