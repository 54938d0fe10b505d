"""A tenant with a node gets a new CA and a new service-account key, under a worker that keeps being killed."""

import json
import re
import signal
from base64 import b64decode, urlsafe_b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from planeyard_core.pki.certificates import KeyPair, public_key_pin
from planeyard_core.pki.kubeconfig import encode, kubeconfig
from planeyard_sandbox.layout import NODE_ROOT
from planeyard_sandbox.supervisor.client import SupervisorClient
from planeyard_sandbox.supervisor.process import Program
from planeyard_sandbox.workers.adding import new_machine
from tests.support.clients.rest import expect, reason
from tests.support.load.traffic import traffic
from tests.support.sandbox.pods import start_pod
from tests.support.specs import addons
from tests.support.waiting import until

MOVE_NODE = re.search(r"(?s)```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/operating/rotation.md").read_text())[1]
# There is no systemd. The node's supervisor starts a kubelet again once it has ended.
SYSTEMCTL = f"systemctl() {{ touch {NODE_ROOT}/restart; while [ -e {NODE_ROOT}/restart ]; do sleep 0.1; done; }}\n"
# Like most programs, it knows only the CA that there was when it started, and reads its token anew.
CALL_THE_API = """\
cd /var/run/secrets/kubernetes.io/serviceaccount; cp ca.crt /first-ca.crt
while true; do
  /kubectl --server=https://$KUBERNETES_SERVICE_HOST --certificate-authority=/first-ca.crt --token="$(cat token)" \\
    get --raw=/api >/dev/null && echo answered || echo FAILED
  sleep 1
done
"""
TARGETS = ("ca", "serviceAccountKey")
ADDONS = ("kube-proxy-", "konnectivity-agent-")


def rotate_under_kills(own, tenant, target, phase):
    """Returns the stages in which the worker was killed."""
    operation, stages = own.api.act(tenant, "rotate", target=target, phase=phase), []

    def has_ended():
        for (stage,) in own.sql("SELECT stage FROM workflows w JOIN control_planes p ON p.workflow_id = w.id"):
            if stage not in stages and own.sql(
                "SELECT 1 FROM work WHERE subject_id = %s AND lease_until IS NOT NULL", tenant["id"]
            ):
                stages.append(stage)
                own.worker.stop()
                own.sql("UPDATE work SET lease_until = now() WHERE lease_until IS NOT NULL")
                own.worker.start()
        return not own.sql("SELECT workflow_id FROM control_planes")[0][0]

    until(has_ended, "the phase ends", seconds=180, period=0.005, sparing=False)
    own.api.succeed(operation)
    return stages


def signed_by_the_cluster(admin):
    """A certificate and its key, as an admin could take them along."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=left,O=kubeadm:cluster-admins")
    request = x509.CertificateSigningRequestBuilder().subject_name(name).sign(key, hashes.SHA256())
    spec = {"signerName": "kubernetes.io/kube-apiserver-client", "usages": ["client auth", "digital signature"]}
    spec["request"] = encode(request.public_bytes(serialization.Encoding.PEM).decode())
    head = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": "left"}}
    admin.apply(head | {"spec": spec})
    admin("certificate", "approve", "left")
    signed = until(lambda: admin.get("csr/left")["status"].get("certificate"), "it is signed")
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return KeyPair(b64decode(signed).decode(), pem.decode())


def move_node(installation, worker):
    folder = installation.sandbox.folder / worker.name
    node, wanted = SupervisorClient(folder), folder / "restart"
    program = Program(
        "move", ["sh", "-c", SYSTEMCTL + MOVE_NODE], {"PATH": installation.programs.path, "HOME": "/run"}, once=True
    )
    with ThreadPoolExecutor(1) as pool:
        moving = pool.submit(node.run, program)
        until(lambda: wanted.exists() or moving.done(), "it asks for a restart")
        node.send("kubelet", signal.SIGTERM)
        wanted.unlink(missing_ok=True)
        moving.result()


def cas_of_addons(kubectl):
    pods = [pod["metadata"] for pod in kubectl.items("pods", "--namespace=kube-system")]
    ours = (pod for pod in pods if pod["generateName"] in ADDONS)
    return {(pod["generateName"], pod.get("annotations", {}).get("planeyard.io/ca")) for pod in ours}


def test_both_keys_are_replaced_with_no_failed_request_and_the_old_ones_open_nothing(installation, own, add_node):
    installation.compile_konnectivity()
    api, proxy = own.api, {"configuration": installation.api.plan()["spec"]["addons"]["kubeProxy"]["configuration"]}
    tenant = api.settle(api.create("acme", spec=addons(konnectivity={}, kubeProxy=proxy)))
    path, first = f"/tenants/{tenant['id']}", api.credential(tenant, name="first")
    old = own.kubectl_with(first["kubeconfig"])
    with new_machine(installation.sandbox, tenant, nullcontext, isolated=True) as (worker, machine):
        machine.join(api.join_token(tenant)["command"])
        machine.wait_until_ready()
    old("rollout", "status", "--namespace=kube-system", "--timeout=100s", "daemonset/kube-proxy")
    start_pod(old, "client", worker.name, CALL_THE_API, tool=installation.programs["kubectl"])
    until(lambda: old.attempt("logs", "client").stdout.endswith("answered\n"), "the pod reaches the API")
    calls_before = len(old("logs", "client").splitlines())
    token, pair = old("create", "token", "default").strip(), signed_by_the_cluster(old)
    server, ca_bundle = tenant["status"]["endpoint"], own.secrets(tenant)["ca"]["ca.crt"]
    taken_along = own.client_with(kubeconfig(cluster="a", server=server, ca_bundle=ca_bundle, user="a", pair=pair))

    def statuses():
        with_token = httpx.get(
            f"{server}/api", headers={"Authorization": f"Bearer {token}"}, verify=False, trust_env=False
        )
        with own.client_with(first["kubeconfig"], impatient=False) as with_kubeconfig:
            return [
                with_kubeconfig.get("/api").status_code,
                taken_along.get("/api", headers={"Connection": "close"}).status_code,
                with_token.status_code,
            ]

    with traffic(old) as before:
        started = [rotate_under_kills(own, tenant, target, "start") for target in TARGETS]
    rotations = api.read(tenant)["status"]["rotations"]
    assert started == [["TrustingNewKey", "SwitchingToNewKey"]] * 2
    assert [(one["target"], one["nodes"]) for one in rotations] == [(target, [worker.name]) for target in TARGETS]
    assert rotations[0]["credentials"] == [{"id": first["id"], "name": "first"}]
    assert statuses() == [200] * 3
    until(lambda: old.works("exec", "client", "--", "true"), "a node that has not moved is reached")
    for target in TARGETS:
        assert reason(api.post(f"{path}/rotate", json={"target": target, "phase": "complete"})) == "NodesNotMoved"

    new = own.inside(tenant)
    with traffic(new) as after:
        move_node(installation, worker)
        until(lambda: [one["nodeCount"] for one in api.read(tenant)["status"]["rotations"]] == [0, 0], "it has moved")
        completed = [rotate_under_kills(own, tenant, target, "complete") for target in TARGETS]

    assert completed == [["Preparing", "DroppingOldKey"]] * 2
    assert (before.errors, after.errors, api.read(tenant)["status"]["rotations"]) == ("", "", [])
    assert statuses() == [401] * 3
    pin = public_key_pin(own.secrets(tenant)["ca"]["ca.crt"])
    until(lambda: cas_of_addons(new) == {(name, pin) for name in ADDONS}, "the addons have restarted for the new CA")
    until(lambda: new.attempt("exec", "client", "--", "hostname").stdout == "client\n", "exec works through the tunnel")
    assert set(new("logs", "client").splitlines()[calls_before:]) == {"answered"}
    assert expect(api.get(f"{path}/nodes"), 200)["items"][0]["ready"]
    header = json.loads(urlsafe_b64decode(new("create", "token", "default").partition(".")[0] + "=="))
    assert header["alg"] == "RS256"
    newest = own.secrets(tenant)["ca"]["ca.crt"]
    assert (installation.sandbox.folder / worker.name / "etc/upper/kubernetes/pki/ca.crt").read_text() == newest
    until(lambda: new.get("configmap/kube-root-ca.crt")["data"]["ca.crt"] == newest, "pods get only the new CA")
