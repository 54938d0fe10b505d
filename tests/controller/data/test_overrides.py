"""Tenants that keep some of their resources in a second etcd."""

import json

from planeyard_core.spec.overrides import KEY_PREFIXES
from planeyard_sandbox.shell import run
from tests.support.clients.rest import expect
from tests.support.servers.stores import names_in, raw_data
from tests.support.specs import deployment, resource

EVENTS = {"resource": "/events", "dataStore": "etcd36"}


def keys_in(store, name):
    listed = run(*store.etcdctl(), "get", "--prefix", "--keys-only", f"/{name}/", env={}).split()
    return {key.removeprefix(f"/{name}/") for key in listed}


def add_event(admin, name, size=1):
    subject = {"kind": "Pod", "namespace": "default", "name": "web"}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, "involvedObject": subject}
    admin("create", "--filename=-", stdin=json.dumps(event | {"message": "x" * size}))


def test_overridden_resources_are_moved_counted_backed_up_and_erased_with_the_rest(
    installation, api, tenant, admin, clock, until
):
    first, second = installation.store("etcd"), installation.store("etcd36")
    admin.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker"}})
    add_event(admin, "before")
    overrides = [
        EVENTS,
        *({"resource": name, "dataStore": "etcd36"} for name in ("/nodes", "/services", "/namespaces")),
    ]

    moved = api.change(tenant, spec={"dataStoreOverrides": overrides})
    assert moved["operation"]["kind"] == "move"
    api.succeed(moved)

    add_event(admin, "after", size=400_000)
    storage = installation.storage_name(tenant)
    elsewhere = {
        "events/default/before",
        "events/default/after",
        "minions/worker",
        "services/specs/default/kubernetes",
        "namespaces/default",
    }
    assert keys_in(second, storage) >= elsewhere
    assert not keys_in(first, storage) & elsewhere
    assert (admin.names("events") >= {"before", "after"}, admin.names("nodes")) == (True, {"worker"})
    egress = installation.beside(tenant).items("networkpolicies")[0]["spec"]["egress"]
    assert {first.port, second.port} <= {port["port"] for rule in egress for port in rule.get("ports", ())}
    assert "dataStoreOverrides" in expect(api.delete("/datastores/etcd36"), 409)["detail"]
    installation.sql("UPDATE control_planes SET measure_at = NULL")
    installation.check_datastore("etcd")
    assert api.read(tenant)["status"]["storageBytes"] > 400_000 + len(raw_data(first, storage, ""))

    backup = api.back_up(tenant)
    admin("delete", "event/after", "node/worker")
    api.succeed(api.act(tenant, "restore", backupId=backup["id"]))
    assert ("after" in admin.names("events"), admin.names("nodes")) == (True, {"worker"})
    assert storage not in names_in(first) | names_in(second)

    storage = installation.storage_name(tenant)
    assert keys_in(second, storage) >= elsewhere
    api.succeed(api.erase(tenant))
    assert storage not in names_in(first) | names_in(second)
    expect(api.delete("/datastores/etcd36"), 202)


def test_a_resource_with_overrides_uses_both_datastores_and_can_give_the_second_up(installation, api, team, until):
    second = installation.store("etcd36")
    team.kubectl.apply(
        resource("split", deployment(replicas=1) | {"dataStore": "etcd", "dataStoreOverrides": [EVENTS]})
    )
    tenant = team.reaches("split", "Ready")
    admin = installation.inside(tenant)
    add_event(admin, "seen")
    assert "events/default/seen" in keys_in(second, storage := installation.storage_name(tenant))

    team.kubectl.patch("tcp/split", {"spec": {"dataStoreOverrides": None}})
    until(lambda: api.read(tenant)["operation"]["kind"] == "move", "it moves")
    api.succeed(api.read(tenant))

    assert ("seen" in admin.names("events"), storage in names_in(second)) == (True, False)


def test_every_resource_that_can_be_overridden_is_one_that_kubernetes_has(cluster):
    served = {
        "/".join(reversed((name + ".").partition(".")[::2])).replace("./", "/")
        for name in cluster.kubectl("api-resources", "--output=name").split()
    }

    # These two are switched off in this version.
    assert {name.partition("/")[2] for name in KEY_PREFIXES.keys() - served} == {
        "mutatingadmissionpolicies",
        "mutatingadmissionpolicybindings",
    }
