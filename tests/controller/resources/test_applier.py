import json

import pytest

from planeyard_core.platform.work import LeaseLostError
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.connect import management_client
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.kinds import CONFIG_MAP, path_of


@pytest.fixture
def client(cluster):
    return management_client(cluster.planeyards_kubeconfig)


@pytest.fixture
def applier(client):
    return Applier(client)


@pytest.fixture
def service(cluster, name):
    metadata = {"name": name, "namespace": "default", "labels": {"ours": "1"}}
    spec = {"selector": {"app": "a"}, "ports": [{"name": "web", "port": 80}]}
    yield {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}
    cluster.kubectl("delete", "service", name, "--ignore-not-found")


def patch(cluster, name, body, form="merge"):
    cluster.kubectl("patch", "service", name, f"--type={form}", "--patch", json.dumps(body))


def test_what_others_add_stays_and_costs_no_write(cluster, applier, service, name):
    applier.apply(service)
    patch(cluster, name, {"metadata": {"labels": {"theirs": "1"}, "annotations": {"note": "x"}}})
    patch(cluster, name, [{"op": "add", "path": "/spec/ports/-", "value": {"name": "b", "port": 81}}], "json")

    live = applier.apply(service)

    assert live["metadata"]["labels"] == {"ours": "1", "theirs": "1"}
    assert sum(write["objectRef"].get("name") == name for write in cluster.writes_to_cluster()) == 1


@pytest.mark.parametrize(
    "edit",
    [
        {"metadata": {"labels": {"ours": "2"}}},
        {"metadata": {"labels": None}},
        {"spec": {"selector": {"extra": "b"}}},
        {"spec": {"ports": [{"name": "renamed", "port": 80}]}},
    ],
)
def test_what_others_change_is_put_back(cluster, applier, service, name, edit):
    original = applier.apply(service)
    patch(cluster, name, edit)

    live = applier.apply(service)

    assert (live["spec"], live["metadata"]["labels"]) == (original["spec"], {"ours": "1"})


def test_a_field_that_the_server_does_not_know_is_refused(applier, service):
    with pytest.raises(RefusedError, match="selecter"):
        applier.apply(service | {"spec": service["spec"] | {"selecter": {}}})


def test_what_leaves_the_manifest_leaves_the_cluster(applier, service):
    applier.apply(service)

    live = applier.apply(service | {"metadata": service["metadata"] | {"labels": {"other": "1"}}})

    assert live["metadata"]["labels"] == {"other": "1"}


@pytest.mark.parametrize("existed", [True, False])
def test_a_holder_that_froze_before_its_write_cannot_undo_its_successor(client, applier, service, existed):
    def version(label):
        return service | {"metadata": service["metadata"] | {"labels": {"ours": label}}}

    seen = applier.apply(service) if existed else None
    checks = []

    def passes_once_then_freezes():
        if checks:
            raise LeaseLostError
        checks.append(applier.apply(version("successor")))

    with pytest.raises(LeaseLostError):
        Applier(client.with_lease(passes_once_then_freezes)).apply_over(version("stale"), seen)

    assert client.get(path_of(service))["metadata"]["labels"] == {"ours": "successor"}


def test_a_config_map_that_was_created_plainly_is_repaired_and_pruned_like_an_applied_one(cluster, applier, name):
    def config_map(**data):
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "namespace": "default", "labels": {"ours": "1"}},
            "data": data,
        }

    def edit(**data):
        cluster.kubectl("patch", "configmap", name, "--patch", json.dumps({"data": data}))

    made = applier.apply(config_map(a="1", b="2", c="3"))
    assert applier.apply_over(config_map(a="1", b="2", c="3"), None) == made
    edit(theirs="x")
    assert applier.apply(config_map(a="1", b="2", c="3"))["data"].keys() == {"a", "b", "c", "theirs"}
    assert sum(write["objectRef"].get("name") == name for write in cluster.writes_to_cluster()) == 2
    edit(a="edited", c=None)

    assert applier.apply(config_map(a="1", b="2", c="3"))["data"] == {"a": "1", "b": "2", "c": "3", "theirs": "x"}
    assert applier.apply(config_map(a="1"))["data"] == {"a": "1", "theirs": "x"}
    cluster.kubectl("delete", "configmap", name)
    applier.apply(config_map(a="1", b="2"))
    assert applier.apply(config_map(a="1"))["data"] == {"a": "1"}
    for change in ({"data": {"a": "edited"}}, {"data": None}, {"metadata": {"labels": {"ours": "edited"}}}):
        cluster.kubectl("delete", "configmap", name)
        applier.apply(config_map(a="1"))
        cluster.kubectl("patch", "configmap", name, "--patch", json.dumps(change))
        repaired = applier.apply(config_map(a="1"))
        assert (repaired["data"], repaired["metadata"]["labels"]) == ({"a": "1"}, {"ours": "1"}), change
    cluster.kubectl("delete", "configmap", name)


def test_objects_that_are_sent_together_are_each_created_taken_over_or_refused(cluster, client, applier, name):
    def config_map(suffix, key="a"):
        metadata = {"name": f"{name}-{suffix}", "namespace": "default", "labels": {"batch": name}}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: suffix}}

    cluster.kubectl("create", "configmap", f"{name}-unseen", "--from-literal=a=old")
    changed = applier.apply(config_map("changed", "old"))
    new = [config_map(suffix) for suffix in ("first", "unseen", "last")]

    applier.apply_all([(config_map("changed"), changed), *((manifest, None) for manifest in new)])
    with pytest.raises(RefusedError, match="bad key"):
        applier.apply_all([(config_map("invalid", "bad key"), None)])

    found = [live["data"] for live in client.items(CONFIG_MAP, "default", f"batch={name}")]
    assert found == [{"a": suffix} for suffix in ("changed", "first", "last", "unseen")]
    assert sum(write["objectRef"].get("name") == f"{name}-first" for write in cluster.writes_to_cluster()) == 1
    cluster.kubectl("delete", "configmap", f"--selector=batch={name}")
