"""Asking for the phases of a rotation."""

import pytest

from tests.support.clients.command import Planeyard
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import expect, faults, reason


@pytest.fixture
def tenant(server, api, name):
    return server.store.pass_for_ready(api.create(name))


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"target": "ca"}, "phase"),
        ({"phase": "start"}, "target"),
        ({"target": "frontProxy", "phase": "start"}, "target"),
        ({"target": "ca", "phase": "start", "force": True}, "force"),
    ],
)
def test_fields_that_do_not_go_together_are_refused(api, rpc, tenant, body, field):
    assert list(faults(api.post(f"/tenants/{tenant['id']}/rotate", json=body))) == [field]
    assert list(rpc.refusal("RotateTenant", id=tenant["id"], **body).faults) == [field]


def test_a_dry_run_makes_no_key_and_a_phase_shuts_out_all_but_a_suspension(server, api, tenant):
    path, start = f"/tenants/{tenant['id']}", {"target": "serviceAccountKey", "phase": "start"}

    def keys():
        return server.store.sql(
            "SELECT sealed_identity FROM control_plane_keys WHERE control_plane_id = :id", id=tenant["id"]
        )

    before = keys()
    assert reason(api.post(f"{path}/rotate", json=start | {"phase": "complete"})) == "RotationNotStarted"
    assert expect(api.post(f"{path}/rotate?dryRun=true", json=start), 202)["impact"]["changes"]
    assert keys() == before

    assert api.act(tenant, "rotate", **start)["operation"]["stage"] == "TrustingNewKey"
    started = keys()
    assert reason(api.post(f"{path}/rotate", json=start)) == reason(api.post(f"{path}/sleep")) == "OperationInProgress"

    api.act(tenant, "suspend")
    assert reason(api.post(f"{path}/rotate", json=start | {"phase": "complete", "force": True})) == "RotationNotStarted"
    assert api.act(tenant, "rotate", **start)["operation"]["stage"] == "TrustingNewKey"
    assert keys() == started != before


def test_the_command_and_the_dashboard_start_one(server, api, tenant, name):
    other, admin = api.create(f"{name}-b"), Dashboard(server.url, server.token)

    Planeyard(server.url, server.token)("tenants", "rotate", name, "--target=ca", "--phase=start", "--no-wait")
    page = admin.send_form(admin.send_form(f"/tenants/{other['id']}/rotate", target="ca"))

    assert [api.read(one)["operation"]["stage"] for one in (tenant, other)] == ["TrustingNewKey"] * 2
    assert "Switching to new key" in page.main.text
