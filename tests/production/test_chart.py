"""The chart, installed with Helm in a cluster that enforces NetworkPolicy. The tests build on each other."""

import json
import os
import re
import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import grpc
import pytest

from planeyard.v1.clusters_pb2 import GetClusterRequest
from planeyard.v1.clusters_pb2_grpc import ClusterServiceStub
from planeyard_core.models.resource import PAUSE_ANNOTATION, TENANT_LABEL
from planeyard_core.models.spec import images
from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.store.database import utc_now
from planeyard_core.store.vault import new_master_key
from planeyard_sandbox.daemons import PLANEYARD_PROCESSES
from planeyard_worker.datastores.tls import tls_context
from tests.support.firewall import enforce_policies
from tests.support.helm import CHART, helm
from tests.support.installation import Installation
from tests.support.own_image import SITE, assemble_planeyard
from tests.support.rest import Rest, expect
from tests.support.specs import deployment, sidecar
from tests.support.waiting import until

IMAGE, NAMESPACE, HOST = "local.test/planeyard", "planeyard", "api.planeyard.test"
NEW_KINE = "local.test/kine:next"
# `make test-long` asks for a hundred.
FLEET = int(os.environ.get("CHART_FLEET", "10"))
PROBE = sidecar("probe", command=["sh", "-c", "trap exit TERM; sleep 9999 & wait"])


@dataclass
class Release:
    installation: Installation
    api: Rest
    address: str
    ca: str
    values: dict

    def sql(self, statement):
        return self.installation.sql(statement, database="chart")


def run_helm(installation, *arguments, values=None):
    place = (f"--kubeconfig={installation.sandbox.kubeconfig}", f"--namespace={NAMESPACE}", "--timeout=10m")
    result = helm(installation.scratch, *arguments, *place, values=values)
    assert result.returncode == 0, (result.stderr, installation.within(NAMESPACE)("describe", "pods"))


def secret(name, data, **more):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data, **more}


@pytest.fixture(scope="module")
def release(installation, tmp_path_factory):
    sandbox, kubectl, folder = installation.sandbox, installation.within(NAMESPACE), tmp_path_factory.mktemp("image")
    stores = [{"name": name, "spec": installation.store(name).spec()} for name in ("etcd", "postgresql")]
    stores.append({"name": "scratch", "spec": {"driver": "SQLite", "sqlite": {"ephemeral": True}}})
    for name in PLANEYARD_PROCESSES:
        installation.control.stop(name)
    kubectl("delete", "customresourcedefinitions", "--all")
    enforce_policies(installation)
    installation.compile_konnectivity()
    newer = Path(images.__file__).read_text().replace(images.KINE_IMAGE, NEW_KINE)
    assemble_planeyard(
        folder, {f"{IMAGE}:1": {}, f"{IMAGE}:2": {f"{SITE}/planeyard_core/models/spec/images.py": newer}}
    )
    installation.control.import_images(folder, {"PATH": installation.programs.path})
    installation.sql("CREATE DATABASE chart")

    ca, key = new_ca("test", utc_now()), secrets.token_urlsafe(32)
    leaf = issue(ca, Subject("api", server_names=(HOST,)), utc_now())
    urls = {"database-url": sandbox.database_url("chart"), "redis-url": sandbox.redis_url}
    kubectl("create", "namespace", NAMESPACE)
    kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")
    kubectl.apply(
        secret("settings", urls | {"master-keys": new_master_key(), "admin-key": key}),
        secret("tls", {"tls.crt": leaf.certificate, "tls.key": leaf.private_key}, type="kubernetes.io/tls"),
    )
    # The sandbox has no load balancers, and two cores to promise.
    values = {
        "image": {"repository": IMAGE, "tag": "1"},
        "secretName": "settings",
        "tls": {"secretName": "tls"},
        "catalog": {"serviceType": "NodePort", "nodePortAddress": sandbox.addresses.node, "dataStores": stores},
        **{name: {"resources": {"requests": {"cpu": "10m"}}} for name in PLANEYARD_PROCESSES},
    }
    run_helm(installation, "install", "py", CHART, "--wait", values=values)
    address, tls = kubectl.get("service/py-api")["spec"]["clusterIP"], tls_context(ca.certificate, None)
    with Rest(f"https://{address}:8080", key, tls, HOST) as api:
        yield Release(installation, api, address, ca.certificate, values)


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


def test_an_upgrade_with_a_new_default_image_changes_no_tenant_until_it_is_refreshed(installation, release, tenants):
    api, kubectl = release.api, installation.kubectl
    api.succeed(api.remove(tenants[0]))
    api.make("plans", name="bare", spec=deployment(replicas=0) | {"dataStore": "scratch"})
    api.make("projects", name="second")
    with ThreadPoolExecutor(4) as pool:
        fleet = list(
            pool.map(lambda n: api.create(f"t{n}", plan="bare", project=("default", "second")[n % 2]), range(FLEET))
        )

    def come_to_rest():
        busy = "SELECT 1 FROM work WHERE kind = 'tenant' AND (due_at <= now() OR lease_until IS NOT NULL)"
        until(lambda: not release.sql(busy), "every tenant has had its pass", seconds=400, period=1)

    def templates():
        found = kubectl.items("deployments", "--all-namespaces", f"--selector={TENANT_LABEL}")
        return {item["metadata"]["name"]: json.dumps(item["spec"]["template"]) for item in found}

    def complaints():
        logs = installation.within(NAMESPACE)("logs", "--selector=app.kubernetes.io/name=planeyard", "--tail=-1")
        return re.findall(r'.*(?:is forbidden|"level": "error").*', logs)

    come_to_rest()
    before, pods = templates(), installation.beside(tenants[1]).names("pods")
    assert (len(before), complaints()) == (FLEET + 1, [])

    run_helm(
        installation,
        "upgrade",
        "py",
        CHART,
        "--wait",
        values=release.values | {"image": {"repository": IMAGE, "tag": "2"}},
    )
    until(
        lambda: f"{IMAGE}:1" not in json.dumps([p["spec"] for p in installation.within(NAMESPACE).items("pods")]),
        "no old pod is left",
        200,
    )
    release.sql("UPDATE work SET due_at = now()")
    come_to_rest()

    assert (templates(), installation.beside(tenants[1]).names("pods")) == (before, pods)
    api.succeed(api.act(fleet[0], "refresh"))
    assert [name for name, template in templates().items() if NEW_KINE in template] == ["t0"]


def test_a_tenant_is_deleted_and_uninstalling_leaves_the_others(installation, release, tenants):
    release.api.succeed(release.api.remove(tenants[1]))
    assert expect(release.api.get(f"/tenants/{tenants[1]['id']}"), 404)
    assert installation.kubectl.get("namespace", tenants[1]["status"]["namespace"]) == {}

    run_helm(installation, "uninstall", "py")

    assert len(installation.kubectl("get", "tcp", "--all-namespaces", "--output=name").split()) == FLEET
    assert [name for name in installation.kubectl.names("clusterroles") if name.startswith(NAMESPACE)] == []
