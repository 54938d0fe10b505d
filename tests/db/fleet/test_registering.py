"""Registering, editing and deleting management clusters."""

from uuid import UUID

import pytest

from planeyard_core.clusters.repository import pinned_uid
from planeyard_core.errors import WrongStateError
from tests.support.clients.rest import expect, faults, reason
from tests.support.servers.registered import TOKEN, cluster_kubeconfig


def test_a_kubeconfig_is_stored_sealed_and_is_in_no_answer_or_event(api, store):
    request = {"name": "fra", "kubeconfig": cluster_kubeconfig(), "dataStores": ["etcd"], "region": "eu"}

    made = api.post("/clusters", json=request, headers={"Idempotency-Key": "once"})
    again = api.post("/clusters", json=request, headers={"Idempotency-Key": "once"})
    edited = api.patch("/clusters/fra", json={"kubeconfig": cluster_kubeconfig({"server": "https://[::1]:2"})})

    assert expect(made, 202) == expect(again, 202)
    assert (made.json()["server"], expect(edited, 200)["server"]) == ("https://127.0.0.1:1", "https://[::1]:2")
    stored = [store.sql(f"SELECT t::text FROM {table} t") for table in ("clusters", "events", "idempotency_keys")]
    shown = [made.text, edited.text, api.get("/clusters").text, str(stored)]
    assert not any(form in text for text in shown for form in (TOKEN, TOKEN.encode().hex()))
    assert [event["type"] for event in api.events(type="cluster.*")] == ["cluster.created", "cluster.updated"]
    assert reason(api.post("/clusters", json=request)) == "NameTaken"


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"dataStores": []}, "dataStores"),
        ({"dataStores": ["etcd", "typo"]}, "dataStores[1]"),
        ({"serviceType": "ClusterIP"}, "serviceType"),
        ({"serviceType": "NodePort"}, "nodePortAddress"),
        ({"firstNodePort": 32000, "lastNodePort": 31000}, "lastNodePort"),
        ({"kubeconfig": cluster_kubeconfig(user={"exec": {"command": "sh"}})}, "kubeconfig.user.exec"),
    ],
)
def test_a_cluster_that_could_not_work_is_refused_and_not_stored(api, fields, field):
    request = {"name": "fra", "kubeconfig": cluster_kubeconfig(), "dataStores": ["etcd"]} | fields

    assert list(faults(api.post("/clusters", json=request))) == [field]
    assert [cluster["name"] for cluster in api.get("/clusters").json()["items"]] == ["local"]


def test_an_edit_cannot_cut_tenants_off_or_reach_what_the_catalog_sets(api, add_cluster):
    add_cluster("fra", dataStores=["etcd", "spare"])
    api.create("acme", cluster="fra")

    assert "must keep 'etcd'" in faults(api.patch("/clusters/fra", json={"dataStores": ["spare"]}))["dataStores"]
    assert "PLANEYARD_KUBECONFIG" in faults(api.patch("/clusters/local", json={"kubeconfig": "a"}))["kubeconfig"]
    assert "catalog" in faults(api.patch("/clusters/local", json={"serviceType": "NodePort"}))["serviceType"]
    exposure = {"serviceType": "NodePort", "nodePortAddress": "192.0.2.7"}
    assert expect(api.patch("/clusters/fra", json=exposure), 200).items() >= exposure.items()
    assert api.create("next", cluster="fra")["effectiveSpec"]["networkProfile"]["address"] == "192.0.2.7"


def test_the_first_cluster_can_be_replaced_and_the_catalog_still_seeds(api, store, catalog, add_cluster):
    assert "only one" in api.delete("/clusters/local").json()["detail"]
    tenant = api.create("acme")
    add_cluster("fra", dataStores=["etcd", "spare"])
    assert "Drain it first" in api.delete("/clusters/local").json()["detail"]
    api.remove(tenant)
    assert "on their way out" in api.delete("/clusters/local").json()["detail"]
    store.pass_for_deleted(tenant)
    expect(api.patch("/plans/standard", json={"clusters": ["local", "fra"]}), 200)
    assert "plan 'standard'" in api.delete("/clusters/local").json()["detail"]
    expect(api.patch("/plans/standard", json={"clusters": None}), 200)

    expect(api.delete("/clusters/local"), 200)
    store.seed(catalog | {"backupUrl": "file:///elsewhere"})

    (left,) = api.get("/clusters").json()["items"]
    assert (left["name"], left["backupUrl"], api.create("next")["cluster"]) == ("fra", "file:///elsewhere", "fra")
    revived = api.act(tenant, "undelete")
    assert (revived["cluster"], revived["operation"]["kind"]) == ("fra", "undelete")
    assert store.sql("SELECT kind, stage FROM workflows") == [("relocate", "Preparing")]


def test_the_first_cluster_stays_while_a_datastore_reads_its_secrets(api, add_cluster):
    add_cluster("fra")
    login = {
        name: {"secretReference": {"namespace": "db", "name": "login", "keyPath": name}}
        for name in ("username", "password")
    }
    api.add_datastore("sql", {"driver": "PostgreSQL", "endpoints": ["db.example.test:5432"], "basicAuth": login})

    assert "the datastore 'sql'" in expect(api.delete("/clusters/local"), 409)["detail"]


def test_two_rows_cannot_lead_to_one_cluster(store, add_cluster):
    cluster = add_cluster("again")

    with store.database.transaction() as session:
        assert pinned_uid(session, None, "uid") == "uid"
        with pytest.raises(WrongStateError, match="leads to the cluster 'local'"):
            pinned_uid(session, UUID(cluster["id"]), "uid")
