"""Who can delete, undelete and purge, and what a deleted tenant still holds."""

from uuid import UUID, uuid4

import pytest

from planeyard_core.errors import NotFoundError
from planeyard_core.models.requests import Caller, Role
from planeyard_core.tenants.repository import lock_for_change
from planeyard_sandbox.stores.base import inline
from tests.support.clients.command import Planeyard
from tests.support.clients.rest import expect, faults, reason


@pytest.fixture
def deleted(server, member):
    return server.store.pass_for_deleted(member.remove(member.create("shop")))


@pytest.fixture
def path(deleted):
    return f"/tenants/{deleted['id']}"


def test_a_deleted_tenant_is_listed_apart_and_only_to_its_project(api, member, deleted, path):
    stranger = api.with_key("member", "other")

    (kept,) = member.tenants(deleted=True)

    assert (kept["id"], kept["retainedUntil"] > kept["deletedAt"]) == (deleted["id"], True)
    assert (member.tenants(), stranger.tenants(deleted=True)) == ([], [])
    for response in (
        member.get(path),
        member.delete(path),
        *(stranger.post(f"{path}/{v}") for v in ("undelete", "purge")),
    ):
        assert reason(response, 404) == "TenantNotFound"


def test_its_name_and_its_quota_are_free_and_an_undelete_needs_both_again(api, member, project, deleted, path):
    expect(api.patch(f"/projects/{project}", json={"quota": {"tenants": 1}}), 200)
    member.create("shop")

    assert list(faults(member.post(f"{path}/undelete"), 409)) == ["name"]
    assert reason(member.post(f"{path}/undelete", json={"name": "old"})) == "ProjectQuotaExceeded"
    assert len(member.tenants(deleted=True)) == 1
    expect(api.patch(f"/projects/{project}", json={"quota": None}), 200)
    back = member.act(deleted, "undelete", name="old")
    assert (back["id"], back["name"], back["operation"]["kind"]) == (deleted["id"], "old", "undelete")


def test_an_undelete_cannot_come_between_a_changes_lock_and_its_read(server, deleted):
    unlocked = "SELECT id FROM control_planes WHERE id = :id FOR NO KEY UPDATE SKIP LOCKED"

    with server.store.database.transaction() as session:
        session.info[Caller] = Caller(key_id=uuid4(), key_name="admin", role=Role.ADMIN, project_id=None, project=None)
        with pytest.raises(NotFoundError):
            lock_for_change(session, UUID(deleted["id"]))

        assert server.store.sql(unlocked, id=deleted["id"]) == []
    assert len(server.store.sql(unlocked, id=deleted["id"])) == 1


def test_only_a_deleted_tenant_is_purged_and_a_purge_cannot_be_taken_back(member, rpc, deleted, path):
    living = member.create("living")

    for verb in ("purge", "undelete"):
        assert reason(member.post(f"/tenants/{living['id']}/{verb}")) == "TenantNotDeleted"
    assert reason(member.post(f"{path}/purge", json={"force": True}), 403) == "RoleTooLow"
    expect(member.post(f"{path}/purge?dryRun=true"), 202)
    assert rpc("UndeleteTenant", id=deleted["id"], dry_run=True)["tenant"].get("deletedAt") is None
    purging = rpc("PurgeTenant", id=deleted["id"])["tenant"]

    assert (purging["operation"]["kind"], purging.get("retainedUntil")) == ("purge", None)
    assert member.act(deleted, "purge")["operation"]["id"] == purging["operation"]["id"]
    assert reason(member.post(f"{path}/undelete")) == "TenantPurging"


def test_a_project_can_be_deleted_after_its_tenants_and_comes_back_with_one(api, project, deleted):
    assert api.delete(f"/projects/{project}").is_success

    assert api.act(deleted, "undelete")["project"] == project
    expect(api.get(f"/projects/{project}"), 200)


def test_the_command_finds_a_deleted_tenant_by_its_name(server, member, deleted):
    planeyard = Planeyard(server.url, member.token)

    assert deleted["id"] in planeyard("tenants", "list", "--deleted")
    assert planeyard.json("tenants", "undelete", "shop", "--dry-run")["deletedAt"] is None
    assert planeyard.json("tenants", "purge", "shop", "--yes", "--no-wait")["operation"]["kind"] == "purge"
    assert "no deleted tenant named 'none'" in planeyard.failure(3, "tenants", "undelete", "none")


def test_a_nats_store_takes_no_tenant_while_it_keeps_anothers_data(server, api, name):
    login = {"username": inline("a"), "password": inline("b")}
    api.add_datastore(name, {"driver": "NATS", "endpoints": ["nats.example.test:4222"], "basicAuth": login})
    first = server.store.pass_for_deleted(api.remove(api.create(name, spec={"dataStore": name})))

    refusal = expect(api.post("/tenants", json={"name": name, "spec": {"dataStore": name}}), 409)

    assert "purge that tenant first" in refusal["detail"]
    assert api.act(first, "undelete")["status"]["dataStore"] == name


def test_a_store_that_is_added_again_must_be_the_same_place(server, api, name):
    def add_again(**spec):
        expect(api.delete(f"/datastores/{name}"), 202)
        api.add_datastore(name, {"driver": "SQLite", **spec})

    api.add_datastore(name, {"driver": "SQLite"})
    tenant = server.store.pass_for_deleted(api.remove(api.create(name, spec={"dataStore": name})))

    add_again(sqlite={"ephemeral": True})
    assert reason(api.post(f"/tenants/{tenant['id']}/undelete")) == "DataStoreDeleted"
    add_again()
    assert api.act(tenant, "undelete")["status"]["dataStore"] == name
