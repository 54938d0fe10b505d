"""Datastores as a provider runs them, behind a NetworkPolicy that kube-router enforces."""

import signal
from uuid import uuid4

import pytest

from planeyard_sandbox.supervisor.process import Program
from tests.support.clients.rest import ready_condition
from tests.support.packaging.chart import NAMESPACE, installed_chart
from tests.support.specs import BUSYBOX, deployment
from tests.support.waiting import until

FORWARDED = 5544


@pytest.fixture(scope="module")
def release(installation, tmp_path_factory):
    with installed_chart(installation, tmp_path_factory.mktemp("image"), initialWarmPool=0) as installed:
        until(lambda: installed.api.get("/clusters/local").json()["status"]["isolation"] == "Enforced", "it is proven")
        yield installed
        assert installed.complaints() == []


def forwarder(installation):
    """Returns a command that passes each connection to its port on to the tenants' PostgreSQL."""
    server = installation.store("postgresql")
    return ["busybox", "nc", "-ll", "-p", str(FORWARDED), "-e", "busybox", "nc", server.host, str(server.port)]


def outcome_for(installation, release, name, endpoint):
    spec = installation.store("postgresql").spec() | {"endpoints": [endpoint], "tlsConfig": None}
    release.api.add_datastore(name, spec)

    def is_decided():
        found = ready_condition(release.api.datastore(name))
        # A new Service is not served at once.
        return found and found["reason"] not in ("CheckingPath", "DataStoreUnreachable") and found

    return until(is_decided, f"{name} has been checked", seconds=180)["reason"]


def test_a_store_behind_any_kind_of_service_is_ready_and_one_that_the_policy_blocks_is_not(installation, release):
    installation.kubectl("create", "namespace", "stores")
    kubectl, node = installation.within("stores"), installation.sandbox.addresses.node
    until(lambda: kubectl.get("serviceaccount/default"), "pods can be made")
    kubectl("run", "db", f"--image={BUSYBOX}", "--command", "--", *forwarder(installation))
    kubectl("expose", "pod/db", "--port=5432", f"--target-port={FORWARDED}", "--type=NodePort")
    kubectl("create", "service", "externalname", "alias", "--external-name=db.stores.svc.cluster.local")
    head = {"apiVersion": "v1", "metadata": {"name": "outside"}}
    subsets = [{"addresses": [{"ip": node}], "ports": [{"port": installation.store("postgresql").port}]}]
    kubectl.apply(
        head | {"kind": "Service", "spec": {"ports": [{"port": 5432}]}},
        head | {"kind": "Endpoints", "subsets": subsets},
    )
    service = kubectl.get("service/db")["spec"]
    hosts = {
        "short": "db.stores",
        "address": service["clusterIP"],
        "alias": "alias.stores.svc",
        "outside": "outside.stores.svc",
    }

    for name, host in hosts.items():
        assert outcome_for(installation, release, name, f"{host}:5432") == "Connected", name
    assert (
        outcome_for(installation, release, "blocked", f"{node}:{service['ports'][0]['nodePort']}")
        == "UnreachableFromPods"
    )

    tenant = release.api.settle(release.api.create("acme", spec=deployment(replicas=1) | {"dataStore": "alias"}))
    egress = installation.beside(tenant).get("networkpolicy/acme")["spec"]["egress"]
    resolvers = [rule.get("to") for rule in egress if 53 in [port["port"] for port in rule.get("ports", ())]]
    assert resolvers == [[{"ipBlock": {"cidr": f"{node}/32"}}]]
    release.api.succeed(release.api.erase(tenant))


def test_the_check_passes_where_a_pod_without_a_policy_gets_nothing(installation, release):
    (checks,) = (name for name in installation.kubectl.names("namespaces") if name.startswith("planeyard-checks-"))
    head = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"}}
    installation.within(checks).apply(head | {"spec": {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}})

    # A change of this setting calls for a new check.
    asked = release.api.patch("/clusters/local", json={"unisolated": False}).json()

    assert asked["status"]["isolation"] == "Unknown"
    until(lambda: release.api.get("/clusters/local").json()["status"]["isolation"] == "Enforced", "it is proven")


def test_a_tenant_follows_a_failover_by_dns_while_planeyard_is_down(installation, release):
    control, env, block = installation.control, {"PATH": installation.programs.path}, installation.sandbox.state.block
    old, new = str(block[2 * 256 + 1]), str(block[3 * 256 + 1])
    corefile = installation.sandbox.node_folder / "config/Corefile"
    usual = corefile.read_text()

    def move_to(address):
        control.run(Program("address", ["ip", "address", "add", f"{address}/32", "dev", "lo"], env, once=True))
        zone = f"bind {installation.sandbox.addresses.node}\nhosts {{\n{address} main.db.managed.test\n}}"
        corefile.write_text(f"{usual}managed.test:53 {{\n{zone}\n}}\n")
        control.send("coredns", signal.SIGUSR1)

    control.start(Program("forwarder", forwarder(installation), env))
    move_to(old)
    assert outcome_for(installation, release, "managed", f"main.db.managed.test:{FORWARDED}") == "Connected"
    tenant = release.api.settle(release.api.create("moved", spec=deployment(replicas=1) | {"dataStore": "managed"}))
    inside, ours = (
        installation.kubectl_with(release.api.credential(tenant)["kubeconfig"]),
        installation.within(NAMESPACE),
    )
    ours("scale", "--replicas=0", "deployment/py-worker", "deployment/py-dispatcher")
    until(lambda: len(ours.items("pods")) == 2, "only the API is left")

    move_to(new)
    control.run(Program("address", ["ip", "address", "delete", f"{old}/32", "dev", "lo"], env, once=True))
    installation.beside(tenant)("delete", "pods", "--all")

    # A write that has timed out may still have been stored, so each try takes a new name.
    until(lambda: inside.works("create", "configmap", uuid4().hex), "the tenant writes again", seconds=180)
    assert new not in installation.beside(tenant)("get", "networkpolicy", "--output=json")
