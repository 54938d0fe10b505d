"""What a log keeps from its reader."""

import json
from types import SimpleNamespace

import pytest

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.drivers import Driver
from planeyard_worker.controllers.inspection.audit_events import read_event, tells_of_audit
from planeyard_worker.controllers.inspection.redaction import Redaction
from tests.support.rendering import IDENTITY

PLANE = SimpleNamespace(storage_name="t_0123abcd", storage_user="u_0123abcd")
ACCESS = StoreAccess(Driver.MYSQL, ("db.internal.test:3306",), username="root", password="p@ss/word")
MEMBER, ADMIN = (Redaction(PLANE, ACCESS, IDENTITY, for_member=is_member) for is_member in (True, False))
USER = {"username": "planeyard:credential:1", "groups": ["planeyard:holder:ann", "planeyard:issued-by:portal"]}


def event(**fields):
    head = {"kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "1", "requestURI": "/x", "verb": "get"}
    return json.dumps(head | {"user": USER, "requestReceivedTimestamp": "now"} | fields, separators=(",", ":"))


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (
            '{Addr: "db.internal.test:3306", ServerName: "db.internal.test"}',
            '{Addr: "[hidden]", ServerName: "[hidden]"}',
        ),
        ("dial tcp 10.1.2.3:2379: refused by 10.1.2.4.", "dial tcp [hidden]:2379: refused by [hidden]."),
        ("dial tcp [fd00:1::5]:2379 from fd00::1", "dial tcp [[hidden]]:2379 from [hidden]"),
        ("at fd00:1::5: refused,\\n\\t10.1.2.3:5432\\nfd00::7", "at [hidden]: refused,\\n\\t[hidden]:5432\\n[hidden]"),
        ("client-ca::kube-system::client-ca-bundle::/etc system:node:ab",) * 2,
        ("key /t_0123abcd/pods/default", "key /[hidden]/pods/default"),
        ("rpc error: Access denied for user 'other'", "rpc error: Access denied for user [hidden]'"),
        ("rpc error: `user=other database=more`", "rpc error: `user=[hidden] database=[hidden]`"),
        ("I0102 12:30:45.123456 1 a.go:12] v1.34.3 at 127.0.0.1:6443 and [::]:6443",) * 2,
    ],
)
def test_a_member_sees_nothing_that_names_the_datastore(line, shown):
    assert (MEMBER.apply(line), ADMIN.apply(line)) == (shown, line)


@pytest.mark.parametrize(
    "password", [IDENTITY.datastore_password, "p@ss/word", "p%40ss%2Fword"], ids=["own", "shared", "in a URL"]
)
def test_nobody_sees_a_password(password):
    assert {reader.apply(f"mysql://a:{password}@") for reader in (MEMBER, ADMIN)} == {"mysql://a:[hidden]@"}


def test_an_event_names_its_credential_and_only_the_address_that_no_header_can_forge():
    _, request = read_event(
        event(sourceIPs=["192.0.2.1", "198.51.100.7"], impersonatedUser={"username": "bob"}), MEMBER
    )
    _, pretender = read_event(event(user=USER | {"username": "oidc:eve"}), MEMBER)

    assert (request.credential_name, request.key_name, request.impersonated) == ("ann", "portal", "bob")
    assert (request.source_ip, request.resource, pretender.credential_name) == ("198.51.100.7", "/x", None)


def test_a_failure_of_the_server_in_an_event_does_not_name_the_datastore():
    status = {"code": 500, "message": "dial db.internal.test:3306", "details": {"causes": ["db.internal.test"]}}

    text, _ = read_event(event(responseStatus=status, responseObject=status), MEMBER)

    assert "db.internal" not in text
    assert json.loads(text)["responseStatus"] == {"code": 500, "message": "dial [hidden]"}


def test_a_member_does_not_learn_where_the_workers_are():
    line = event(user={"username": "kubernetes-super-admin"}, sourceIPs=["10.1.2.3"])

    assert ["10.1.2.3" in str(read_event(line, reader)) for reader in (MEMBER, ADMIN)] == [False, True]


def test_no_piece_of_an_event_passes_for_a_line_of_the_api_server():
    whole = event()
    pieces = (whole, whole[:70] + "I0102 a.go:1] x", whole[70:], '2027-01-02T12:00:00Z AUDIT: id="1" user="ann"')

    assert [piece for piece in pieces if not tells_of_audit(piece)] == []
    assert read_event(pieces[1], MEMBER) is None
