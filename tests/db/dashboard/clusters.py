"""Registers clusters that nothing dials, since no worker reads these databases."""

from typing import Any

from tests.support.clients.rest import Json, Rest, expect

TOKEN = "a-very-secret-token"
KUBECONFIG = f"""\
clusters: [{{name: c, cluster: {{server: "https://k8s.example.test:6443"}}}}]
users: [{{name: u, user: {{token: {TOKEN}}}}}]
contexts: [{{name: x, context: {{cluster: c, user: u}}}}]
"""


def register(server: Any, api: Rest, name: str, **fields: Any) -> Json:
    """Leaves the cluster as a worker's check would."""
    request = {"name": name, "kubeconfig": KUBECONFIG, "dataStores": ["etcd", "spare"], **fields}
    cluster = expect(api.post("/clusters", json=request), 202)
    server.store.sql("UPDATE clusters SET setup_digest = 'x', isolation = 'Enforced' WHERE name = :name", name=name)
    return expect(api.get(f"/clusters/{cluster['id']}"), 200)
