"""What the API stores and refuses for sleep, rotation, moves, backups, restores and clones."""

import json
from uuid import uuid4

import pytest

from planeyard_core.control_planes.tables import IDENTITY
from tests.support.clients.rest import expect, faults, reason
from tests.support.specs import deployment, network, resource, service

VERBS = ("sleep", "wake", "suspend", "resume", "refresh", "rotate")


@pytest.fixture
def tenant(server, api, name):
    return server.store.pass_for_ready(api.create(name))


@pytest.fixture
def backup(server, api, tenant):
    return server.store.pass_for_taken(api.act(tenant, "backups"), tenant)


def store_with(server, api, name, spec):
    api.add_datastore(name, spec)
    server.store.pass_checks()
    return name


@pytest.mark.parametrize("verb", VERBS)
def test_each_action_starts_its_operation_over_rest_and_grpc(api, rpc, tenant, verb):
    path, before = f"/tenants/{tenant['id']}/{verb}", api.read(tenant)

    assert expect(api.post(path, params={"dryRun": True}), 202)["operation"] is None
    assert list(faults(api.post(path, json={"dryRun": True}))) == ["dryRun"]
    assert reason(api.post(path, headers={"If-Match": "other"}), 412) == "StaleEtag"
    assert api.read(tenant) == before
    assert expect(api.post(path), 202)["operation"]["kind"] == verb
    assert rpc(f"{verb.title()}Tenant", id=tenant["id"])["tenant"]["operation"]["kind"] == verb
    api.remove(tenant)
    assert reason(api.post(path)) == "TenantDeleting"


def test_sleep_keeps_the_count(api, tenant):
    api.scale(tenant, 3)

    asleep, awake = api.act(tenant, "sleep"), api.act(tenant, "wake")

    assert (asleep["asleep"], awake["asleep"]) == (True, False)
    assert asleep["spec"] == awake["spec"] == deployment(replicas=3)


def test_each_rotation_is_counted_for_the_workers(server, api, tenant):
    api.act(api.act(tenant, "rotate"), "rotate")

    assert server.store.sql("SELECT rotation FROM control_planes WHERE id = :id", id=tenant["id"]) == [(2,)]


def test_a_move_takes_a_place_and_shuts_out_all_but_a_deletion(server, api, name, tenant, backup, catalog):
    target = store_with(server, api, name, catalog["dataStores"][0]["spec"] | {"capacity": 1})
    other, path = server.store.pass_for_ready(api.create(f"{name}-2")), f"/tenants/{tenant['id']}"

    moving = api.change(tenant, spec={"dataStore": target})

    assert (moving["operation"]["kind"], moving["status"]["dataStore"]) == ("move", "etcd")
    assert reason(api.patch(f"/tenants/{other['id']}", json={"spec": {"dataStore": target}})) == "NoRoom"
    assert reason(api.delete(f"/datastores/{target}")) == "DataStoreInUse"
    clashes = [api.post(f"{path}/{verb}") for verb in VERBS if verb != "suspend"]
    clashes += [api.put(f"{path}/scale", json={"replicas": 2}), api.patch(path, json={"spec": {"dataStore": "etcd"}})]
    clashes.append(api.post(f"{path}/restore", json={"backupId": backup["id"]}))
    assert {reason(response) for response in clashes} == {"OperationInProgress"}
    assert moving["operation"]["id"] in clashes[0].json()["detail"]
    assert api.change(tenant, labels={"a": "b"})["operation"] == moving["operation"]
    api.remove(tenant)
    assert (api.outcome(moving, 0)["state"], api.get(f"/datastores/{target}").json()["status"]["tenants"]) == (
        "superseded",
        0,
    )


def test_a_suspension_cancels_a_move_only_while_it_is_queued(server, api, tenant):
    moving = api.change(tenant, spec={"dataStore": "spare"})

    assert (api.act(tenant, "suspend")["spec"], api.outcome(moving, 0)["state"]) == ({}, "superseded")
    api.change(tenant, spec={"dataStore": "spare"})
    server.store.sql("UPDATE workflows SET stage = 'Copying' WHERE tenant_id = :id", id=tenant["id"])
    assert reason(api.post(f"/tenants/{tenant['id']}/suspend")) == "OperationInProgress"


def test_consent_to_a_restart_is_taken_from_each_way_in(server, api, rpc, name):
    tenants = [server.store.pass_for_ready(api.create(f"{name}-{number}")) for number in range(4)]
    spec = {"dataStore": "spare"}

    api.change(tenants[0], spec=spec)
    api.change(tenants[1], spec=spec, acceptClientRestart=True)
    api.applied(json.dumps(resource(tenants[2]["name"], spec)), acceptClientRestart=True)
    change = {"tenant": {"spec": {"data_store": "spare"}}, "update_mask": {"paths": ["spec.data_store"]}}
    rpc("UpdateTenant", id=tenants[3]["id"], accept_client_restart=True, **change)

    stored = "SELECT accept_client_restart FROM transfers JOIN workflows USING (id) WHERE tenant_id = :id"
    assert [server.store.sql(stored, id=tenant["id"])[0][0] for tenant in tenants] == [False, True, True, True]


def test_what_cannot_be_copied_is_refused_up_front(server, api, name, tenant, backup):
    sqlite = store_with(server, api, name, {"driver": "SQLite", "sqlite": {"ephemeral": True}})
    local = server.store.pass_for_ready(api.create(f"{name}-local", spec={"dataStore": sqlite}))
    own_keys = deployment(extraArgs={"apiServer": ["--encryption-provider-config=/keys"]})
    bound, young = server.store.pass_for_ready(api.create(f"{name}-bound", spec=own_keys)), api.create(f"{name}-young")

    def move(subject, store):
        return api.patch(f"/tenants/{subject['id']}", json={"spec": {"dataStore": store}})

    clone = api.post(
        "/tenants", json={"name": f"{name}-clone", "fromBackup": backup["id"], "spec": {"dataStore": sqlite}}
    )
    for refusal in (move(tenant, sqlite), move(local, "etcd"), clone):
        assert "is on SQLite" in faults(refusal)["spec.dataStore"]
    assert "--encryption-provider-config" in faults(move(bound, "spare"))["spec.dataStore"]
    assert [reason(api.post(f"/tenants/{t['id']}/backups")) for t in (local, bound)] == ["NotCopyable"] * 2
    assert list(faults(api.patch(f"/tenants/{local['id']}", json={"backupSchedule": {}}))) == ["backupSchedule"]
    assert {reason(move(young, "spare")), reason(api.post(f"/tenants/{young['id']}/backups"))} == {"TenantNeverReady"}
    assert api.read(tenant)["spec"] == {}


def test_a_backup_runs_beside_other_operations_and_only_one_at_a_time(api, rpc, tenant):
    path, key = f"/tenants/{tenant['id']}/backups", {"Idempotency-Key": tenant["id"]}
    assert expect(api.post(path, params={"dryRun": True}), 202)["operation"] is None

    first = expect(api.post(path, headers=key), 202)
    api.scale(tenant, 2)

    assert expect(api.post(path, headers=key), 202) == first
    assert (reason(api.post(path)), api.outcome(first, 0)["state"]) == ("OperationInProgress", "pending")
    assert reason(api.post(f"/tenants/{tenant['id']}/restore", json={"backupId": first["id"]})) == "BackupNotReady"
    assert rpc("DeleteBackup", id=first["id"])["backup"]["state"] == "deleting"
    second = rpc("CreateBackup", tenant_id=tenant["id"], ttl_seconds=60)["backup"]
    listed = rpc("ListBackups", tenant_id=tenant["id"])["items"]
    assert [item["id"] for item in listed] == [item["id"] for item in api.get(path).json()["items"]]
    assert (listed[1], api.outcome(first, 0)["state"]) == (rpc("GetBackup", id=second["id"])["backup"], "superseded")
    assert api.get("/backups", params={"tenantId": tenant["id"], "project": "other"}).json()["items"] == []


def test_a_schedule_is_checked_and_shown_with_its_defaults(api, tenant):
    path = f"/tenants/{tenant['id']}"

    changed = api.change(tenant, backupSchedule={"keep": 3})

    assert (changed["backupSchedule"], changed["generation"]) == ({"intervalSeconds": 86400, "keep": 3}, 1)
    assert "300" in faults(api.patch(path, json={"backupSchedule": {"intervalSeconds": 5}}))["backupSchedule"]
    assert list(faults(api.patch(path, json={"backupSchedule": {"keep": 0}}))) == ["backupSchedule.keep"]
    assert api.change(tenant, backupSchedule=None)["backupSchedule"] is None


def test_a_backup_is_restored_only_by_its_tenant_and_cloned_only_in_its_project(server, api, rpc, name, tenant, backup):
    neighbour, stranger = (
        server.store.pass_for_ready(api.create(f"{name}-2", project=project)) for project in ("default", "other")
    )

    def restore(subject, backup_id=backup["id"]):
        return api.post(f"/tenants/{subject['id']}/restore", json={"backupId": backup_id})

    assert expect(restore(stranger), 404) == expect(restore(stranger, str(uuid4())), 404)
    assert (
        reason(api.post("/tenants", json={"name": name, "project": "other", "fromBackup": backup["id"]}), 404)
        == "BackupNotFound"
    )
    assert "fromBackup" in faults(restore(neighbour))["backupId"]
    restoring = rpc("RestoreTenant", id=tenant["id"], backup_id=backup["id"], data_store="spare")["tenant"]
    assert (restoring["operation"]["kind"], restoring["spec"]) == ("restore", {"dataStore": "spare"})
    assert reason(api.delete(f"/backups/{backup['id']}")) == "BackupInUse"
    assert reason(api.post(f"/tenants/{tenant['id']}/backups")) == "OperationInProgress"


def test_a_clone_takes_the_spec_without_the_addresses_and_has_keys_of_its_own(server, api, name):
    store = server.store
    claim = {"annotations": {"external-dns.alpha.kubernetes.io/hostname": "mine.example.test"}}
    spec = service(serviceType="NodePort", additionalMetadata=claim) | network(
        address="192.0.2.44", port=30944, podCidr="10.77.0.0/16"
    )
    original = store.pass_for_ready(api.create(name, plan="complete", spec=spec | {"dataStoreSchema": name}))
    request = {"name": f"{name}-2", "fromBackup": store.pass_for_taken(api.act(original, "backups"), original)["id"]}

    def clone(**spec):
        return api.post("/tenants", json=request | {"spec": spec})

    assert list(faults(clone())) == ["spec.networkProfile.address"]
    assert set(
        faults(clone(kubernetes={"version": "v1.33.4"}, **network(address="192.0.2.45", podCidrs=["10.1.0.0/16"])))
    ) == {
        "spec.kubernetes.version",
        "spec.networkProfile.podCidr",
    }
    made = expect(clone(**network(address="192.0.2.45")), 202)

    profile = made["effectiveSpec"]["networkProfile"]
    assert (made["plan"], made["storageQuota"], profile["podCidr"]) == ("complete", "5Gi", "10.77.0.0/16")
    assert (profile["port"] != 30944, "dataStoreSchema" in made["effectiveSpec"]) == (True, False)
    assert "mine.example.test" not in json.dumps(made)
    sealed = "SELECT sealed_identity FROM control_plane_keys WHERE control_plane_id = :id"
    old, new = (store.vault.open(IDENTITY, t["id"], store.sql(sealed, id=t["id"])[0][0]) for t in (original, made))
    assert (old.cas != new.cas, old.service_account_keys != new.service_account_keys) == (True, True)
    assert new.encryption_keys[1:] == ("old-key",)
