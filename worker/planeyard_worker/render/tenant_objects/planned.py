"""Renders a plan's manifests for one tenant."""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

from planeyard_core.models.base import Document
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.plans.manifests import Mode, Values, filled, identity_of
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint

MANIFEST_LABEL = "planeyard.io/manifest"
# Other objects go into these, or are of the kinds that these define.
_FIRST = ("Namespace", "CustomResourceDefinition")


class PlannedObject(NamedTuple):
    identity: str
    mode: Mode
    manifest: Document
    digest: str


def values_of(blueprint: Blueprint, addresses: Addresses) -> Values:
    network = blueprint.spec.network_profile
    return Values(
        tenant_id=str(blueprint.tenant_id),
        endpoint=f"https://{addresses.public}",
        endpoint_host=addresses.public_host,
        endpoint_port=str(addresses.public_port),
        cluster_domain=network.cluster_domain,
        pod_cidr=network.pod_cidr,
        pod_cidrs=",".join(network.pod_cidrs),
        service_cidr=network.service_cidr,
        service_cidrs=",".join(network.service_cidrs),
        dns_service_ip=network.dns_service_ips[0],
    )


def render_planned(objects: Iterable[tuple[Mode, Document]], values: Values) -> list[PlannedObject]:
    """Returns them in the order in which they can be applied."""
    texts, rendered = values.document(), []
    for mode, item in objects:
        manifest = _applicable(filled(item, texts), mode)
        digest = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()[:16]
        rendered.append(PlannedObject(identity_of(manifest), mode, manifest, digest))
    return sorted(rendered, key=lambda one: one.manifest["kind"] not in _FIRST)


def _applicable(item: Document, mode: Mode) -> Document:
    """Keeps only what a client can set, since the manifest may have been saved from a cluster."""
    given = item["metadata"]
    metadata = {key: given[key] for key in ("name", "namespace", "annotations", "finalizers") if given.get(key)}
    metadata["labels"] = (given.get("labels") or {}) | {MANIFEST_LABEL: mode}
    manifest = {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}
    # The server moves `stringData` into `data`, where a change would not show as one of our fields.
    if (item["apiVersion"], item["kind"]) == ("v1", "Secret") and (texts := manifest.pop("stringData", None)):
        manifest["data"] = (manifest.get("data") or {}) | {key: encode(text) for key, text in texts.items()}
    return manifest
