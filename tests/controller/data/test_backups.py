"""Backups, restores and clones."""

import hashlib
import json
from base64 import b64decode
from pathlib import Path
from types import SimpleNamespace

import pytest
from nacl.secret import SecretBox

from tests.support.clients.rest import condition, expect
from tests.support.servers.stores import names_in, query

TOKEN_SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "type": "kubernetes.io/service-account-token",
    "metadata": {"name": "robot", "annotations": {"kubernetes.io/service-account.name": "default"}},
}


def file_of(backup):
    return Path(backup["url"].removeprefix("file://"))


def token_in(installation, kubectl):
    return installation.until(lambda: kubectl.get("secret/robot").get("data", {}).get("token"), "the token is there")


@pytest.fixture
def saved(api, tenant, admin):
    """A tenant with two objects, a credential and a join token, and a backup of that."""
    doomed = api.credential(tenant)
    add_the_objects(admin)
    api.join_token(tenant)
    return SimpleNamespace(tenant=tenant, admin=admin, doomed=doomed, backup=api.back_up(tenant))


def add_the_objects(kubectl):
    kubectl("create", "configmap", "page", "--from-literal=text=plain-to-see")
    kubectl("create", "secret", "generic", "login", "--from-literal=a=b")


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


def test_a_restore_brings_back_objects_and_not_a_revoked_credential_and_can_be_undone(installation, api, saved):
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

    (before,) = (one for one in api.get(f"/tenants/{tenant['id']}/backups").json()["items"] if one["beforeRestore"])
    api.settle(api.act(tenant, "restore", backupId=before["id"]))
    assert (admin.works("get", "configmap/newer"), admin.get("configmap/page")) == (True, {})


def test_a_lost_database_is_restored_and_etcd_then_needs_the_callers_consent(installation, api):
    server = installation.store("postgresql")
    tenant = api.settle(api.create("acme", spec={"dataStore": "postgresql"}))
    backup = api.back_up(tenant)
    api.settle(api.act(tenant, "sleep"))
    query(server, f'DROP DATABASE "{installation.storage_name(tenant)}" WITH (FORCE)')

    restored = api.settle(api.act(tenant, "restore", backupId=backup["id"]))
    refused = api.outcome(api.change(tenant, spec={"dataStore": "etcd"}))
    assert api.read(tenant)["spec"] == {"dataStore": "postgresql"}
    moved = api.settle(api.change(tenant, spec={"dataStore": "etcd"}, acceptClientRestart=True))

    assert (restored["status"]["phase"], refused["error"]["reason"]) == ("Sleeping", "ClientRestartNeeded")
    assert (moved["status"]["dataStore"], moved["status"]["phase"]) == ("etcd", "Sleeping")
    assert "Restart the kubelets" in moved["operation"]["warnings"][0]
    again = api.back_up(tenant)
    assert api.settle(api.act(tenant, "restore", backupId=again["id"]))["operation"]["warnings"] == []


def test_a_restore_waits_for_the_backup_that_was_asked_for_first(installation, api, tenant):
    sleeper = api.settle(api.act(tenant, "sleep"))
    earlier, safety = api.back_up(sleeper), api.act(sleeper, "backups")
    restoring = api.act(sleeper, "restore", backupId=earlier["id"])

    installation.make_passes(sleeper, 3)

    assert api.outcome(restoring, 0)["stage"] == "Queued"
    api.succeed(safety)
    api.succeed(restoring)


def test_a_schedule_keeps_its_newest_and_a_backup_on_request_lasts_its_time(api, tenant, clock, until):
    lasting, brief, taken = api.back_up(tenant), api.back_up(tenant, ttlSeconds=5400), []

    def scheduled():
        listed = expect(api.get(f"/tenants/{tenant['id']}/backups"), 200)["items"]
        return [backup for backup in listed if backup["scheduled"]]

    api.change(tenant, backupSchedule={"intervalSeconds": 3600, "keep": 2})
    for hours in (0, 1, 1):
        assert file_of(brief).exists()
        clock.move(hours=hours)
        taken.extend(until(lambda: [b for b in scheduled() if b["state"] == "ready" and b not in taken], "it is ready"))

    until(lambda: scheduled() == taken[1:], "the oldest is removed")
    until(lambda: api.get(f"/backups/{brief['id']}").status_code == 404, "the expired one is removed")
    assert [file_of(backup).exists() for backup in (*taken, brief, lasting)] == [False, True, True, False, True]
    assert condition(api.read(tenant), "BackedUp")["status"] == "True"


@pytest.mark.release
def test_a_clone_that_serves_and_is_never_ready_is_measured(installation, api, tenant, admin, clock, until):
    rule = {"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["endpoints"]}
    dead = {"name": "dead.example.test", "rules": [rule], "clientConfig": {"url": "https://127.0.0.1:1"}}
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    admin.apply(
        head
        | {
            "metadata": {"name": "dead"},
            "webhooks": [dead | {"sideEffects": "None", "admissionReviewVersions": ["v1"]}],
        }
    )

    clone = installation.reaches(api.create("clone", fromBackup=api.back_up(tenant)["id"]), "TenantObjectsBlocked")
    assert "Its owner has to mend a webhook" in clone["status"]["conditions"][0]["message"]
    clock.move(seconds=10)

    assert until(lambda: api.read(clone)["status"]["storageBytes"], "it is measured") > 50_000


def test_the_last_backup_outlives_its_tenant_and_its_clone_is_a_stranger(installation, api, until):
    mysql = installation.store("mysql")
    installation.pods.containers.add("kube-controller-manager")
    tenant = api.settle(api.create("original"))
    admin, old_storage = installation.inside(tenant), installation.storage_name(tenant)
    add_the_objects(admin)
    until(lambda: admin.get("serviceaccount/default"), "the account is there")
    admin.apply(TOKEN_SECRET, {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "theirs"}})
    api.join_token(tenant)
    token = token_in(installation, admin)
    last, deleting = api.act(tenant, "backups"), api.erase(tenant)
    api.succeed(last)
    api.succeed(deleting)
    assert old_storage not in names_in(installation.store("etcd"))

    clone = api.settle(api.create("clone", fromBackup=last["id"], spec={"dataStore": "mysql"}))

    inside, server = (
        installation.inside(clone),
        (f"--server={clone['status']['endpoint']}", "--insecure-skip-tls-verify"),
    )
    assert has_the_objects(inside)
    assert "logged in" in admin.attempt("get", "pods", *server).stderr
    assert (inside.items("nodes"), inside.items("secrets", "--namespace=kube-system")) == ([], [])
    assert len([name for name in inside.names("clusterrolebindings") if ":credential:" in name]) == 1
    anonymous, tokens = installation.kubectl_with(""), (token, token_in(installation, inside))
    logins = [anonymous.works("get", "--raw=/api", *server, f"--token={b64decode(t).decode()}") for t in tokens]
    assert logins == [False, True]
    stored = query(
        mysql, "SELECT value FROM kine WHERE name LIKE '%/robot' ORDER BY id", installation.storage_name(clone)
    )
    config = json.loads(installation.secrets(clone)["encryption-config"]["encryption.yaml"])
    box = SecretBox(b64decode(config["resources"][0]["providers"][0]["secretbox"]["keys"][-1]["secret"]))
    first, old_token = box.decrypt(stored[0][0].split(b":", 5)[5]), b64decode(token)
    assert (old_token.split(b".")[1] in first, old_token in first) == (True, False)
    trusted = inside.get("configmap/extension-apiserver-authentication", "--namespace=kube-system")["data"]
    assert trusted["client-ca-file"] == installation.secrets(clone)["ca"]["ca.crt"]
