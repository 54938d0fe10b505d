import json
from base64 import b64encode

import pytest

from planeyard_core.control_planes.effective import files_of
from planeyard_core.control_planes.tables import ControlPlaneRow
from tests.support import specs
from tests.support.clients.rest import expect, faults


def in_force(server, tenant):
    with server.store.database.transaction() as session:
        return files_of(session.get(ControlPlaneRow, tenant["id"]), server.store.vault).contents()


def test_a_secret_is_neither_returned_nor_stored_in_the_clear(server, api, rpc, name):
    body = {"name": name, "files": specs.FILES}

    made, replayed = (api.post("/tenants", json=body, headers={"Idempotency-Key": name}).json() for _ in range(2))

    assert made["files"] == {"configMaps": specs.FILES["configMaps"], "secrets": {"login": {"keys": ["password"]}}}
    assert rpc("GetTenant", id=made["id"])["tenant"]["files"] == made["files"] == replayed["files"]
    assert in_force(server, made)["secrets"] == {"login": {"data": {"password": "aHVudGVyMg=="}}}
    rows = [server.store.sql(f"SELECT t::text FROM {table} t") for table in ("tenants", "idempotency_keys")]
    seen = [json.dumps(made), api.get(f"/tenants/{made['id']}/manifest").text, str(rows), server.log.read_text()]
    for form in ("hunter2", "aHVudGVyMg"):
        assert not [text for text in seen if form in text or form.encode().hex() in text]


def test_a_patch_changes_one_key_and_starts_an_operation_only_if_it_differs(server, api, name):
    made = api.create(name, files={"secrets": {"s": {"stringData": {"a": "1", "b": "2"}}, "t": {}}})

    same = api.change(made, files={"secrets": {"s": {"data": {"a": "MQ=="}}}})
    changed = api.change(made, files={"secrets": {"s": {"stringData": {"b": None, "c": "3"}}, "t": None}})

    assert (same["etag"], same["generation"], changed["generation"]) == (made["etag"], 1, 2)
    assert in_force(server, made)["secrets"] == {"s": {"data": {"a": "MQ==", "c": "Mw=="}}}


def test_a_mask_replaces_one_file_and_cannot_wipe_secrets_by_echoing_them(server, api, rpc, name):
    made = api.create(name, files=specs.FILES)
    files = {"secrets": {"a.b": {"data": {"k": b"\xff"}}, "login": {"keys": ["password"]}}}

    rpc("UpdateTenant", id=made["id"], tenant={"files": files}, update_mask={"paths": ["files.secrets.a.b"]})
    refusal = rpc.refusal("UpdateTenant", id=made["id"], tenant={"files": files}, update_mask={"paths": ["files"]})

    assert "is read-only" in refusal.faults["files.secrets.login.keys"]
    assert in_force(server, made)["secrets"].keys() == {"a.b", "login"}


def test_a_plan_gives_files_and_a_level_and_the_tenants_own_win(server, api, name):
    root = specs.deployment(additionalContainers=[{"name": "web", "image": "web"}])

    made = api.create(name, plan="tooled", spec=root, files={"configMaps": {"shared": {"data": {"b": "2"}}}})

    assert made["podSecurity"] == "baseline"
    assert in_force(server, made) == {
        "configMaps": {"shared": {"data": {"b": "2"}}},
        "secrets": {"key": {"data": {"k": "dg=="}}},
    }
    assert len(faults(api.patch(f"/tenants/{made['id']}", json={"podSecurity": "restricted"}))) == 2
    assert expect(api.patch(f"/tenants/{made['id']}", json={"podSecurity": "privileged"}), 202)["generation"] == 2


@pytest.mark.parametrize(
    ("files", "field", "cause"),
    [
        ({"secrets": {"NAME-ca": {}}}, "files.secrets.NAME-ca", "has already"),
        ({"configMaps": {"kube-root-ca.crt": {}}}, "files.configMaps.kube-root-ca.crt", "has already"),
        ({"configMaps": {"Big": {}}}, "files.configMaps.Big", "lower-case"),
        ({"configMaps": {"a": {"data": {"../x": ""}}}}, "files.configMaps.a.data.../x", "file name"),
        ({"configMaps": {"a": {"data": {"x": ""}, "binaryData": {"x": ""}}}}, "files.configMaps.a", "in both"),
        ({"secrets": {"a": {"data": {"x": "hunter2!"}}}}, "files.secrets.a.data.x", "must be base64"),
        ({"secrets": {"a": {"data": {"x": b64encode(bytes(524289)).decode()}}}}, "files", "the limit is 524288"),
    ],
)
def test_a_bad_file_is_refused_by_its_path(api, name, files, field, cause):
    answer = api.post("/tenants", content=json.dumps({"name": name, "files": files}).replace("NAME", name))

    assert cause in faults(answer)[field.replace("NAME", name)]
    assert "hunter2" not in answer.text
