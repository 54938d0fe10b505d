"""Write permissions, pause, suspension and sleep."""

from tests.support.clients.rest import condition, expect, ready_condition
from tests.support.specs import service

PAUSED = "kamaji.clastix.io/paused"


def test_write_permissions_block_what_they_name_and_no_credential(installation, api, tenant, admin, until):
    admin("create", "serviceaccount", "default")
    admin("create", "deployment", "web", "--image=example.test/web", "--replicas=0")
    attempts = {
        "create": ("create", "configmap", "new"),
        "update": ("label", "deployment/web", "a=b"),
        "scale": ("scale", "deployment/web", "--replicas=1"),
        "delete": ("delete", "deployment/web"),
    }
    admin("run", "idle", "--image=example.test/idle")
    client, eviction = installation.client(tenant), {"metadata": {"name": "idle"}}

    def evict():
        return client.post("/api/v1/namespaces/default/pods/idle/eviction?dryRun=All", json=eviction)

    def blocked_with(flags):
        api.settle(api.change(tenant, spec={"writePermissions": flags}))
        return lambda: {name for name, call in attempts.items() if not admin.works(*call, "--dry-run=server")}

    blocked = blocked_with({"blockUpdate": True})
    until(lambda: blocked() == {"update", "scale"}, "changes are blocked")
    assert evict().is_success
    state = installation.beside(tenant).get("tcp/acme")["status"]["kubernetesResources"]["version"]["status"]
    blocked_with({"blockCreation": True, "blockUpdate": False, "blockDeletion": True})
    until(lambda: blocked() == {"create", "delete"}, "creations and deletions are blocked")

    assert state == "WriteLimited"
    assert "provider has blocked" in evict().text
    assert "provider has blocked" in installation.inside(tenant).attempt(*attempts["create"]).stderr
    blocked_with(None)
    until(lambda: not blocked(), "nothing is blocked")


def test_a_paused_tenant_is_neither_repaired_nor_changed_and_still_gives_credentials(installation, api, tenant, until):
    beside = installation.beside(tenant)
    beside("annotate", "tcp/acme", f"{PAUSED}=")
    until(lambda: condition(api.read(tenant), "Paused"), "the pause shows")

    beside("delete", "networkpolicy/acme")
    waiting = api.change(tenant, spec=service(additionalMetadata={"labels": {"late": "yes"}}))
    installation.make_passes(tenant, 2)

    assert (api.outcome(waiting, 0)["state"], api.outcome(waiting, 0)["stage"]) == ("pending", "Paused")
    assert (beside.get("networkpolicy/acme"), condition(beside.get("tcp/acme"), "Paused")["status"]) == ({}, "True")
    assert installation.inside(tenant).works("get", "nodes")
    beside("annotate", "tcp/acme", f"{PAUSED}-")
    assert condition(api.settle(waiting), "Paused") == {}
    assert beside.get("service/acme")["metadata"]["labels"]["late"] == "yes"
    assert beside.get("networkpolicy/acme")


def test_a_suspension_outlasts_waking_scaling_and_a_pause(installation, api, tenant, until):
    beside, path = installation.beside(tenant), f"/tenants/{tenant['id']}"
    beside("annotate", "tcp/acme", f"{PAUSED}=")

    stopped = api.settle(api.act(tenant, "suspend", reason="Invoice 17 is unpaid."))
    beside("scale", "tcp/acme", "--replicas=2")

    until(lambda: beside.items("events", "--field-selector=reason=ScaleRefused"), "the count is put back")
    assert (stopped["status"]["phase"], beside.every_item("pods")) == ("Suspended", [])
    assert "Invoice 17" in ready_condition(stopped)["message"]
    assert {expect(api.post(f"{path}/{verb}"), 409)["reason"] for verb in ("wake", "credentials")} == {
        "TenantSuspended"
    }
    beside("annotate", "tcp/acme", f"{PAUSED}-")
    api.act(tenant, "sleep")
    resumed = api.settle(api.act(tenant, "resume"))
    assert (resumed["status"]["phase"], api.get(f"{path}/scale").json()) == ("Sleeping", {"replicas": 1})
