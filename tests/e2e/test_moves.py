"""Moving a tenant between datastores."""

import json
import signal
from contextlib import contextmanager, nullcontext

import psycopg
import pytest

from planeyard_sandbox.workers.adding import add_node
from tests.support.pods import start_pod
from tests.support.rest import expect, ready_condition
from tests.support.specs import addons, deployment
from tests.support.stores import names_in, query, raw_data
from tests.support.waiting import until
from tests.support.writer import CONFIG_MAPS, writing

# Holds a worker at the worst moment of a stage: its work is done, and not yet recorded.
TRAP = """
    CREATE FUNCTION wait_at_stage() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM pg_advisory_xact_lock_shared(7, hashtext(coalesce(to_jsonb(OLD) ->> 'stage', 'CleaningUp')));
        RETURN NEW;
    END $$;
    CREATE TRIGGER trap BEFORE UPDATE OF stage ON transfers FOR EACH ROW EXECUTE FUNCTION wait_at_stage();
    CREATE TRIGGER trap BEFORE UPDATE OF transfer_id ON tenants FOR EACH ROW
        WHEN (NEW.transfer_id IS NULL) EXECUTE FUNCTION wait_at_stage()
"""
CAUGHT = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = 7 AND NOT granted"


@pytest.fixture
def killing_worker_at(installation):
    @contextmanager
    def killing(*stages, meanwhile=lambda: None):
        with psycopg.connect(installation.sandbox.database_url(), autocommit=True) as holder:
            for stage in stages:
                holder.execute("SELECT pg_advisory_lock(7, hashtext(%s))", [stage])
            yield
            for stage in stages:
                ((backend,),) = until(lambda: installation.sql(CAUGHT), f"a worker is at the end of {stage}")
                installation.control.stop("worker", signal.SIGKILL)
                holder.execute("SELECT pg_terminate_backend(%s, 10000)", [backend])
                holder.execute("SELECT pg_advisory_unlock(7, hashtext(%s))", [stage])
                meanwhile()
                installation.end_leases()
                installation.start("worker")

    with psycopg.connect(installation.sandbox.database_url()) as connection:
        connection.execute(TRAP)
    yield killing
    installation.sql("DROP FUNCTION wait_at_stage CASCADE")
    installation.remove_nodes()


def test_a_round_trip_loses_no_write_and_needs_no_restart_though_a_worker_dies_at_every_stage(
    installation, api, new_name, killing_worker_at
):
    stores = {name: installation.store(name) for name in ("etcd", "postgresql", "mysql")}
    tenant = api.settle(api.create(new_name(), spec=addons(coreDNS=None, kubeProxy=None)))
    admin, beside, client = installation.inside(tenant), installation.beside(tenant), installation.client(tenant)
    node = add_node(installation.sandbox, tenant["id"], nullcontext).name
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
            with killing_worker_at(*stages):
                moving = api.change(tenant, spec={"dataStore": target})
                assert expect(api.post(f"/tenants/{tenant['id']}/sleep"), 409)["reason"] == "OperationInProgress"
            until(lambda: api.read(tenant)["status"]["phase"] == "Ready", "it says Ready")

            made = expect(client.post(CONFIG_MAPS, json={"metadata": {"name": f"on-{target}"}}), 201)
            moved = api.settle(moving)
            assert int(made["metadata"]["resourceVersion"]) > seen
            assert (moved["status"]["dataStore"], moved["operation"]["warnings"]) == (target, [])
            assert f"on-{target}".encode() in raw_data(stores[target], installation.storage_name(tenant), "")
            assert old_name not in names_in(stores[source])
            assert not old_pods & beside.names("pods")
            start_pod(admin, f"after-{target}", node, "exec sleep 9999")
            if source == "etcd":
                admin("delete", "namespace", "doomed", "--wait=false")
                emptied = json.dumps(admin.get("namespace/doomed") | {"spec": {}})
                admin("replace", "--raw=/api/v1/namespaces/doomed/finalize", "--filename=-", stdin=emptied)
                assert admin.get("namespace/doomed") == {}
            source = target

    assert writer.missing() == set()
    assert len(writer.acknowledged) > 30
    assert admin.get("namespace/doomed") == {}
    assert admin.get("secret/kept")["data"] == {"a": "Yg=="}
    assert {name: api.datastore(name)["status"]["tenants"] for name in stores} == counts

    with killing_worker_at("Copying", meanwhile=lambda: api.remove(tenant)):
        cancelled = api.change(tenant, spec={"dataStore": "postgresql"})
    until(lambda: api.read(tenant)["operation"]["stage"] == "RemovingNamespace", "its data is erased")
    assert api.outcome(cancelled)["state"] == "superseded"
    assert api.datastore("postgresql")["status"]["tenants"] == counts["postgresql"]
    spares = {name for (name,) in installation.sql("SELECT name FROM spare_storages")}
    spares.add(installation.storage_name(tenant))
    assert [spares & names_in(store) for store in stores.values()] == [set()] * 3


def test_a_move_that_fails_goes_back_to_its_source_unless_the_target_has_taken_a_write(installation, api, new_name):
    stores = {name: installation.store(name) for name in ("postgresql", "mysql")}
    tenant = api.settle(api.create(new_name()))
    admin, storage = installation.inside(tenant), installation.storage_name(tenant)
    # kine's table on MySQL ignores case, so it cannot hold both.
    for name in ("Twin", "twin"):
        admin("create", "clusterrole", name, "--verb=get", "--resource=pods")
    no_kine = deployment(additionalContainers=[{"name": "kine", "image": "example.test/kine:missing"}])

    def time_out(moving):
        until(lambda: "kine:missing" in ready_condition(api.read(tenant))["message"], "the new pod cannot start")
        installation.run_out_of_time(moving)

    def failure_of(spec, meanwhile=lambda _: None):
        before, moving = api.read(tenant), api.change(tenant, spec=spec)
        meanwhile(moving)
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
    spares = {name for (name,) in installation.sql("SELECT name FROM spare_storages")}
    until(lambda: not any(spares & names_in(store) for store in stores.values()), "the copies are erased")

    moving = api.change(tenant, spec={"dataStore": "postgresql"})
    until(lambda: api.outcome(moving, 0)["stage"] == "StartingPods", "it has switched")
    write = "DELETE FROM kine WHERE name = '/registry/configmaps/default/mysql'"
    query(stores["postgresql"], write, installation.storage_name(tenant))
    time_out(moving)
    (warning,) = until(lambda: api.outcome(moving, 0)["warnings"], "it has given up")
    assert ("stays on its new storage" in warning, api.read(tenant)["status"]["dataStore"]) == (True, "postgresql")
    assert storage in names_in(installation.store("etcd"))
    api.settle(api.change(tenant, spec=deployment(additionalContainers=None)))
    assert admin.names("configmaps") & set(stores) == {"postgresql"}
    installation.sql("UPDATE work SET due_at = now() WHERE kind = 'transfer' AND due_at > now()")
    until(lambda: storage not in names_in(installation.store("etcd")), "the old storage is erased")
