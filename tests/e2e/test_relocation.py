"""A second management cluster, with a kubelet and a gateway of its own."""

from base64 import b64decode
from pathlib import Path

import pytest
import yaml

from planeyard_sandbox.supervisor.client import SupervisorClient
from tests.support.clients.rest import expect, ready_condition
from tests.support.load.traffic import traffic
from tests.support.sandbox.residents import answers_of, settle_in
from tests.support.sandbox.webhook import webhook_fault
from tests.support.specs import BUSYBOX, addons, network, service
from tests.support.waiting import until

ACCESS = Path(__file__).parents[2] / "deploy/cluster-access.yaml"


@pytest.fixture
def second(installation, api):
    """Its login has only the rights that the manual gives it."""
    installation.compile_konnectivity()
    installation.sandbox_command("add-gateway")
    kubectl = installation.add_cluster("second")
    kubectl("apply", f"--filename={ACCESS}")
    token = until(
        lambda: kubectl.get("secret/planeyard", "--namespace=kube-system").get("data", {}).get("token"),
        "it has a token",
    )
    config = yaml.safe_load(kubectl.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": b64decode(token).decode()}
    expect(
        api.patch("/clusters/second", json={"kubeconfig": yaml.safe_dump(config), "gateway": {"address": None}}), 200
    )
    installation.set_cluster(gateway={"address": None})
    yield kubectl
    installation.set_cluster(gateway=None)
    until(lambda: api.delete("/clusters/second").is_success, "nothing is left on it")
    installation.sandbox_command("remove-cluster", "second")


def test_a_tenant_with_a_node_is_relocated_and_no_request_fails(installation, api, second, new_name, add_node):
    tenant = api.settle(api.create(new_name(), cluster="local", spec=addons(konnectivity={})))
    admin, node, namespace = (
        installation.by_hostname(tenant),
        add_node(tenant, "--isolated"),
        tenant["status"]["namespace"],
    )
    settle_in(installation, tenant, admin, node)
    machine = SupervisorClient(installation.sandbox.folder / node)
    kubelet, secrets, calls = machine.pid("kubelet"), installation.secrets(tenant), len(answers_of(admin))

    with traffic(admin) as requests:
        moved = api.settle(api.act(tenant, "relocate", cluster="second"))

    stored = (item["metadata"] for item in admin.items("configmaps"))
    seen = {metadata["name"] for metadata in stored if "seen" in metadata.get("annotations", {})}
    assert (requests.errors, seen) == ("", set(requests.sent))
    assert set(answers_of(admin)[calls:]) == {"answered"}
    assert (moved["cluster"], moved["status"]["endpoint"], moved["operation"]["warnings"]) == (
        "second",
        tenant["status"]["endpoint"],
        [],
    )
    # The scheduler and the controller manager of the new side start this, on the kubelet that was there all along.
    admin("create", "deployment", "after", f"--image={BUSYBOX}", "--", "sleep", "3600")
    admin("rollout", "status", "--timeout=100s", "deployment/after")
    assert (admin("exec", "deployment/after", "--", "echo", "tunnelled"), machine.pid("kubelet")) == (
        "tunnelled\n",
        kubelet,
    )
    assert webhook_fault(admin) is None
    until(lambda: not installation.kubectl.get("namespace", namespace), "the old side has gone")
    login = second.get(f"secret/{tenant['name']}-datastore-config", f"--namespace={namespace}")["data"]["DB_USER"]
    users = installation.etcd("user", "list").split()
    assert (b64decode(login).decode() in users, secrets["datastore-config"]["DB_USER"] in users) == (True, False)
    assert installation.by_hostname(moved).works("get", "nodes")
    assert api.usage(tenant)["faultSeconds"] == 0


@pytest.mark.release
def test_a_tenant_goes_back_if_its_endpoint_does_not_move(installation, api, second, new_name):
    fixed = service(serviceType="NodePort") | network(address=installation.sandbox.addresses.node)
    tenant = api.settle(api.create(new_name(), cluster="local", spec=fixed))
    admin, users = installation.inside(tenant), installation.etcd("user", "list")

    with traffic(admin) as requests:
        moving = api.act(tenant, "relocate", cluster="second")
        until(lambda: ready_condition(api.read(tenant))["reason"] == "EndpointNotMoved", "it waits for the endpoint")
        installation.sql(
            "UPDATE workflows SET stage_since = now() - interval '1795s' WHERE tenant_id = %s", tenant["id"]
        )
        installation.make_passes(tenant, 1)
        outcome = api.outcome(moving)
        until(lambda: not second.get("namespace", tenant["status"]["namespace"]), "the new side has gone")

    assert (outcome["state"], outcome["error"]["reason"], requests.errors) == ("failed", "EndpointNotMoved", "")
    assert (api.read(tenant)["cluster"], api.read(tenant)["status"]["phase"]) == ("local", "Ready")
    assert installation.etcd("user", "list") == users
    (event,) = api.events(type="tenant.awaits_endpoint", tenantId=tenant["id"])
    assert event["data"]["hosts"] == [installation.sandbox.addresses.node]
