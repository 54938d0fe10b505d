"""Backups, restores and clones. The tests of this file share one tenant's history."""

import hashlib
import json
from base64 import b64decode
from pathlib import Path
from types import SimpleNamespace

import pytest
from nacl.secret import SecretBox

from tests.support.rest import condition, expect
from tests.support.stores import names_in, query
from tests.support.waiting import until

TOKEN_SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "type": "kubernetes.io/service-account-token",
    "metadata": {"name": "robot", "annotations": {"kubernetes.io/service-account.name": "default"}},
}


def file_of(backup):
    return Path(backup["url"].removeprefix("file://"))


def token_in(kubectl):
    return until(lambda: kubectl.get("secret/robot").get("data", {}).get("token"), "the token is there")


@pytest.fixture(scope="module")
def saved(installation):
    api = installation.api
    installation.store("postgresql")
    tenant = api.settle(api.create("saved", spec={"dataStore": "postgresql"}))
    kubeconfig, doomed = api.credential(tenant)["kubeconfig"], api.credential(tenant)
    admin = installation.kubectl_with(kubeconfig)
    admin("create", "configmap", "page", "--from-literal=text=plain-to-see")
    admin("create", "secret", "generic", "login", "--from-literal=a=b")
    until(lambda: admin.get("serviceaccount/default"), "the account is there")
    admin.apply(TOKEN_SECRET, {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "theirs"}})
    api.join_token(tenant)
    token = token_in(admin)
    yield SimpleNamespace(tenant=tenant, admin=admin, doomed=doomed, token=token, backup=api.back_up(tenant))
    api.delete(f"/tenants/{tenant['id']}")


def has_the_objects(kubectl):
    found = kubectl.items("configmap/page", "secret/login")
    return [item["data"] for item in found] == [{"text": "plain-to-see"}, {"a": "Yg=="}]


def test_a_damaged_backup_is_refused_and_the_tenant_is_untouched(installation, api, saved):
    file, beside = file_of(saved.backup), installation.beside(saved.tenant)
    whole, pods = file.read_bytes(), beside.names("pods")
    assert (len(whole), hashlib.sha256(whole).hexdigest()) == (saved.backup["sizeBytes"], saved.backup["sha256"])
    assert b"plain-to-see" not in whole
    saved.admin("create", "configmap", "later")

    for damaged in (whole[:-40], whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:]):
        file.write_bytes(damaged)
        operation = api.outcome(api.act(saved.tenant, "restore", backupId=saved.backup["id"]))
        assert (operation["state"], operation["stage"]) == ("failed", "Preparing")
        assert operation["error"]["reason"] == "BackupDamaged"
    file.write_bytes(whole)

    assert (api.read(saved.tenant)["status"]["phase"], beside.names("pods")) == ("Ready", pods)
    assert saved.admin.works("get", "configmap/later")


def test_a_restore_brings_back_objects_and_not_a_revoked_credential(installation, api, saved):
    tenant, admin = saved.tenant, saved.admin
    admin("delete", "configmap/page", "secret/login")
    admin("create", "configmap", "newer")
    seen = int(admin.get("configmap/newer")["metadata"]["resourceVersion"])
    expect(api.delete(f"/tenants/{tenant['id']}/credentials/{saved.doomed['id']}"), 202)

    api.settle(api.act(tenant, "restore", backupId=saved.backup["id"]))

    assert has_the_objects(admin)
    assert admin.get("configmap/newer") == {}
    assert int(admin.get("configmap/page")["metadata"]["resourceVersion"]) > seen
    assert "forbidden" in installation.kubectl_with(saved.doomed["kubeconfig"]).attempt("get", "pods").stderr
    assert [token["state"] for token in api.get(f"/tenants/{tenant['id']}/join-tokens").json()["items"]] == ["revoked"]


def test_a_lost_database_is_restored_and_etcd_then_needs_the_callers_consent(installation, api, saved):
    tenant, server = saved.tenant, installation.store("postgresql")
    api.settle(api.act(tenant, "sleep"))
    query(server, f'DROP DATABASE "{installation.storage_name(tenant)}" WITH (FORCE)')

    restored = api.settle(api.act(tenant, "restore", backupId=saved.backup["id"]))
    refused = api.outcome(api.change(tenant, spec={"dataStore": "etcd"}))
    assert api.read(tenant)["spec"] == {"dataStore": "postgresql"}
    moved = api.settle(api.change(tenant, spec={"dataStore": "etcd"}, acceptClientRestart=True))

    assert (restored["status"]["phase"], refused["error"]["reason"]) == ("Sleeping", "ClientRestartNeeded")
    assert (moved["status"]["dataStore"], moved["status"]["phase"]) == ("etcd", "Sleeping")
    assert "Restart the kubelets" in moved["operation"]["warnings"][0]
    again = api.back_up(tenant)
    assert api.settle(api.act(tenant, "restore", backupId=again["id"]))["operation"]["warnings"] == []


def test_a_restore_waits_for_the_backup_that_was_asked_for_first(installation, api, saved):
    tenant, earlier = saved.tenant, api.back_up(saved.tenant)
    with installation.stopped("worker"):
        safety = api.act(tenant, "backups")
        installation.sql("UPDATE work SET due_at = NULL WHERE subject_id = %s", safety["id"])
        restoring = api.act(tenant, "restore", backupId=earlier["id"])
    installation.make_passes(tenant, 3)

    assert api.outcome(restoring, 0)["stage"] == "Queued"
    installation.sql("UPDATE work SET due_at = now() WHERE subject_id = %s", safety["id"])
    api.succeed(safety)
    api.succeed(restoring)


def test_a_schedule_keeps_its_newest_and_a_backup_on_request_lasts_its_time(installation, api, saved):
    tenant, taken = saved.tenant, []

    def scheduled():
        listed = expect(api.get(f"/tenants/{tenant['id']}/backups"), 200)["items"]
        return [backup for backup in listed if backup["scheduled"]]

    api.change(tenant, backupSchedule={"intervalSeconds": 3600, "keep": 2})
    for number in range(3):
        if number:
            installation.sql(
                "UPDATE tenants SET scheduled_backup_at = now() - interval '1h' WHERE id = %s", tenant["id"]
            )
        installation.make_passes(tenant, 2)
        taken.extend(until(lambda: [b for b in scheduled() if b["state"] == "ready" and b not in taken], "it is ready"))
    brief = api.back_up(tenant, ttlSeconds=3600)
    installation.sql("UPDATE backups SET expires_at = now() WHERE id = %s", brief["id"])
    installation.sql("UPDATE work SET due_at = now() WHERE subject_id = %s", brief["id"])

    until(lambda: scheduled() == taken[1:], "the oldest is removed")
    until(lambda: api.get(f"/backups/{brief['id']}").status_code == 404, "the expired one is removed")
    assert [file_of(backup).exists() for backup in (*taken, brief, saved.backup)] == [False, True, True, False, True]
    assert condition(api.read(tenant), "BackedUp")["status"] == "True"


def test_the_last_backup_outlives_its_tenant_and_its_clone_is_a_stranger(installation, api, saved, new_name):
    mysql = installation.store("mysql")
    old_storage = installation.storage_name(saved.tenant)
    with installation.stopped("worker"):
        last = api.act(saved.tenant, "backups")
        deleting = api.remove(saved.tenant)
    api.succeed(last)
    until(lambda: api.outcome(deleting, 0)["stage"] in ("RemovingNamespace", "Done"), "its data is erased")
    assert old_storage not in names_in(installation.store("etcd"))

    clone = api.settle(api.create(new_name(), fromBackup=last["id"], spec={"dataStore": "mysql"}))

    inside, server = (
        installation.inside(clone),
        (f"--server={clone['status']['endpoint']}", "--insecure-skip-tls-verify"),
    )
    assert has_the_objects(inside)
    assert "logged in" in saved.admin.attempt("get", "pods", *server).stderr
    assert (inside.items("nodes"), inside.items("secrets", "--namespace=kube-system")) == ([], [])
    assert len([name for name in inside.names("clusterrolebindings") if ":credential:" in name]) == 1
    anonymous, tokens = installation.kubectl_with(""), (saved.token, token_in(inside))
    logins = [anonymous.works("get", "--raw=/api", *server, f"--token={b64decode(t).decode()}") for t in tokens]
    assert logins == [False, True]
    stored = query(
        mysql, "SELECT value FROM kine WHERE name LIKE '%/robot' ORDER BY id", installation.storage_name(clone)
    )
    config = json.loads(installation.secrets(clone)["encryption-config"]["encryption.yaml"])
    box = SecretBox(b64decode(config["resources"][0]["providers"][0]["secretbox"]["keys"][-1]["secret"]))
    first, old_token = box.decrypt(stored[0][0].split(b":", 5)[5]), b64decode(saved.token)
    assert (old_token.split(b".")[1] in first, old_token in first) == (True, False)
    trusted = inside.get("configmap/extension-apiserver-authentication", "--namespace=kube-system")["data"]
    assert trusted["client-ca-file"] == installation.secrets(clone)["ca"]["ca.crt"]
