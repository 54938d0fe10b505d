"""Lists the metadata of our objects inside a tenant, which is cheap enough to do on every patrol."""

import hashlib
import json

from planeyard_core.models.base import Document
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.ownership import applied_state, was_written_by_us
from planeyard_worker.render.blueprint import PROJECT

_KINDS = (
    *(kinds.ENDPOINTS, kinds.ENDPOINT_SLICE, kinds.CONFIG_MAP, kinds.SERVICE_ACCOUNT, kinds.SERVICE),
    *(kinds.ROLE, kinds.ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING),
    *(kinds.DEPLOYMENT, kinds.DAEMON_SET),
)
_SELECTOR = ",".join(f"{key}={value}" for key, value in PROJECT.items())

Inventory = dict[str, Document]
"""Maps each object's path to its metadata."""


def take_inventory(client: KubeClient) -> Inventory:
    return {kinds.path_of(live): live for live in client.cached_metadata(_KINDS, _SELECTOR)}


def fingerprint(inventory: Inventory) -> str:
    """Hashes the objects that we wrote. Labels are no proof: Kubernetes copies a Service's to its endpoints."""
    states = {path: applied_state(live) for path, live in inventory.items() if was_written_by_us(live)}
    return hashlib.sha256(json.dumps(states, sort_keys=True).encode()).hexdigest()
