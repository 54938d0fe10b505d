"""From a tenant's rows to what rendering and the datastore drivers take."""

from dataclasses import replace
from functools import partial

from planeyard_core.control_planes.effective import is_stopped_by_provider, pod_security_of, spec_of
from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Leaves
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.registry import new_storage
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import LeafName


def blueprint_of(tenant: TenantRow, access: StoreAccess, owner: Document | None = None) -> Blueprint:
    return Blueprint(
        tenant_id=tenant.id,
        namespace=tenant.control_plane.namespace,
        name=tenant.control_plane.resource_name,
        spec=spec_of(tenant.control_plane),
        owner=owner or {},
        storage=new_storage(
            tenant.control_plane.datastore.name,
            access,
            tenant.control_plane.storage_name,
            tenant.control_plane.storage_user,
        ),
        pod_security=pod_security_of(tenant.control_plane),
        node_ports=tenant.control_plane.node_ports,
        stopped=tenant.asleep or is_stopped_by_provider(tenant.control_plane),
        images=tenant.control_plane.images,
        probes_blocked=tenant.control_plane.probes_blocked,
    )


def storage_of(tenant: TenantRow, blueprint: Blueprint, keys: tuple[Identity, Leaves] | None = None) -> TenantStorage:
    """Without `keys` it has no login of the tenant's."""
    names = TenantStorage(
        tenant.control_plane.storage_name,
        tenant.control_plane.storage_user,
        provisioned=tenant.control_plane.storage_ready_at is not None,
        has_served=tenant.control_plane.first_ready_at is not None,
        blueprint=blueprint,
    )
    if keys is None:
        return names
    (identity, leaves), api = keys, None
    if tenant.control_plane.service_url and (admin := leaves.get(LeafName.SUPER_ADMIN)):
        api = partial(
            tenant_client, tenant.control_plane.service_url, blueprint.service_name, identity.ca_bundle, admin.pair
        )
    certificate = blueprint.storage.client_certificate(leaves.get(LeafName.DATASTORE))
    return replace(names, password=identity.datastore_password, certificate=certificate, api=api)
