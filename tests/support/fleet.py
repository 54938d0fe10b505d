"""Further clusters and rollouts, as an admin asks for them."""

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


def register(api: Rest, store: Store, name: str, **fields: Any) -> Json:
    """As a worker would leave a cluster that it has set up."""
    request = {"name": name, "kubeconfig": cluster_kubeconfig(), "dataStores": ["etcd"]} | fields
    cluster = expect(api.post("/clusters", json=request), 202)
    store.sql("UPDATE clusters SET setup_digest = 'done', isolation = 'Enforced' WHERE id = :id", id=cluster["id"])
    return cluster


def start_rollout(api: Rest, change: Json, **fields: Any) -> Json:
    return expect(api.post("/rollouts", json={"selector": {}, "change": change, "soakSeconds": 0} | fields), 202)


def read_rollout(api: Rest, rollout: Json) -> Json:
    return expect(api.get(f"/rollouts/{rollout['id']}"), 200)


def members_of(api: Rest, rollout: Json) -> dict[str, Json]:
    page = expect(api.get(f"/rollouts/{rollout['id']}/tenants", params={"pageSize": 500}), 200)
    return {member["name"]: member for member in page["items"]}


def progress_of(api: Rest, rollout: Json) -> dict[str, tuple[str, str]]:
    return {name: (member["state"], member["reason"]) for name, member in members_of(api, rollout).items()}
