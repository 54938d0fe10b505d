"""From a tenant's rows to what rendering and the datastore drivers take."""

from dataclasses import replace
from functools import partial

from planeyard_core.control_planes.tables import IDENTITY, LEAVES, TenantKeysRow
from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Leaves
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.repository import is_stopped_by_provider, pod_security_of, spec_of
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.registry import new_storage
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import LeafName


def open_keys(keys: TenantKeysRow, vault: Vault) -> tuple[Identity, Leaves]:
    leaves = vault.open(LEAVES, keys.tenant_id, keys.sealed_leaves) if keys.sealed_leaves else {}
    return vault.open(IDENTITY, keys.tenant_id, keys.sealed_identity), leaves


def blueprint_of(tenant: TenantRow, access: StoreAccess, owner: Document | None = None) -> Blueprint:
    return Blueprint(
        tenant_id=tenant.id,
        namespace=tenant.namespace,
        name=tenant.resource_name,
        spec=spec_of(tenant),
        owner=owner or {},
        storage=new_storage(tenant.datastore.name, access, tenant.storage_name, tenant.storage_user),
        pod_security=pod_security_of(tenant),
        node_ports=tenant.node_ports,
        stopped=tenant.asleep or is_stopped_by_provider(tenant),
        images=tenant.images,
        probes_blocked=tenant.probes_blocked,
    )


def storage_of(tenant: TenantRow, blueprint: Blueprint, keys: tuple[Identity, Leaves] | None = None) -> TenantStorage:
    """Without `keys` it has no login of the tenant's."""
    names = TenantStorage(
        tenant.storage_name,
        tenant.storage_user,
        provisioned=tenant.storage_ready_at is not None,
        has_served=tenant.first_ready_at is not None,
        blueprint=blueprint,
    )
    if keys is None:
        return names
    (identity, leaves), api = keys, None
    if tenant.service_url and (admin := leaves.get(LeafName.SUPER_ADMIN)):
        api = partial(tenant_client, tenant.service_url, blueprint.service_name, identity.ca_bundle, admin.pair)
    certificate = blueprint.storage.client_certificate(leaves.get(LeafName.DATASTORE))
    return replace(names, password=identity.datastore_password, certificate=certificate, api=api)
