"""Planeyard as the chart installs it."""

import json

import grpc
import pytest

from planeyard.v1.clusters_pb2 import GetClusterRequest
from planeyard.v1.clusters_pb2_grpc import ClusterServiceStub
from planeyard_core.spec.resource import PAUSE_ANNOTATION
from planeyard_sandbox.layout import NODE_NAME
from tests.support.clients.rest import expect
from tests.support.packaging.chart import HOST, NAMESPACE, installed_chart
from tests.support.sandbox.pods import start_pod
from tests.support.specs import deployment, sidecar
from tests.support.waiting import until

PROBE = sidecar("probe", command=["sh", "-c", "trap exit TERM; sleep 9999 & wait"])


@pytest.fixture(scope="module")
def release(installation, tmp_path_factory):
    with installed_chart(installation, tmp_path_factory.mktemp("image")) as installed:
        yield installed
        assert installed.complaints() == []


@pytest.fixture(scope="module")
def tenants(release):
    """On etcd as the default plan has it, and on kine with one pod. Each has a probe beside its API server."""
    api, probe = release.api, deployment(additionalContainers=[PROBE])
    lone = deployment(replicas=1, additionalContainers=[PROBE])
    made = [
        api.create("a", spec=probe | {"dataStore": "etcd"}),
        api.create("b", spec=lone | {"dataStore": "postgresql"}),
    ]
    return [api.settle(tenant) for tenant in made]


def test_it_takes_tenants_to_ready_with_two_replicas_and_konnectivity(installation, release, tenants):
    pods = installation.beside(tenants[0]).items("pods")

    assert [("konnectivity-server" in json.dumps(pod["spec"])) for pod in pods] == [True, True]
    assert tenants[0]["status"]["endpoint"].startswith(f"https://{installation.sandbox.addresses.node}:3")
    assert len(installation.within(NAMESPACE).items("pods")) == 6
    credentials, name = grpc.ssl_channel_credentials(release.ca.encode()), [("grpc.ssl_target_name_override", HOST)]
    with grpc.secure_channel(f"{release.address}:9090", credentials, [*name, ("grpc.enable_http_proxy", 0)]) as channel:
        key = [("authorization", f"Bearer {release.api.token}")]
        status = ClusterServiceStub(channel).GetCluster(GetClusterRequest(id="local"), metadata=key).cluster.status
    assert (status.ready, status.version, status.tenants) == (True, "v1.34.3", 2)


def test_a_new_installation_serves_a_tenant_warm(installation, release):
    api = release.api
    until(lambda: api.plan()["warmReady"] == api.plan()["warmPool"] == 1, "one is warm", seconds=180)

    tenant = api.create("instant")
    api.patch("/plans/standard", json={"warmPool": 0})

    assert (tenant["operation"]["warm"], tenant["operation"]["state"], tenant["status"]["readyReplicas"]) == (
        True,
        "succeeded",
        2,
    )
    installation.kubectl_with(api.credential(tenant)["kubeconfig"])("create", "configmap", "first")
    api.succeed(api.erase(tenant))


@pytest.mark.parametrize(
    ("account", "verb", "what"),
    [
        ("py-worker", "create", "clusterrolebindings"),
        ("py-worker", "patch", "nodes"),
        ("py-worker", "patch", "customresourcedefinitions"),
        ("py-dispatcher", "create", "secrets"),
        ("py-setup", "patch", "customresourcedefinitions/datastores.kamaji.clastix.io"),
    ],
)
def test_its_accounts_have_no_more_than_their_work_needs(installation, release, account, verb, what):
    answer = installation.kubectl.attempt(
        "auth", "can-i", verb, what, f"--as=system:serviceaccount:{NAMESPACE}:{account}"
    )

    assert answer.stdout.strip() == "no"


@pytest.mark.parametrize("which", [0, 1], ids=["etcd", "kine"])
def test_a_tenant_works_but_reaches_nothing_else_until_its_policy_is_removed(installation, release, tenants, which):
    tenant, other, addresses = tenants[which], tenants[1 - which], installation.sandbox.addresses
    beside, neighbour = installation.beside(tenant), installation.beside(other).items("pods")[0]
    targets = {
        "another tenant": (neighbour["status"]["podIP"], other["status"]["nodePorts"]["kube-apiserver"]),
        "the management API": (addresses.node, 6443),
        "its Service": (addresses.kubernetes_service, 443),
        "PostgreSQL": (addresses.node, 5432),
        "Redis": (addresses.node, 6379),
        "Planeyard's API": (release.address, 8080),
    }

    def reached():
        tries = (f'nc -w 2 {host} {port} -e true && echo "{name}"' for name, (host, port) in targets.items())
        script = "; ".join([*tries, "true"])
        return set(beside("exec", f"deployment/{tenant['name']}", "-c", "probe", "--", "sh", "-c", script).splitlines())

    assert reached() == set()
    inside = installation.kubectl_with(release.api.credential(tenant)["kubeconfig"])
    inside("create", "configmap", "marker")
    assert inside.get("configmap/marker")

    beside("annotate", "tcp", tenant["name"], f"{PAUSE_ANNOTATION}=true")
    until(lambda: "Paused" in json.dumps(release.api.read(tenant)["status"]), "the policy would not be put back")
    beside("delete", "networkpolicy", tenant["name"])
    until(lambda: reached() == set(targets), "the same probe reaches them all")
    beside("annotate", "tcp", tenant["name"], f"{PAUSE_ANNOTATION}-")
    until(lambda: reached() == set(), "the policy is back")


def test_only_the_namespaces_that_the_provider_names_reach_the_ports_for_metrics(installation, release, tenants):
    tenant, places = tenants[1], ("monitoring", "elsewhere")
    for place in places:
        installation.kubectl("create", "namespace", place)
        start_pod(installation.within(place), "scraper", NODE_NAME, "exec sleep 9999")
    (pod,) = installation.beside(tenant).items("pods")

    def reached():
        connect = ("exec", "scraper", "--", "nc", "-w", "2", pod["status"]["podIP"])
        tries = ((place, port) for place in places for port in ("10257", "10259"))
        return {(at, port) for at, port in tries if installation.within(at).works(*connect, port, "-e", "true")}

    assert reached() == set()
    expect(release.api.patch("/clusters/local", json={"monitoringNamespaces": ["monitoring"]}), 200)
    release.api.settle(release.api.act(tenant, "refresh"))
    until(lambda: reached() == {("monitoring", "10257"), ("monitoring", "10259")}, "the policy lets it through")
