"""All that a tenant is given, apart from the bindings of its credentials."""

from dataclasses import replace

from planeyard_core.models.base import Document
from planeyard_core.spec.addons import AddonsSpec
from planeyard_worker.addons import parts
from planeyard_worker.addons.core_dns import render_core_dns
from planeyard_worker.addons.endpoints import render_endpoints
from planeyard_worker.addons.joining import render_joining
from planeyard_worker.addons.konnectivity import render_konnectivity
from planeyard_worker.addons.kube_proxy import render_kube_proxy
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint


def render_inside(blueprint: Blueprint, addresses: Addresses, ca_bundle: str, serving: str | None) -> list[Document]:
    """`serving` is the version that some API server may still be of. Nothing on a node may be newer than that."""
    spec = blueprint.spec
    shared = [*render_endpoints(addresses.advertised, blueprint.port), *render_joining(blueprint, addresses, ca_bundle)]
    kubernetes = spec.kubernetes.model_copy(update={"version": serving or spec.kubernetes.version})
    running, on = (
        replace(blueprint, spec=spec.model_copy(update={"kubernetes": kubernetes})),
        spec.addons or AddonsSpec(),
    )
    addons = {
        "coreDNS": render_core_dns(running, on.core_dns) if on.core_dns else [],
        "kubeProxy": render_kube_proxy(running, addresses, on.kube_proxy) if on.kube_proxy else [],
        "konnectivity": render_konnectivity(running, addresses, on.konnectivity) if on.konnectivity else [],
    }
    return shared + [
        parts.labelled(item, {parts.ADDON_LABEL: name}) for name, items in addons.items() for item in items
    ]
