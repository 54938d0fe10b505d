"""Lists the components, and gathers what they add to a control plane."""

from dataclasses import replace

from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Keys
from planeyard_worker.components.admin_kubeconfig import AdminKubeconfig
from planeyard_worker.components.apiserver import ApiServer
from planeyard_worker.components.apiserver_config import ApiServerConfig
from planeyard_worker.components.apiserver_proxy.on_nodes import ProxyOnNodes
from planeyard_worker.components.apiserver_proxy.sidecar import ProxySidecar
from planeyard_worker.components.authorities import Authorities
from planeyard_worker.components.component import Component
from planeyard_worker.components.controller_manager import ControllerManager
from planeyard_worker.components.coredns import CoreDnsAddon
from planeyard_worker.components.datastore_login import DataStoreLogin
from planeyard_worker.components.kine import Kine
from planeyard_worker.components.konnectivity.agent import KonnectivityAgent
from planeyard_worker.components.konnectivity.server import KonnectivityServer
from planeyard_worker.components.kube_proxy import KubeProxyAddon
from planeyard_worker.components.kubeadm import Kubeadm
from planeyard_worker.components.rehearsal import Rehearsal
from planeyard_worker.components.scheduler import Scheduler
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import COMPONENT_LABEL, Blueprint
from planeyard_worker.render.certificates import IssuerAndSubject
from planeyard_worker.render.secrets import Secrets
from planeyard_worker.render.tenant_objects import parts

# Containers, and the objects inside the tenant, are rendered in this order.
COMPONENTS: tuple[Component, ...] = (
    Authorities(),
    AdminKubeconfig(),
    DataStoreLogin(),
    Kine(),
    ApiServer(),
    ApiServerConfig(),
    Scheduler(),
    ControllerManager(),
    Kubeadm(),
    CoreDnsAddon(),
    KubeProxyAddon(),
    KonnectivityServer(),
    KonnectivityAgent(),
    ProxySidecar(),
    ProxyOnNodes(),
    Rehearsal(),
)


def enabled_components(blueprint: Blueprint) -> list[Component]:
    return [component for component in COMPONENTS if component.is_enabled(blueprint)]


def wanted_leaves(blueprint: Blueprint, addresses: Addresses, identity: Identity) -> dict[str, IssuerAndSubject]:
    return {
        name: wanted
        for component in enabled_components(blueprint)
        for name, wanted in component.certificates(blueprint, addresses, identity).items()
    }


def render_secrets(blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
    return {
        part: secret
        for component in enabled_components(blueprint)
        for part, secret in component.secrets(blueprint, addresses, keys).items()
    }


def render_config_maps(blueprint: Blueprint, addresses: Addresses) -> dict[str, Document]:
    """Returns the ConfigMaps, keyed by the value of their component label."""
    rendered = (item for one in enabled_components(blueprint) for item in one.config_maps(blueprint, addresses))
    return {item["metadata"]["labels"][COMPONENT_LABEL]: item for item in rendered}


def render_tenant_objects(
    blueprint: Blueprint, addresses: Addresses, ca_bundle: str, serving: str | None
) -> list[Document]:
    """Renders the objects inside the tenant.

    `serving` is the version that an API server may still run during an upgrade. Nothing on a node may be newer than
    that.
    """
    spec = blueprint.spec
    kubernetes = spec.kubernetes.model_copy(update={"version": serving or spec.kubernetes.version})
    on_nodes = replace(blueprint, spec=spec.model_copy(update={"kubernetes": kubernetes}))
    objects: list[Document] = []
    for component in enabled_components(blueprint):
        if component.addon:
            items = component.tenant_objects(on_nodes, addresses, ca_bundle)
            objects += (parts.labelled(item, {parts.ADDON_LABEL: component.addon}) for item in items)
        else:
            objects += component.tenant_objects(blueprint, addresses, ca_bundle)
    return objects
