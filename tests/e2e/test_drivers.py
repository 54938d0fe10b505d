"""A real tenant on each driver."""

import pytest

from tests.support.clients.rest import expect, ready_condition
from tests.support.load.config_maps import CONFIG_MAPS, create, is_watched
from tests.support.marks import further
from tests.support.sandbox.installation import command_lines
from tests.support.servers.stores import names_in, raw_data
from tests.support.specs import deployment
from tests.support.waiting import until


def aim_at(client, pod):
    client.base_url = f"https://{pod['status']['podIP']}:6443"
    client.event_hooks = {"request": [lambda request: request.extensions.update(sni_hostname="kubernetes")]}
    return client


def replace_pods(installation, api, tenant):
    """Returns the most pods that were ever on the node at once."""
    kubectl, crowds = installation.beside(tenant), []
    old = kubectl.names("pods")
    kubectl("delete", "pods", "--all", "--wait=false")

    def replaced():
        pods = kubectl.every_item("pods")
        # One whose containers have all ended stays listed for a moment.
        crowds.append(sum("nodeName" in p["spec"] and p["status"]["phase"] in ("Pending", "Running") for p in pods))
        is_new = pods and not old & {pod["metadata"]["name"] for pod in pods}
        return is_new and api.read(tenant)["status"]["phase"] == "Ready"

    until(replaced, "a new pod serves")
    return max(crowds)


@pytest.mark.parametrize("name", ["postgresql", "sqlite", *further("etcd", "etcd36", "mysql", "mariadb", "nats")])
def test_a_tenant_is_written_to_watched_measured_and_erased_and_outlives_its_deletion(
    installation, api, new_name, name
):
    store = installation.store(name)
    tenant = api.settle(api.create(new_name(), spec={"dataStore": name}))
    storage, kubectl = installation.storage_name(tenant), installation.beside(tenant)

    with installation.client(tenant) as client:
        create(client, "marker", text="plain-marker")
        secret = {"metadata": {"name": "hidden"}, "stringData": {"text": "hidden-marker"}}
        client.post("/api/v1/namespaces/default/secrets", json=secret).raise_for_status()
        assert is_watched(client, client, "watched")
    password = installation.secrets(tenant)["datastore-config"]["DB_PASSWORD"]
    assert password not in kubectl("logs", f"deployment/{tenant['name']}", "--all-containers") + "".join(
        command_lines()
    )
    installation.make_passes(api.datastore(name), 1)
    assert 50_000 < until(lambda: api.read(tenant)["status"]["storageBytes"], "it is measured") < 20_000_000
    assert installation.writes_of_idle_passes(tenant) == []

    if name == "sqlite":
        assert replace_pods(installation, api, tenant) == 1
    api.succeed(api.remove(tenant))
    api.succeed(api.act(tenant, "undelete"))

    assert installation.inside(tenant).works("get", "configmap/marker", "secret/hidden")
    data = raw_data(store, storage, kubectl.items("pods")[0]["metadata"]["uid"])
    assert (b"plain-marker" in data, b"k8s:enc:secretbox" in data, b"hidden-marker" in data) == (True, True, False)
    assert storage in names_in(store)
    api.erase(tenant)
    until(lambda: storage not in names_in(store), "its storage and its login are erased")


@pytest.mark.parametrize("name", ["postgresql", *further("mysql")])
def test_two_replicas_see_each_others_writes_under_names_that_the_caller_chose(installation, api, new_name, name):
    store, schema, user = installation.store(name), new_name("Mixed_Case"), new_name("1st_User")
    spec = {"dataStore": name, "dataStoreSchema": schema, "dataStoreUsername": user} | deployment(replicas=2)

    tenant = api.settle(api.create(new_name(), spec=spec))

    assert {schema, user} <= names_in(store)
    with installation.client(tenant) as one, installation.client(tenant) as other:
        for client, pod in zip((one, other), installation.beside(tenant).items("pods"), strict=True):
            aim_at(client, pod)
        assert is_watched(one, other, "forth")
        assert is_watched(other, one, "back")


def test_every_replica_knows_of_a_kubeconfig_or_its_revocation_when_the_answer_comes(installation, api, new_name):
    installation.store("postgresql")
    # Each replica then sees the other's writes up to 2 s late, which leaves nothing to luck.
    slow = deployment(replicas=2, extraArgs={"kine": ["--datastore-poll-interval=2s"]})
    tenant = api.settle(api.create(new_name(), spec={"dataStore": "postgresql"} | slow))
    pods = installation.beside(tenant).items("pods")

    def answers(kubeconfig):
        with installation.client_with(kubeconfig, impatient=False) as client:
            return [aim_at(client, pod).get(CONFIG_MAPS).status_code for pod in pods]

    assert answers(installation.secrets(tenant)["admin-kubeconfig"]["admin.conf"]) == [200, 200]
    for _ in range(3):
        issued = api.credential(tenant)
        assert answers(issued["kubeconfig"]) == [200, 200]
        assert expect(api.delete(f"/tenants/{tenant['id']}/credentials/{issued['id']}"), 202)["state"] == "revoked"
        assert answers(issued["kubeconfig"]) == [403, 403]


@pytest.mark.release
def test_a_tenant_on_sqlite_outlives_its_namespace(installation, api, new_name):
    store = installation.store("sqlite")
    tenant = api.settle(api.create(new_name(), spec={"dataStore": "sqlite"}))
    admin, (claim,) = installation.inside(tenant), installation.beside(tenant).items("persistentvolumeclaims")
    admin("create", "configmap", "marker")

    installation.kubectl("delete", "namespace", tenant["status"]["namespace"])

    until(lambda: admin.works("get", "configmap/marker"), "it is back with its data", seconds=150, period=1)
    api.succeed(api.erase(tenant))
    assert "labels" not in installation.kubectl.get("persistentvolume", claim["spec"]["volumeName"])["metadata"]
    assert installation.storage_name(tenant) not in names_in(store)


@pytest.mark.release
def test_sqlite_on_an_existing_claim_waits_for_it_and_on_an_ephemeral_volume_forgets(installation, api, new_name):
    installation.store("sqlite")
    claimed, ephemeral = new_name("claimed"), new_name("ephemeral")
    api.add_datastore(claimed, {"driver": "SQLite", "sqlite": {"existingClaim": "{name}-data"}})
    api.add_datastore(ephemeral, {"driver": "SQLite", "sqlite": {"ephemeral": True}})
    assert [api.datastore(store)["status"]["ready"] for store in (claimed, ephemeral)] == [True, True]
    kept, lost = (api.create(new_name(n), spec={"dataStore": store}) for n, store in (("a", claimed), ("b", ephemeral)))
    until(lambda: ready_condition(api.read(kept))["reason"] == "ClaimMissing", "it asks for its claim")

    spec = {
        "storageClassName": "local",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    head = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": f"{kept['name']}-data"}}
    installation.beside(kept).apply(head | {"spec": spec})

    api.settle(kept)
    assert installation.storage_name(kept) in names_in(installation.store("sqlite"))
    admin = installation.inside(api.settle(lost))
    admin("create", "configmap", "marker")
    replace_pods(installation, api, lost)
    assert "NotFound" in admin.attempt("get", "configmap/marker").stderr
