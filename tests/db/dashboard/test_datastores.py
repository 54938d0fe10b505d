from base64 import b64decode

import pytest

from planeyard_core.datastores.drivers import Driver
from planeyard_core.datastores.repository import find_datastore, full_spec
from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from tests.db.dashboard.screens import confirm, link, part

CA = new_ca("store", utc_now())
CLIENT = issue(CA, Subject("root"), utc_now())
USER, PASSWORD = (f"spec.basicAuth.{name}.content" for name in ("username", "password"))
LOGIN = {"spec.endpoints": "a.test:5432", USER: "admin", PASSWORD: "hunter2"}
TLS = {
    f"spec.tlsConfig.{name}.{part}.content": text
    for name, pair in (("certificateAuthority", CA), ("clientCertificate", CLIENT))
    for part, text in (("certificate", pair.certificate), ("privateKey", pair.private_key))
}
TYPED = {
    Driver.ETCD: {"spec.endpoints": "a.test:2379 b.test:2379", **TLS},
    Driver.POSTGRESQL: LOGIN
    | TLS
    | {PASSWORD: " pä ss:/@", "spec.adminDatabase": "main", "spec.tlsConfig.verifyHostname": "false"},
    Driver.MYSQL: LOGIN | {"spec.sizeLimit": "5Gi"},
    Driver.NATS: LOGIN,
    Driver.SQLITE: {"spec.sqlite.storageClassName": "fast", "spec.sqlite.size": "1Gi"},
}


def read(api, name):
    return api.get(f"/datastores/{name}").json()


def stored_values(server, name):
    with server.store.database.transaction() as session:
        spec = full_spec(find_datastore(session, name), server.store.vault)
    return {f"spec.{path}.content": b64decode(value.content).decode() for path, value in spec.values().items()}


@pytest.mark.parametrize("driver", list(Driver))
def test_each_driver_has_a_form_that_takes_its_values_as_they_are(server, api, admin, name, driver):
    typed, usual = TYPED[driver], admin.see("/datastores/new")
    form = usual if driver == Driver.POSTGRESQL else admin.see(link(usual, driver))
    assert typed.keys() <= form.fields.keys()
    assert (PASSWORD in form.fields, "spec.sqlite.size" in form.fields) == (PASSWORD in typed, driver == Driver.SQLITE)

    refused = admin.send_form(form, typed, name="Not a name")
    added = admin.send_form(refused, name=name)

    assert refused.errors.keys() == {"name"}
    assert added.notice == f"The datastore {name} is added. A worker now checks it."
    assert f"{name} Not checked yet" in part(added, added.url.fragment)
    assert stored_values(server, name) == {path: text for path, text in typed.items() if path.endswith(".content")}
    store = read(api, name)
    editor = admin.see(f"/datastores/{store['id']}/edit")
    assert all(editor.fields[path] == text for path, text in typed.items() if not path.endswith(".content"))
    admin.send_form(admin.send_form(editor))
    assert (store["spec"]["driver"], read(api, name)["etag"]) == (driver, store["etag"])
    secrets = ("hunter2", "ss:/@", CA.private_key.splitlines()[1], CLIENT.private_key.splitlines()[1])
    assert not any(secret in screen.response.text for screen in (refused, added, editor) for secret in secrets)


@pytest.mark.parametrize(
    ("driver", "typed", "fields"),
    [
        ("PostgreSQL", LOGIN | {PASSWORD: ""}, {PASSWORD}),
        ("PostgreSQL", {"spec.endpoints": "a.test:5432"}, {USER}),
        ("MySQL", LOGIN | {"spec.endpoints": "mysql://a.test"}, {"spec.endpoints"}),
        ("NATS", LOGIN | {"spec.capacity": "2"}, {"spec.capacity"}),
        ("MySQL", LOGIN | {"spec": "sizeLimit: much"}, {"spec"}),
        ("etcd", {"spec.endpoints": "a.test:2379"}, {list(TLS)[1], list(TLS)[2]}),
        ("SQLite", {"spec.sqlite.ephemeral": "on", "spec.sqlite.existingClaim": "a"}, {"spec.sqlite.existingClaim"}),
    ],
)
def test_an_error_stands_beside_the_input_that_it_is_about(admin, name, driver, typed, fields):
    assert admin.send_form(f"/datastores/new?driver={driver}", typed, name=name).errors.keys() == fields


def test_a_password_is_replaced_after_a_review_and_an_edit_is_not_checked_yet(server, api, admin, name):
    admin.send_form("/datastores/new", LOGIN, name=name)
    path = f"/datastores/{read(api, name)['id']}"
    server.store.sql("UPDATE datastores SET ready = true, checked_at = now(), observed_generation = generation")
    assert "Checkedjust now" in part(admin.see("/datastores"), f"store-{path.rpartition('/')[2]}")

    reviewed = admin.send_form(f"{path}/edit", {PASSWORD: "hunter3"})
    saved = admin.send_form(reviewed)

    assert "hunter3" not in reviewed.response.text
    assert stored_values(server, name) == {USER: "admin", PASSWORD: "hunter3"}
    assert f"{name} Not checked yet" in part(saved, saved.url.fragment)
    assert "CheckedNot yet" in part(saved, saved.url.fragment)


def test_emptying_one_field_removes_nothing_that_the_form_does_not_show(server, api, admin, name):
    admin.send_form("/datastores/new", TYPED[Driver.POSTGRESQL], name=name)
    before = stored_values(server, name)

    confirm(admin, f"/datastores/{read(api, name)['id']}/edit", {"spec.tlsConfig.verifyHostname": ""})

    assert stored_values(server, name) == before
    assert read(api, name)["spec"]["tlsConfig"].get("verifyHostname") is not False


def test_a_datastore_is_edited_as_yaml_cordoned_and_deleted(api, admin, name):
    admin.send_form("/datastores/new", LOGIN, name=name)
    path = f"/datastores/{read(api, name)['id']}"

    confirm(
        admin, f"{path}/yaml", {"settings": admin.see(f"{path}/yaml").fields["settings"].replace("a.test", "c.test")}
    )
    admin.send_form(f"{path}/placement", {"spec.cordoned": "on", "spec.capacity": "7"})

    spec = api.get(path).json()["spec"]
    assert (spec["endpoints"], spec["cordoned"], spec["capacity"]) == (["c.test:5432"], True, 7)
    assert admin.send_form(f"{path}/delete", confirm=name).notice == f"The datastore {name} is deleted."
    assert api.get(path).status_code == 404


def test_a_datastore_in_use_is_to_be_drained(api, admin, name):
    api.create(name)
    store = read(api, "etcd")

    assert part(admin.see("/datastores"), f"store-{store['id']}").endswith("Drain To delete it, drain it first.")
    assert "Drain it" in admin.see(f"/datastores/{store['id']}/delete").text
