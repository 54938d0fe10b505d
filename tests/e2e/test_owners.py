"""What a cluster's owner does alone: sign-on, a kubeconfig that lasts, logs and metrics."""

import json
import subprocess
from contextlib import nullcontext
from pathlib import Path

import httpx
import pytest

from planeyard_core.network import is_within
from planeyard_core.pki.certificates import new_ca
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.platform.database import utc_now
from planeyard_sandbox.supervisor.client import SupervisorClient
from planeyard_sandbox.workers.adding import new_machine
from tests.support.clients.command import Planeyard
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.grpc_client import Rpc
from tests.support.clients.rest import condition, expect, faults
from tests.support.sandbox.firewall import assemble_kube_router
from tests.support.sandbox.owners_server import owners_server
from tests.support.sandbox.pods import start_pod
from tests.support.specs import deployment
from tests.support.waiting import until


@pytest.fixture
def member(api, tenant):
    with api.with_key("member", tenant["project"]) as client:
        yield client


def status_with(tenant, token, path="/api/v1/secrets"):
    url, login = tenant["status"]["endpoint"] + path, {"Authorization": f"Bearer {token}"}
    return httpx.get(url, headers=login, verify=False, trust_env=False).status_code


def test_a_member_sets_up_sign_on_alone_and_no_pod_restarts(installation, api, tenant, member, new_name):
    beside, other = installation.beside(tenant), api.create(new_name())
    pods = [(pod["metadata"]["name"], pod["status"]["containerStatuses"]) for pod in beside.items("pods")]
    with owners_server(installation, new_ca("unused", utc_now()).certificate) as issuer:
        oidc = {"issuerUrl": issuer.url, "audiences": ["k8s-{id}"], "adminGroups": ["Platform Team"]}
        oidc["caBundle"] = issuer.ca_bundle.replace("\n", "\r\n")
        signed_on = member.settle(member.change(tenant, spec={"authentication": {"oidc": oidc}}))
        other = member.settle(member.change(api.settle(other), spec={"authentication": {"oidc": oidc}}))
        ours = f"k8s-{tenant['id']}"
        admin = issuer.token(sub="ann", aud=ours, groups=["Platform Team"])

        assert condition(signed_on, "AuthenticationReady")["reason"] == "Loaded"
        assert (status_with(tenant, admin), status_with(other, admin)) == (200, 401)
        assert status_with(tenant, issuer.token(sub="ann", aud="wiki", groups=["Platform Team"])) == 401
        assert status_with(tenant, issuer.token(sub="system:apiserver", aud=ours, groups=["system:masters"])) == 403

        absent = {"issuerUrl": f"{issuer.url}/absent", "adminGroups": ["Platform Team", "new"]}
        waiting = member.change(other, spec={"authentication": {"oidc": absent}})
        until(lambda: member.outcome(waiting, 0)["stage"] == "AuthenticationPending", "it says what it waits for")
        assert member.read(other)["status"]["phase"] == "Ready"
        tokens = (issuer.token(sub="ann", aud=f"k8s-{other['id']}", groups=[name]) for name in absent["adminGroups"])
        assert [status_with(other, token) for token in tokens] == [200, 403]
        member.succeed(member.change(tenant, spec={"authentication": None}))

        assert status_with(tenant, issuer.token(sub="bob", aud=ours, groups=["Platform Team"])) == 401
        assert installation.inside(tenant).get("clusterrolebinding/planeyard:oidc-admins") == {}
    assert [(pod["metadata"]["name"], pod["status"]["containerStatuses"]) for pod in beside.items("pods")] == pods


def test_an_exec_kubeconfig_outlasts_its_first_credential_and_stops_with_its_key(
    installation, api, tenant, member, tmp_path
):
    own_file, key = tmp_path / "kube/config", member.get("/api-keys/self").json()
    planeyard = Planeyard(installation.sandbox.url, member.token, HOME=str(tmp_path), KUBECONFIG=str(own_file))
    planeyard("tenants", "kubeconfig", tenant["name"], "--exec", "--merge", "--ttl=5", "--name=laptop")

    def works():
        command = [installation.programs["kubectl"], "get", "nodes", "--request-timeout=5s"]
        env = {name: value for name, value in planeyard.env.items() if name != "PLANEYARD_URL"}
        return subprocess.run(command, env=env, capture_output=True).returncode == 0

    def states():
        listed = expect(api.get(f"/tenants/{tenant['id']}/credentials", params={"pageSize": 500}), 200)["items"]
        return [one["state"] for one in listed if one["name"] == "laptop"]

    runs = []
    until(lambda: runs.append(works()) or states()[0] == "expired", "the first credential has expired", sparing=False)

    assert set(runs) == {works()} == {True}
    assert 1 < len(states()) < len(runs)
    assert member.token not in own_file.read_text()
    assert {file.stat().st_mode & 0o777 for file in (own_file, *tmp_path.glob(".cache/planeyard/*/*.json"))} == {0o600}

    expect(api.delete(f"/api-keys/{key['id']}"), 200)
    until(lambda: "active" not in states(), "the last credential has expired")
    assert not works()


def test_a_member_finds_who_deleted_a_config_map_and_others_do_not(installation, api, tenant, member, new_name):
    url, path = installation.sandbox.url, f"/tenants/{tenant['id']}"
    leaver = installation.kubectl_with(member.credential(tenant, name="Zoë <zoe@example.test>")["kubeconfig"])
    leaver("create", "configmap", "prices")
    leaver("delete", "configmap", "prices")
    viewer = api.with_key("viewer", tenant["project"])
    stranger = api.with_key("member", api.make("projects", name=new_name())["name"])

    table = Planeyard(url, member.token)("tenants", "logs", tenant["name"], "-c", "audit", "--search=DELETE prices")
    page = Dashboard(url, member.token).see(f"{path}/audit-log?search=delete+prices")
    over_grpc = Rpc(installation.sandbox.grpc_address, member.token)(
        "GetLogs", tenant_id=tenant["id"], component="audit", search="delete prices"
    )

    key_name = member.get("/api-keys/self").json()["name"]
    assert [row.split("   ")[1:4] for row in table.splitlines()[1:]] == [["Zoë <zoe@example.test>", key_name, "delete"]]
    assert "Zoë <zoe@example.test>" in page.main.text
    assert [line["request"]["name"] for line in over_grpc["items"]] == ["prices"]
    assert [who.get(f"{path}/logs?component=audit").status_code for who in (viewer, stranger)] == [403, 404]
    for_viewer = expect(viewer.get(f"{path}/logs?tail=2000"), 200)["items"]
    assert for_viewer
    assert [line for line in for_viewer if "prices" in line["text"] or '"auditID":' in line["text"]] == []
    short = expect(member.get(f"{path}/logs?component=kube-scheduler&tail=2"), 200)
    assert (len(short["items"]), short["truncated"], short["warnings"]) == (2, True, [])


def test_a_member_reads_nothing_of_the_datastore_and_the_webhook_gets_no_secret(installation, api, new_name):
    store, member = installation.store("postgresql"), api.with_key("member", "default")
    spec = deployment(extraArgs={"apiServer": ["-v=4"]}) | {"dataStore": store.name}
    tenant = api.settle(api.create(new_name(), spec=spec))
    path = f"/tenants/{tenant['id']}/logs"
    with owners_server(installation, installation.secrets(tenant)["ca"]["ca.crt"]) as receiver:
        audit = {
            "level": "RequestResponse",
            "webhook": {"url": f"{receiver.url}/audit", "caBundle": receiver.ca_bundle},
        }
        member.settle(member.change(tenant, spec={"audit": audit}))
        admin = installation.inside(tenant)
        admin("create", "secret", "generic", "login", "--from-literal=password=hunter2hunter2")
        until(lambda: admin.get("serviceaccount/default"), "it has service accounts")
        token = admin("create", "token", "default").strip()
        admin("create", "configmap", "last", "--from-literal=colour=ultramarine")
        until(lambda: "ultramarine" in json.dumps(receiver.batches()), "the webhook has got the body of a ConfigMap")
        sent = receiver.batches()
        logged = member.get(path, params={"component": "audit", "tail": 2000}).text
        assert {batch["sender"] for batch in sent} == {f"planeyard:audit:{tenant['id']}"}
        for text in (json.dumps(sent), logged):
            assert "ultramarine" in text
            assert "secrets/login" in text or '"login' in text.replace("\\", "")
            assert [secret for secret in (encode("hunter2hunter2"), token) if secret in text] == []
        provider = {"search": "FLAG"}
        assert (
            bool(api.get(path, params=provider).json()["items"]),
            member.get(path, params=provider).json()["items"],
        ) == (True, [])
        assert expect(api.get(path, params={"component": "kine"}), 200)["items"]
        assert list(faults(member.get(path, params={"component": "kine"}), 403)) == ["component"]
        assert "kube-scheduler" in faults(api.get(path, params={"component": "absent"}))["component"]
        assert installation.sandbox.addresses.node not in member.get(path, params={"tail": 2000}).text
        # An API server that stops waits for its webhook.
        installation.erase([tenant])


def test_a_monitoring_credential_reads_the_metrics_of_all_three_and_nothing_else(installation, api, tenant, member):
    scraper = installation.kubectl_with(member.credential(tenant, role="monitoring")["kubeconfig"])
    viewer = installation.inside(tenant, role="viewer")
    (pod,) = installation.beside(tenant).items("pods")

    for port, metric in (
        (6443, "apiserver_request_total"),
        (10257, "workqueue_depth"),
        (10259, "scheduler_pending_pods"),
    ):
        at = (f"--server=https://{pod['status']['podIP']}:{port}", "--insecure-skip-tls-verify")
        assert metric in scraper("get", "--raw=/metrics", *at)
        assert "Forbidden" in viewer.attempt("get", "--raw=/metrics", *at).stderr
        assert "Forbidden" in scraper.attempt("get", "--raw=/debug/pprof/", *at).stderr
    assert [kind for kind in ("pods", "nodes", "configmaps", "secrets") if scraper.works("get", kind)] == []


@pytest.mark.release
def test_a_node_gets_ready_with_the_cni_of_its_plan_and_no_other_step(installation, api, new_name, add_node, tmp_path):
    plan, planeyard = new_name(), Planeyard(installation.sandbox.url, api.token)
    api.make("plans", name=plan, **{name: api.plan()[name] for name in ("spec", "egressCidrs", "dataStores")})
    planeyard(
        "plans", "set-manifest", plan, "cni", "--file", Path(__file__).parents[2] / "examples/cni/kube-router.yaml"
    )
    tenant = api.settle(api.create(new_name(), plan=plan))
    admin = installation.inside(tenant)
    assemble_kube_router(installation.programs, tmp_path)

    with new_machine(installation.sandbox, tenant, nullcontext, has_own_cni=False) as (worker, machine):
        # No registry is in reach, so this stands in for the node's pull.
        SupervisorClient(installation.sandbox.folder / worker.name).import_images(
            tmp_path, {"PATH": installation.programs.path}
        )
        machine.join(api.join_token(tenant)["command"])
        pods = machine.wait_until_ready()["spec"]["podCIDR"]

    start_pod(admin, "web", worker.name, "exec sleep 9999")
    admin("rollout", "status", "--namespace=kube-system", "--timeout=100s", "deployment/coredns")
    assert is_within(admin.get("pod/web")["status"]["podIP"], pods)
    assert (
        "kube-bridge"
        in (installation.sandbox.folder / worker.name / "etc/upper/cni/net.d/10-kube-router.conflist").read_text()
    )
    assert condition(api.read(tenant), "ManifestsApplied")["status"] == "True"
    assert planeyard("tenants", "nodes", tenant["name"]).split("\n")[1].split()[:4] == [
        worker.name,
        "true",
        "false",
        "v1.34.3",
    ]
