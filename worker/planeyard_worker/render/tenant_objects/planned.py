"""Renders a plan's manifests for one tenant."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from planeyard_core.models.base import Document
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.plans.manifests import Mode, Values, filled, identity_of, value_names_in
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint

MANIFEST_LABEL = "planeyard.io/manifest"
# Other objects go into these, or are of the kinds that these define.
_FIRST = ("Namespace", "CustomResourceDefinition")
_WITH_CA_BUNDLE = (
    "APIService",
    "CustomResourceDefinition",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
)
# Generators write a line break in base64 where a bundle is to be injected.
_EMPTY_BUNDLES = (("caBundle", ""), ("caBundle", "Cg=="))


class PlannedObject(NamedTuple):
    identity: str
    mode: Mode
    manifest: Document
    digest: str
    values: str
    """This is a digest of those of the tenant's values that it holds."""


def short_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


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
        held = short_digest([texts[name] for name in value_names_in(item)])
        rendered.append(PlannedObject(identity_of(manifest), mode, manifest, short_digest(manifest), held))
    return sorted(rendered, key=lambda one: one.manifest["kind"] not in _FIRST)


def _applicable(item: Document, mode: Mode) -> Document:
    """Keeps only what a client can set, since the manifest may have been saved from a cluster."""
    given = item["metadata"]
    metadata = {key: given[key] for key in ("name", "namespace", "annotations", "finalizers") if given.get(key)}
    metadata["labels"] = (given.get("labels") or {}) | {MANIFEST_LABEL: mode}
    manifest = {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}
    # A controller fills these in, and applying the empty ones again would undo its work.
    if "aggregationRule" in manifest:
        manifest.pop("rules", None)
    if item["kind"] in _WITH_CA_BUNDLE:
        manifest = _without_empty_bundles(manifest)
    # The server moves `stringData` into `data`, where a change would not show as one of our fields.
    if (item["apiVersion"], item["kind"]) == ("v1", "Secret") and (texts := manifest.pop("stringData", None)):
        manifest["data"] = (manifest.get("data") or {}) | {key: encode(text) for key, text in texts.items()}
    return manifest


def _without_empty_bundles(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_empty_bundles(item) for key, item in value.items() if (key, item) not in _EMPTY_BUNDLES}
    return list(map(_without_empty_bundles, value)) if isinstance(value, list) else value
