"""A verdict is shown only for the settings that were checked."""

import json
from uuid import UUID

import pytest

from planeyard_core.clusters.repository import cluster_logins, note_check
from planeyard_core.models.conditions import ConditionState
from planeyard_sandbox.stores.base import inline
from tests.support.clients.rest import expect, ready_condition
from tests.support.servers.registered import cluster_kubeconfig

LOGIN = {"username": inline("admin"), "password": inline("hunter2")}
CONNECTED = {
    "type": "Ready",
    "status": "True",
    "reason": "Connected",
    "message": "",
    "lastTransitionTime": "2027-01-01T00:00:00Z",
}


def add_path(store, datastore, cluster, fault=None):
    store.sql(
        "INSERT INTO datastore_paths (id, cluster_id, datastore_id, tried_generation, fault_reason) "
        "SELECT gen_random_uuid(), c.id, d.id, d.generation, :fault FROM clusters c, datastores d "
        "WHERE c.name = :cluster AND d.name = :datastore",
        fault=fault,
        cluster=cluster,
        datastore=datastore,
    )


def path_reason(api, datastore, cluster):
    paths = api.get(f"/clusters/{cluster}").json()["status"]["dataStores"]
    return next(path["reason"] for path in paths if path["name"] == datastore)


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ({"cordoned": False, "capacity": 5, "sizeLimit": "1Gi"}, (True, "Connected", "Reachable")),
        ({"endpoints": ["other.example.test:5432"]}, (False, "Queued", "CheckingPath")),
        ({"basicAuth": {"password": inline("other")}}, (False, "Queued", "CheckingPath")),
    ],
)
def test_an_edit_of_a_datastore_drops_its_verdict_only_with_its_connection_and_stops_no_placement(
    api, store, patch, expected
):
    api.add_datastore("sql", {"driver": "PostgreSQL", "endpoints": ["db.example.test:5432"], "basicAuth": LOGIN})
    api.make("plans", name="on-sql", dataStores=["sql"])
    store.sql("UPDATE datastores SET ready = true, checked_at = now(), conditions = :all", all=json.dumps([CONNECTED]))
    add_path(store, "sql", "local")

    edited = expect(api.patch("/datastores/sql", json={"spec": patch}), 202)

    is_checked = edited["status"]["checkedAt"] is not None
    assert (is_checked, ready_condition(edited)["reason"], path_reason(api, "sql", "local")) == expected
    assert api.create("acme", plan="on-sql")["status"]["dataStore"] == "sql"


def test_a_new_kubeconfig_is_not_judged_by_a_check_of_the_old_one(clock, api, store, add_cluster):
    def status():
        return api.get("/clusters/fra").json()["status"]

    def check(fault, login):
        with store.database.transaction() as session:
            note_check(session, cluster_id, login, fault, {})

    def login():
        with store.database.transaction() as session:
            return cluster_logins(session)[cluster_id]

    cluster_id, refused = UUID(add_cluster("fra")["id"]), ConditionState(False, "ClusterRefused", "Unauthorized")
    assert status()["message"] == "No dispatcher has checked it yet."
    clock.move(hours=1)
    check(refused, old := login())
    store.sql("UPDATE clusters SET setup_reason = 'ClusterRefused' WHERE name = 'fra'")
    add_path(store, "etcd", "fra", "ClusterUnreachable")
    assert expect(api.patch("/clusters/fra", json={"capacity": 5}), 200)["status"]["reason"] == "ClusterRefused"

    expect(api.patch("/clusters/fra", json={"kubeconfig": cluster_kubeconfig(user={"token": "new"})}), 200)
    check(refused, old)

    assert (status()["checkedAt"], status()["message"]) == (None, "No dispatcher has checked it yet.")
    assert path_reason(api, "etcd", "fra") == "CheckingPath"
    clock.move(seconds=61)
    assert (status()["reason"], "See that one runs" in status()["message"]) == ("NotChecked", True)
    check(None, login())
    assert status()["reason"] == "SettingUp"
