"""A tenant rendered without any server."""

from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from planeyard_core.models.base import Document
from planeyard_core.models.spec import TenantControlPlaneSpec
from planeyard_core.pki.certificates import new_ca
from planeyard_core.pki.identity import Identity, Leaves, refresh_leaves
from planeyard_worker.render.blueprint import Blueprint, Storage
from planeyard_worker.render.certificates import wanted_leaves
from planeyard_worker.render.deployment import render_deployment
from planeyard_worker.render.secrets import Secrets, render_secrets

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ADDRESS = "10.0.0.10"
IDENTITY = Identity.generate(NOW)
DATASTORE_CA = new_ca("etcd", NOW)


@dataclass
class Rendered:
    blueprint: Blueprint
    leaves: Leaves
    secrets: Secrets
    deployment: Document


def render(spec: Document, leaves: Leaves | None = None, address: str = ADDRESS) -> Rendered:
    owner = {"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "TenantControlPlane", "name": "acme", "uid": "u"}
    storage = Storage("etcd", "etcd", ("10.0.0.2:2379", "[fd00::3]:2379"), "t1")
    blueprint = Blueprint(UUID(int=1), "tenant-acme", "acme", TenantControlPlaneSpec.parse(spec), owner, storage)
    leaves = refresh_leaves(leaves or {}, wanted_leaves(blueprint, address, IDENTITY, DATASTORE_CA), NOW)
    secrets = render_secrets(blueprint, address, IDENTITY, leaves, DATASTORE_CA.certificate)
    return Rendered(blueprint, leaves, secrets, render_deployment(blueprint, address, secrets))
