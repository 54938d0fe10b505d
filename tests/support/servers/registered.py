"""Registered clusters for tests in which no worker runs, so that nothing ever dials them."""

from typing import Any

import yaml

from tests.support.clients.rest import Json, Rest, expect
from tests.support.servers.database import Store

TOKEN = "secret-token-of-the-cluster"


def cluster_kubeconfig(cluster: Json | None = None, user: Json | None = None) -> str:
    """Nothing listens at its address."""
    config = {
        "current-context": "main",
        "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main"}}],
        "clusters": [{"name": "main", "cluster": {"server": "https://127.0.0.1:1"} | (cluster or {})}],
        "users": [{"name": "main", "user": {"token": TOKEN} if user is None else user}],
    }
    return yaml.safe_dump(config)


def register_cluster(api: Rest, store: Store, name: str, **fields: Any) -> Json:
    """As a worker would leave a cluster that it has set up."""
    request = {"name": name, "kubeconfig": cluster_kubeconfig(), "dataStores": ["etcd"]} | fields
    cluster = expect(api.post("/clusters", json=request), 202)
    store.sql("UPDATE clusters SET setup_digest = 'done', isolation = 'Enforced' WHERE id = :id", id=cluster["id"])
    return cluster


def cluster_gateway(domain: str = "k8s.example.test", **fields: Any) -> Json:
    return {"domain": domain, "parentRefs": [{"namespace": "gateways", "name": "tenants"}], **fields}
