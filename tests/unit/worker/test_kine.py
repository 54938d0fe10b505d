from base64 import b64decode
from dataclasses import replace

import pytest

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.drivers import Driver
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.spec import reserved
from planeyard_worker.render.secrets import Part
from tests.support.rendering import DATASTORE_CA, IDENTITY, NOW, render
from tests.support.specs import deployment

ADMIN, SHARED = (issue(DATASTORE_CA, Subject(name), NOW) for name in ("admin", "tenants"))
PLAIN = StoreAccess(Driver.POSTGRESQL, ("[::1]:5432",), "admin", "hunter2")
TLS = replace(PLAIN, ca_bundle=DATASTORE_CA.certificate, admin=ADMIN)


def secret(rendered, part):
    return {key: b64decode(value).decode() for key, value in rendered.secrets[part]["data"].items()}


@pytest.mark.parametrize(
    ("driver", "endpoint"),
    [
        (Driver.POSTGRESQL, "postgres://u1:{}@[::1]:5432/t1?dbname=t1"),
        (Driver.MYSQL, "mysql://u1:{}@tcp([::1]:5432)/t1"),
        (Driver.NATS, "nats://admin:hunter2@[::1]:5432?noEmbed&bucket=t1"),
    ],
)
def test_the_endpoint_keeps_its_brackets_and_is_only_in_a_secret(driver, endpoint):
    rendered = render({}, access=replace(PLAIN, driver=driver))

    assert secret(rendered, Part.DATASTORE_CONFIG)["KINE_ENDPOINT"] == endpoint.format(IDENTITY.datastore_password)
    assert not [word for word in ("hunter2", IDENTITY.datastore_password) if word in str(rendered.manifests())]


@pytest.mark.parametrize(
    ("access", "files"),
    [
        (PLAIN, set()),
        (TLS, {"ca.crt"}),
        (replace(TLS, shared=SHARED), {"ca.crt", "server.crt", "server.key"}),
        (replace(TLS, issuer=DATASTORE_CA), {"ca.crt", "server.crt", "server.key"}),
    ],
)
def test_kine_is_given_only_files_that_exist_and_nothing_of_the_admins(access, files):
    rendered = render({}, access=access)

    named = {argument.rpartition("/")[2] for argument in rendered.container("kine")["args"] if "-file=" in argument}
    assert named == secret(rendered, Part.DATASTORE_CERTIFICATE).keys() == files
    everything = "".join(value for part in rendered.secrets for value in secret(rendered, part).values())
    assert not [word for word in ("hunter2", ADMIN.private_key, DATASTORE_CA.private_key) if word in everything]
    assert {volume["name"] for volume in rendered.template["spec"]["volumes"]} <= reserved.VOLUMES


def test_a_container_named_kine_is_merged_into_ours_and_runs_as_the_api_server_does():
    given = {"name": "kine", "image": "mirror.test/kine:1", "args": ["--debug"], "env": [{"name": "A", "value": "b"}]}
    spec = deployment(
        additionalContainers=[given],
        extraArgs={"kine": ["--datastore-max-open-connections=20"]},
        resources={"kine": {"limits": {"memory": "1Gi"}}},
        containerSecurityContexts={"apiServer": {"runAsUser": 7}},
    )

    rendered = render(spec, access=PLAIN)

    (kine,) = rendered.template["spec"]["initContainers"]
    assert (kine["image"], kine["resources"]["limits"], kine["securityContext"]["runAsUser"]) == (
        given["image"],
        {"memory": "1Gi"},
        7,
    )
    assert [variable["name"] for variable in kine["env"]] == ["KINE_ENDPOINT", "A"]
    assert (rendered.flag("debug", "kine"), rendered.flag("datastore-max-open-connections", "kine")) == ([""], ["20"])
    assert "kine" not in str(render(spec).template)


def test_a_new_ca_rolls_the_pods_and_a_new_admin_password_does_not():
    first = render({}, access=TLS)

    assert render({}, first.leaves, access=replace(TLS, password="other")).template == first.template
    assert render({}, first.leaves, access=replace(TLS, ca_bundle=TLS.ca_bundle * 2)).template != first.template
