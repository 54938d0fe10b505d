"""Registered clusters for tests in which no worker runs, so that nothing ever dials them."""

from typing import Any

import yaml

from tests.support.clients.rest import Json, Rest, expect

TOKEN = "the-clusters-token"


def kubeconfig(server: str = "https://k8s.example.test:6443") -> str:
    return yaml.safe_dump(
        {
            "clusters": [{"name": "it", "cluster": {"server": server}}],
            "users": [{"name": "it", "user": {"token": TOKEN}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        }
    )


def register_cluster(server: Any, name: str, **fields: Any) -> Json:
    """Registers one, and writes what a worker would once the cluster can take tenants."""
    body = {"name": name, "kubeconfig": kubeconfig(), "dataStores": ["etcd"], **fields}
    with Rest(server.url, server.token) as api:
        cluster = expect(api.post("/clusters", json=body), 202)
    server.store.sql("UPDATE clusters SET setup_digest = 'x', isolation = 'Enforced' WHERE id = :id", id=cluster["id"])
    return cluster
