"""Real nodes, joined by stock kubeadm."""

import re
import signal
import subprocess
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import httpx
import pytest

from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.programs.images import assemble_single_binary
from planeyard_sandbox.supervisor.client import SupervisorClient
from planeyard_sandbox.supervisor.process import Program
from planeyard_sandbox.workers.adding import new_machine, remove_node
from planeyard_worker.render.tenant_objects.join_token import signature, signature_key
from tests.support.clients.rest import expect
from tests.support.load.writer import writing
from tests.support.sandbox.pods import CALL_THE_API, start_pod
from tests.support.specs import addons, deployment, kubelet_patches
from tests.support.waiting import until

SYSTEM = "--namespace=kube-system"
AGENTS = (SYSTEM, "--selector=k8s-app=konnectivity-agent")


def forwarded_page(installation, admin):
    command = [installation.programs["kubectl"], f"--kubeconfig={admin.kubeconfig}", "--cache-dir=", "port-forward"]
    with subprocess.Popen([*command, "--address=127.0.0.1", "web", ":80"], stdout=subprocess.PIPE, text=True) as tunnel:
        try:
            address = re.search(r"127.0.0.1:\d+", tunnel.stdout.readline())[0]
            return httpx.get(f"http://{address}/", trust_env=False, timeout=30).text
        finally:
            tunnel.kill()


def test_nodes_join_and_their_pods_reach_services_and_the_api_through_a_rollout_a_move_and_a_deletion(
    installation, api, new_name, add_node
):
    tenant = api.settle(api.create(new_name()))
    admin = installation.inside(tenant)
    api.settle(api.change(tenant, spec=kubelet_patches({"op": "replace", "path": "/maxPods", "value": 42})))
    hosts = "own.test:53 {\n hosts {\n  192.0.2.7 a.own.test\n }\n}"
    admin("create", "configmap", "coredns-custom", SYSTEM, f"--from-literal=own.server={hosts}")

    first, second = add_node(tenant), add_node(tenant)

    assert admin.get("node", first)["status"]["capacity"]["pods"] == "42"
    assert "lenient" not in (installation.sandbox.folder / first / "logs/kubelet.log").read_text()
    until(lambda: api.read(tenant)["status"].items() >= {"nodes": 2, "readyNodes": 2}.items(), "both are counted")
    admin("rollout", "status", SYSTEM, "--timeout=100s", "deployment/coredns")
    admin("rollout", "status", SYSTEM, "--timeout=100s", "daemonset/kube-proxy")
    start_pod(admin, "web", first, "echo hello > /index.html; exec httpd -f -h /")
    admin("expose", "pod", "web", "--port=80")
    start_pod(admin, "client", second, CALL_THE_API, tool=installation.programs["kubectl"])

    until(
        lambda: admin.attempt("exec", "client", "--", "wget", "-qO-", "http://web").stdout == "hello\n", "it is served"
    )
    assert "192.0.2.7" in admin("exec", "client", "--", "nslookup", "-type=a", "a.own.test.")
    assert forwarded_page(installation, admin) == "hello\n"

    def calls():
        return re.findall("(?m)^(answered|FAILED)$", admin("logs", "client"))

    until(lambda: calls()[-1:] == ["answered"], "the pod reaches kubernetes.default")
    start, endpoints = len(calls()), admin.get("endpointslice/kubernetes")
    api.settle(api.change(tenant, spec=deployment(extraArgs={"apiServer": ["-v=1"]})))
    after = len(calls())
    until(lambda: len(calls()) > after + 3, "it goes on calling")

    assert after > start
    assert set(calls()[start:]) == {"answered"}, admin("logs", "client")
    assert admin.get("endpointslice/kubernetes") == endpoints

    installation.store("postgresql")
    with writing(installation.client(tenant), period=0.2) as writer:
        moved = api.settle(api.change(tenant, spec={"dataStore": "postgresql"}))

    assert (moved["status"]["dataStore"], moved["operation"]["warnings"], writer.missing()) == ("postgresql", [], set())
    start_pod(admin, "after", first, "exec sleep 9999")

    api.succeed(api.remove(tenant))
    api.succeed(api.act(tenant, "undelete"))

    start_pod(admin, "undeleted", second, "exec sleep 9999")


def test_an_isolated_node_is_reached_through_the_tunnel_of_each_replica(installation, api, new_name, add_node):
    tenant = api.settle(api.create(new_name(), spec=addons(coreDNS=None)))
    admin, beside, node = installation.inside(tenant), installation.beside(tenant), add_node(tenant, "--isolated")
    start_pod(admin, "hidden", node, "echo found; exec sleep 9999")
    assert "connection refused" in admin.attempt("logs", "hidden").stderr

    installation.compile_konnectivity()
    api.settle(api.change(tenant, spec=addons(konnectivity={})))
    (first,) = beside.names("pods")
    until(lambda: admin.works("logs", "hidden"), "the agent has connected")
    (old_agent,) = admin.names("pods", *AGENTS)
    admin("rollout", "restart", "daemonset/konnectivity-agent", SYSTEM)

    def is_replaced():
        agents = admin.names("pods", *AGENTS)
        # A call that is under way when the old agent ends is cut off, which has another message.
        assert "No agent available" not in admin.attempt("logs", "hidden").stderr
        return agents and old_agent not in agents

    until(is_replaced, "the only agent is replaced, with a tunnel at every moment")
    api.settle(api.scale(tenant, 2))

    pods = beside.items("pods")
    assert len(pods) == 2
    assert first in {pod["metadata"]["name"] for pod in pods}
    for pod in pods:
        through = (f"--server=https://{pod['status']['podIP']}:6443", "--tls-server-name=kubernetes")
        until(lambda via=through: admin.attempt("logs", "hidden", *via).stdout == "found\n", "the log is read")
        assert admin("exec", "hidden", *through, "--", "hostname") == "hidden\n"


def test_neither_a_revoked_nor_an_expired_token_joins(installation, api, tenant, admin):
    path = f"/tenants/{tenant['id']}/join-tokens"
    kept, revoked, expired = api.join_token(tenant), api.join_token(tenant), api.join_token(tenant, ttlSeconds=4)

    def logs_in(token):
        flags = (f"--server={tenant['status']['endpoint']}", "--insecure-skip-tls-verify", f"--token={token['token']}")
        return installation.kubectl_with("").works("get", "configmap/kubeadm-config", SYSTEM, *flags)

    def signatures():
        return admin.get("configmap/cluster-info", "--namespace=kube-public")["data"]

    assert logs_in(kept)
    assert expect(api.delete(f"{path}/{revoked['id']}"), 202)["state"] == "revoked"
    until(lambda: signature_key(expired["tokenId"]) not in signatures(), "the token has expired")

    def is_refused(machine, token):
        """kubeadm would try for minutes, so it is cut off, perhaps before it has said why."""
        with pytest.raises(SandboxError) as failure:
            machine.join(f"timeout 4 {token['command']} --v=2")
        return "could not find a JWS signature" in str(failure.value)

    with new_machine(installation.sandbox, tenant, nullcontext) as (worker, machine):
        for token in (revoked, expired):
            assert not logs_in(token)
            until(partial(is_refused, machine, token), "kubeadm finds no signature")
        machine.join(kept["command"])
    remove_node(installation.sandbox, worker.name)
    admin("delete", "node", worker.name)
    # By now the controller manager has had its say, and it agrees with the signature that we write.
    signed = signatures()
    assert signed[signature_key(kept["tokenId"])] == signature(signed["kubeconfig"], *kept["token"].split("."))

    states = {item["id"]: item["state"] for item in expect(api.get(path), 200)["items"]}
    assert [states[token["id"]] for token in (kept, revoked, expired)] == ["active", "revoked", "expired"]
    assert (
        installation.sql("SELECT 1 FROM grants WHERE sealed_secret IS NOT NULL AND tenant_id = %s", tenant["id"]) == []
    )
    assert kept["token"][7:] not in api.get(path).text + installation.sandbox.log_file("worker").read_text()


def test_images_are_imported_although_the_socket_of_containerd_refuses_at_first(installation, tenant, tmp_path):
    env = {"PATH": installation.programs.path}
    assemble_single_binary(tmp_path / "image.tar", "example.test/late:1", Path(installation.programs["ip"]))
    with new_machine(installation.sandbox, tenant, nullcontext) as (worker, _):
        folder = installation.sandbox.folder / worker.name
        node = SupervisorClient(folder)
        # This leaves a socket that nothing listens on, until the supervisor starts containerd again.
        node.send("containerd", signal.SIGKILL)

        node.import_images(tmp_path, env)

        node.run(Program("images", ["ctr", "--namespace=k8s.io", "images", "list", "--quiet"], env, once=True))
        assert "example.test/late:1" in (folder / "logs/images.log").read_text().split()
    remove_node(installation.sandbox, worker.name)
