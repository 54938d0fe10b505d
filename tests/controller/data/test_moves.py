"""Moving a tenant between datastores."""

import json

import pytest
from sqlalchemy import event, inspect
from sqlalchemy.orm import Session

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.platform.work import LEASE_TIME
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_sandbox.stores.postgresql import Postgresql
from tests.support.clients.rest import expect, ready_condition
from tests.support.controller.pods import image_missing
from tests.support.load.config_maps import CONFIG_MAPS, create
from tests.support.load.writer import writing
from tests.support.servers.stores import names_in, outage_of, query, raw_data
from tests.support.specs import deployment


class WorkerDied(BaseException):
    """No handler of a worker catches this, so it records no more than a killed worker would."""


@pytest.fixture
def kill_worker_at(installation, clock):
    """Works until a stage's work is done and about to be recorded, and dies there."""

    def kill(stage):
        def die(session, *_):
            for row in session.dirty:
                if isinstance(row, WorkflowRow) and stage in inspect(row).attrs.stage.history.deleted:
                    raise WorkerDied
                has_ended = isinstance(row, ControlPlaneRow) and any(inspect(row).attrs.workflow_id.history.deleted)
                if has_ended and stage == "CleaningUp":
                    raise WorkerDied

        event.listen(Session, "before_flush", die)
        try:
            with pytest.raises(WorkerDied):
                installation.until(lambda: False, f"a worker is at the end of {stage}")
        finally:
            event.remove(Session, "before_flush", die)
        clock.move(seconds=LEASE_TIME.seconds + 1)

    return kill


def test_a_round_trip_loses_no_write_though_a_worker_dies_at_every_stage(
    installation, api, tenant, admin, kill_worker_at, until
):
    stores = {name: installation.store(name) for name in ("etcd", "postgresql", "mysql")}
    beside, client = installation.beside(tenant), installation.client(tenant)
    admin("create", "secret", "generic", "kept", "--from-literal=a=b")
    admin("create", "namespace", "doomed")
    hops = {
        "postgresql": ("Queued", "Copying"),
        "mysql": ("StoppingPods", "StartingPods"),
        "etcd": ("Preparing", "CleaningUp"),
    }
    counts, source = {name: api.datastore(name)["status"]["tenants"] for name in stores}, "etcd"

    with writing(client, period=0.2) as writer:
        for target, stages in hops.items():
            old_name, old_pods = installation.storage_name(tenant), beside.names("pods")
            seen = int(client.get(CONFIG_MAPS, params={"limit": 1}).json()["metadata"]["resourceVersion"])
            moving = api.change(tenant, spec={"dataStore": target})
            assert expect(api.post(f"/tenants/{tenant['id']}/sleep"), 409)["reason"] == "OperationInProgress"
            for stage in stages:
                kill_worker_at(stage)
            until(lambda: api.read(tenant)["status"]["phase"] == "Ready", "it says Ready")

            made = create(client, f"on-{target}")
            moved = api.settle(moving)
            assert int(made["metadata"]["resourceVersion"]) > seen
            assert (moved["status"]["dataStore"], moved["operation"]["warnings"]) == (target, [])
            assert f"on-{target}".encode() in raw_data(stores[target], installation.storage_name(tenant), "")
            assert old_name not in names_in(stores[source])
            assert not old_pods & beside.names("pods")
            if source == "etcd":
                admin("delete", "namespace", "doomed", "--wait=false")
                emptied = json.dumps(admin.get("namespace/doomed") | {"spec": {}})
                admin("replace", "--raw=/api/v1/namespaces/doomed/finalize", "--filename=-", stdin=emptied)
                assert admin.get("namespace/doomed") == {}
            source = target
        until(lambda: len(writer.acknowledged) > 30, "many writes are acknowledged")

    assert writer.missing() == set()
    assert admin.get("namespace/doomed") == {}
    assert admin.get("secret/kept")["data"] == {"a": "Yg=="}
    assert {name: api.datastore(name)["status"]["tenants"] for name in stores} == counts

    cancelled = api.change(tenant, spec={"dataStore": "postgresql"})
    kill_worker_at("Copying")
    copies = {name for (name,) in installation.sql("SELECT name FROM inactive_storages")}
    copies.add(installation.storage_name(tenant))
    api.succeed(api.erase(tenant))
    assert api.outcome(cancelled)["state"] == "superseded"
    assert api.datastore("postgresql")["status"]["tenants"] == counts["postgresql"]
    assert [copies & names_in(store) for store in stores.values()] == [set()] * 3


def test_a_move_that_fails_goes_back_to_its_source_unless_the_target_has_taken_a_write(
    installation, api, tenant, clock, until
):
    stores = {name: installation.store(name) for name in ("postgresql", "mysql")}
    installation.pods.fault_of = image_missing
    admin, storage = installation.inside(tenant), installation.storage_name(tenant)
    # kine's table on MySQL ignores case, so it cannot hold both.
    for name in ("Twin", "twin"):
        admin("create", "clusterrole", name, "--verb=get", "--resource=pods")
    no_kine = deployment(additionalContainers=[{"name": "kine", "image": "example.test/kine:missing"}])

    def time_out():
        until(lambda: "kine:missing" in ready_condition(api.read(tenant))["message"], "the new pod cannot start")
        clock.move(seconds=300)

    def failure_of(spec, meanwhile=lambda: None):
        before, moving = api.read(tenant), api.change(tenant, spec=spec)
        meanwhile()
        error = api.outcome(moving)["error"]
        after = api.read(tenant)
        assert (after["status"]["dataStore"], after["effectiveSpec"]["dataStore"]) == ("etcd", "etcd")
        assert ("dataStore" in after["spec"], after["status"]["endpoint"]) == (False, before["status"]["endpoint"])
        until(lambda: api.read(tenant)["status"]["phase"] == "Ready", "it is Ready")
        admin("create", "configmap", spec["dataStore"])
        return error

    refused = failure_of({"dataStore": "mysql"})
    unstarted = failure_of({"dataStore": "postgresql"} | no_kine, meanwhile=time_out)

    assert (refused["reason"], "Duplicate entry" in refused["message"]) == ("DataStoreRefused", True)
    assert (unstarted["reason"], "kine:missing" in unstarted["message"]) == ("ImagePullFailed", True)
    assert installation.storage_name(tenant) == storage
    copies = {name for (name,) in installation.sql("SELECT name FROM inactive_storages")}
    until(lambda: not any(copies & names_in(store) for store in stores.values()), "the copies are erased")

    moving = api.change(tenant, spec={"dataStore": "postgresql"})
    until(lambda: api.outcome(moving, 0)["stage"] == "StartingPods", "it has switched")
    write = "DELETE FROM kine WHERE name = '/registry/configmaps/default/mysql'"
    query(stores["postgresql"], write, installation.storage_name(tenant))
    time_out()
    (warning,) = until(lambda: api.outcome(moving, 0)["warnings"], "it has given up")
    assert ("stays on its new storage" in warning, api.read(tenant)["status"]["dataStore"]) == (True, "postgresql")
    assert storage in names_in(installation.store("etcd"))
    api.settle(api.change(tenant, spec=deployment(additionalContainers=None)))
    assert admin.names("configmaps") & set(stores) == {"postgresql"}
    clock.move(seconds=30)
    until(lambda: storage not in names_in(installation.store("etcd")), "the old storage is erased")


def test_a_source_that_cannot_be_read_is_kept_until_it_has_been_compared(installation, api, tenant, clock, own_server):
    source, until = own_server(Postgresql), installation.until
    api.settle(api.act(tenant, "sleep"))
    api.settle(api.change(tenant, spec={"dataStore": installation.register("source", source)}))
    old = installation.storage_name(tenant)

    moving = api.change(tenant, spec={"dataStore": "etcd"}, acceptClientRestart=True)
    until(lambda: api.read(tenant)["status"]["dataStore"] == "etcd", "it has switched")
    query(source, "INSERT INTO kine VALUES (DEFAULT, '/registry/late', 1, 0, 0, 0, 0, 'written', '')", old)
    with outage_of(source):
        (warning,) = api.outcome(moving)["warnings"]
    clock.move(minutes=5)

    assert "cannot be read now" in warning
    until(lambda: installation.sql("SELECT 1 FROM transfers WHERE source_is_unique"), "it has been compared")
    assert [one["dataStoreSchema"] for one in api.datastore("source")["status"]["leftBehind"]] == [old]
    assert old in names_in(source)
