"""The manifests of examples/, with real pods."""

import json
from pathlib import Path

import httpx
import yaml

from tests.support import specs
from tests.support.clients.rest import ready_condition
from tests.support.sandbox.snapshots import objects
from tests.support.specs import deployment, sidecar
from tests.support.waiting import until

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    """As changes to the shared tenant."""
    resource, *others = yaml.safe_load_all((EXAMPLES / f"{name}.yaml").read_text())
    return yaml.safe_dump_all([resource | {"metadata": {"name": "acme"}}, *others])


def page(tenant, port):
    url = httpx.URL(tenant["status"]["endpoint"]).copy_with(scheme="http", port=port)
    try:
        return httpx.get(url, trust_env=False, timeout=2).text
    except httpx.TransportError:
        return ""


def strip(installation, api, tenant, original):
    api.settle(api.change(tenant, spec=None, files=None, podSecurity=None))
    assert objects(installation, tenant) == original


def test_a_sidecar_serves_a_file_that_is_healed_and_rolled_out(installation, api, tenant):
    original, kubectl = objects(installation, tenant), installation.beside(tenant)

    api.settle(api.applied(example("ports")))

    assert {until(lambda port=port: page(tenant, port), "it answers") for port in (80, 81)} == {
        "Served from beside the API server.\n"
    }
    admitted = kubectl.items("networkpolicies")[0]["spec"]["ingress"][0]["ports"]
    assert [entry["port"] for entry in admitted] == [6443, 8080, "page"]
    assert installation.writes_of_idle_passes(tenant) == []

    pods = kubectl.names("pods")
    kubectl("delete", "configmap/page")
    until(lambda: kubectl.get("configmap/page"), "the file is back")
    kubectl.patch("configmap/page", {"data": {"index.html": "defaced"}})
    until(lambda: "Served" in kubectl.get("configmap/page")["data"]["index.html"], "the edit is undone")
    assert kubectl.names("pods") == pods

    api.settle(api.change(tenant, files={"configMaps": {"page": {"data": {"index.html": "Second edition"}}}}))
    assert until(lambda: page(tenant, 81), "it answers") == "Second edition"
    assert not pods & kubectl.names("pods")
    strip(installation, api, tenant, original)


def test_the_api_server_sees_an_init_containers_file(installation, api, tenant, admin):
    original, kubectl = objects(installation, tenant), installation.beside(tenant)
    config = yaml.safe_load(admin.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": "replace-this-token"}
    monitor = installation.kubectl_with(json.dumps(config))

    api.settle(api.applied(example("sidecars")))

    assert "monitor" in monitor("auth", "whoami")
    (pod,) = kubectl.names("pods")
    until(lambda: "listens" in kubectl("logs", pod, "--container=watcher"), "the sidecar reports")
    strip(installation, api, tenant, original)
    assert not monitor.works("auth", "whoami")
    for process in ("api", "worker", "dispatcher"):
        assert "replace-this-token" not in installation.sandbox.log_file(process).read_text()


def test_one_request_gives_an_audit_log(installation, api, new_name):
    resource, policy = yaml.safe_load_all((EXAMPLES / "audit.yaml").read_text())
    files = {"configMaps": {"audit-policy": {"data": policy["data"]}}}

    made = api.settle(api.create(new_name(), spec=resource["spec"], files=files))
    installation.inside(made)("create", "configmap", "audited")

    logs = ("logs", f"deployment/{made['name']}", "--container=audit-log")
    until(lambda: '"name":"audited"' in installation.beside(made)(*logs), "the write is in the audit log")


def test_a_root_sidecar_runs_under_a_looser_level_and_flags_stay_text(installation, api, tenant, admin):
    original, kubectl = objects(installation, tenant), installation.beside(tenant)
    policy = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [create]}]"
    issuers = ["https://$(KUBERNETES_SERVICE_HOST).test/$$", "https://kubernetes.default.svc.cluster.local"]
    spec = deployment(
        additionalInitContainers=[{"name": "who", "image": specs.BUSYBOX, "command": ["id", "-u"]}],
        additionalVolumes=[{"name": "policy", "secret": {"secretName": "policy"}}],
        additionalVolumeMounts={
            "apiServer": [{"name": "policy", "mountPath": "/etc/kubernetes/pki/audit"}],
            "controllerManager": [{"name": "policy", "mountPath": "/etc/kubernetes/more"}],
            "scheduler": [{"name": "policy", "mountPath": "/tmp/more"}],
        },
        extraArgs={
            "apiServer": [
                *(f"--service-account-issuer={issuer}" for issuer in issuers),
                *("--profiling", "--anonymous-auth=false", "--audit-policy-file=/etc/kubernetes/pki/audit/policy"),
                # No volume is given for this.
                "--audit-log-path=/var/log/kubernetes/audit.log",
            ],
            "scheduler": ["--bind-address=127.0.0.1"],
        },
        strategy={"type": "Recreate"},
    )
    files = {"secrets": {"policy": {"stringData": {"policy": policy}}}}

    api.settle(api.change(tenant, spec=spec, files=files, podSecurity="baseline"))

    (pod,) = kubectl.items("pods")
    assert kubectl("logs", pod["metadata"]["name"], "--container=who").strip() == "0"
    assert json.loads(admin("get", "--raw=/.well-known/openid-configuration"))["issuer"] == issuers[0]
    volumes = installation.sandbox.node_folder / "var-lib/kubelet/pods" / pod["metadata"]["uid"] / "volumes"
    assert '"verb":"create"' in next(volumes.glob("*/planeyard-audit-log/audit.log")).read_text()
    strip(installation, api, tenant, original)


def test_a_missing_file_and_a_failing_init_container_are_each_reported(api, new_name):
    volumes = [{"name": "gone", "configMap": {"name": "gone"}}]
    init = sidecar("prepare", command=["sh", "-c", "exit 3"], volumeMounts=[{"name": "gone", "mountPath": "/gone"}])
    spec = deployment(additionalVolumes=volumes, additionalInitContainers=[init])

    made = api.create(new_name(), spec=spec)

    until(lambda: ready_condition(api.read(made))["reason"] == "FileMissing", "the file is missed")
    api.change(made, files={"configMaps": {"gone": {}}})
    until(lambda: "prepare" in ready_condition(api.read(made))["message"], "the init container is named")
