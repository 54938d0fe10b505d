"""A cheap look inside a tenant: which of our objects are there, and how many nodes."""

import hashlib
import json

from planeyard_core.models.base import Document
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import OversizedError
from planeyard_worker.kube.ownership import applied_state, was_written_by_us
from planeyard_worker.render.blueprint import PROJECT

_KINDS = (
    *(kinds.ENDPOINTS, kinds.ENDPOINT_SLICE, kinds.CONFIG_MAP, kinds.SERVICE_ACCOUNT, kinds.SERVICE),
    *(kinds.ROLE, kinds.ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING),
    *(kinds.DEPLOYMENT, kinds.DAEMON_SET),
)
_SELECTOR = ",".join(f"{key}={value}" for key, value in PROJECT.items())
# Twice the 5,000 nodes that Kubernetes supports. The tenant's owner can make any number of them.
_MAX_NODE_PAGES = 20

Survey = dict[str, Document]
"""Metadata, by path."""


def survey(client: KubeClient) -> Survey:
    found: Survey = {}
    for kind in _KINDS:
        found |= {kinds.path_of(live): live for live in client.cached_metadata(kind, _SELECTOR)}
    return found


def fingerprint(found: Survey) -> str:
    """Without what only has our labels: Kubernetes copies them from a Service to its endpoints."""
    states = {path: applied_state(live) for path, live in found.items() if was_written_by_us(live)}
    return hashlib.sha256(json.dumps(states, sort_keys=True).encode()).hexdigest()


def count_nodes(client: KubeClient) -> tuple[int, int]:
    """All, and those that are Ready."""
    states: list[str] = []
    after, limit = "", 500
    for _ in range(_MAX_NODE_PAGES):
        try:
            page = client.table_page(kinds.NODE, after, limit)
        except OversizedError:
            # A node's row can be as large as the node, and two of the largest fit an answer.
            limit = max(2, limit // 16)
            continue
        column = [definition["name"] for definition in page["columnDefinitions"]].index("Status")
        states += (row["cells"][column] for row in page["rows"] or ())
        if not (after := page["metadata"].get("continue", "")):
            break
    return len(states), sum("Ready" in state.split(",") for state in states)
