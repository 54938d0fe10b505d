"""Tenants as Kamaji leaves them, with real pods, and what else comes from Kamaji and needs a kubelet."""

import json
import sys
from base64 import b64decode
from contextlib import nullcontext
from uuid import uuid4

import pytest

from planeyard_sandbox.daemons import planeyard_environment
from planeyard_sandbox.shell import attempt
from planeyard_sandbox.workers.adding import new_machine
from tests.support.clients.rest import expect
from tests.support.kamaji.inside import furnish
from tests.support.kamaji.operator import installed_kamaji
from tests.support.kamaji.tenant import KamajiTenant
from tests.support.load.traffic import traffic
from tests.support.marks import further
from tests.support.sandbox.pods import CALL_THE_API, start_pod
from tests.support.servers.stores import names_in, query, raw_data
from tests.support.specs import BUSYBOX, addons, deployment, resource
from tests.support.waiting import until

# Kamaji has no such field. Without it, the tenant's kube-proxy would resize this machine's connection table.
KUBE_PROXY = {"configuration": {"conntrack": {"maxPerCore": 0}, "oomScoreAdj": 0}}


@pytest.fixture
def namespace(installation, api):
    name = f"team-{uuid4().hex[:6]}"
    installation.kubectl("create", "namespace", name)
    yield name

    installation.within(name)("delete", "tcp", "--all", "--wait=false")

    def its(**filters):
        return [one for one in api.tenants(**filters) if one["status"]["namespace"] == name]

    def is_gone_or_apis():
        return all(one["managedBy"] == "api" or one["status"]["phase"] == "Deleting" for one in its())

    until(is_gone_or_apis, "the deletions of the resources are seen")
    installation.erase(its() + its(deleted=True))
    installation.kubectl("delete", "namespace", name, "--wait=false")


@pytest.fixture
def kamaji(installation, api, namespace):
    with installed_kamaji(installation) as installed:
        yield installed
    installation.remove_nodes()
    installation.kubectl("delete", "datastores", "--all", "--wait=false")
    until(lambda: not installation.kubectl.get("namespace/kamaji-system"), "Kamaji's namespace has gone")


def adopt(installation):
    places = planeyard_environment(installation.sandbox)
    command = [sys.executable, "-m", "planeyard_cli", "admin", "adopt", "--kubeconfig=/dev/stdin"]
    result = attempt(*command, stdin=installation.kubectl("config", "view", "--flatten"), env=places, seconds=200)
    assert result.returncode == 0, result.stdout + result.stderr


def pods_of(kubectl, *flags):
    return {
        pod["metadata"]["uid"]: sum(one["restartCount"] for one in pod["status"]["containerStatuses"])
        for pod in kubectl.items("pods", *flags)
    }


def join_node(installation, web, command):
    tenant = {
        "id": str(uuid4()),
        "effectiveSpec": web.spec,
        "status": {"version": "v1.34.3", "endpoint": f"https://{web.address}:6443"},
    }
    with new_machine(installation.sandbox, tenant, nullcontext) as (worker, machine):
        machine.join(command)
        machine.wait_until_ready()
    return worker.name


def test_a_tenant_with_a_node_is_adopted_under_a_client_and_then_lives_as_any_other(
    installation, api, kamaji, namespace
):
    # The sandbox imports it by itself only for Planeyard's pods.
    installation.control.import_images(installation.compile_konnectivity(), {"PATH": installation.programs.path})
    kamaji.add_datastore("default", store := installation.store("etcd"))
    web = KamajiTenant(kamaji, namespace, "web", addons(coreDNS={}, kubeProxy=KUBE_PROXY, konnectivity={}))
    until(web.is_ready, "Kamaji's pod serves")
    admin = installation.kubectl_with(web.kubeconfig)
    node = join_node(installation, web, furnish(web))
    admin("create", "secret", "generic", "old", "--from-literal=key=plain-as-day")
    admin("wait", "pods", "--all", "--namespace=kube-system", "--for=condition=Ready", "--timeout=100s")
    start_pod(admin, "caller", node, CALL_THE_API, installation.programs["kubectl"])
    token = admin("create", "token", "default").strip()

    def old_ways_in_work():
        def answers():
            return admin.attempt("logs", "caller").stdout.count("answered")

        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
        reviewed = json.loads(admin("create", "--filename=-", "--output=json", stdin=json.dumps(review)))
        assert reviewed["status"]["user"]["username"] == "system:serviceaccount:default:default"
        assert b64decode(admin.get("secret/old")["data"]["key"]) == b"plain-as-day"
        # The log comes from the kubelet through the tunnel, and each line from a call with the pod's own token.
        so_far = until(answers, "the node gives the pod's log")
        until(lambda: answers() > so_far, "the pod reaches its API")
        admin("wait", f"node/{node}", "--for=condition=Ready")

    old_ways_in_work()
    pods = pods_of(web.kubectl), pods_of(admin, "--all-namespaces")
    failures = admin("logs", "caller").count("FAILED")
    kamaji.stop()

    with traffic(admin) as made:
        adopt(installation)
        (tenant,) = api.tenants(name="web")
        installation.make_passes(tenant, 2)

    assert (made.errors, admin("logs", "caller").count("FAILED")) == ("", failures)
    old_ways_in_work()
    project = api.make("projects", name=namespace)["name"]
    given = api.settle(api.act(tenant, "transfer", project=project))
    assert (given["status"]["phase"], given["managedBy"]) == ("Ready", "api")
    with api.with_key("member", project) as member:
        logs = (expect(one.get(f"/tenants/{tenant['id']}/logs", params={"tail": 2000}), 200) for one in (api, member))
        whole, since_the_transfer = (log["items"] for log in logs)
    assert whole[0] not in since_the_transfer
    assert (pods_of(web.kubectl), pods_of(admin, "--all-namespaces")) == pods
    assert b"plain-as-day" in raw_data(store, web.schema, "")

    api.succeed(api.act(tenant, "refresh"))

    until(lambda: not pods_of(web.kubectl).keys() & pods[0].keys(), "Kamaji's pod has gone")
    assert b"plain-as-day" not in raw_data(store, web.schema, "")
    old_ways_in_work()
    assert api.back_up(tenant)["state"] == "ready"
    installation.store("postgresql")
    api.succeed(api.change(tenant, spec={"dataStore": "postgresql"}))
    assert web.schema not in names_in(store)
    old_ways_in_work()


@pytest.mark.parametrize("driver", ["postgresql", *further("mariadb")])
def test_a_tenant_on_kine_is_adopted_backed_up_and_upgraded(installation, api, kamaji, namespace, driver):
    installation.add_version("v1.33.4")
    kamaji.add_datastore(name := f"kamaji-{driver}", store := installation.store(driver))
    spec = {"dataStore": name, "kubernetes": {"version": "v1.33.4"}}
    web = KamajiTenant(kamaji, namespace, "web", spec, schema=f"{namespace}_web".replace("-", "_"))
    until(web.is_ready, "Kamaji's pod serves")
    furnish(web)
    admin, pods = installation.kubectl_with(web.kubeconfig), pods_of(web.kubectl)
    admin("create", "secret", "generic", "old", "--from-literal=key=plain-as-day")
    kamaji.stop()

    with traffic(admin) as made:
        adopt(installation)

    (tenant,) = api.tenants(name="web")
    assert (made.errors, pods_of(web.kubectl), tenant["status"]["phase"]) == ("", pods, "Ready")
    backup = api.back_up(tenant)

    web.kubectl.patch("tcp/web", {"spec": {"kubernetes": {"version": "v1.34.3"}}})
    until(lambda: api.read(tenant)["operation"]["kind"] == "upgrade", "the change is taken")
    assert api.settle(api.read(tenant))["status"]["version"] == "v1.34.3"
    assert b64decode(admin.get("secret/old")["data"]["key"]) == b"plain-as-day"

    # The backup is from before the encryption.
    api.succeed(api.act(tenant, "restore", backupId=backup["id"]))
    assert b64decode(admin.get("secret/old")["data"]["key"]) == b"plain-as-day"
    newest = "SELECT value FROM kine WHERE name = '/registry/secrets/default/old' ORDER BY id DESC LIMIT 1"
    until(
        lambda: query(store, newest, installation.storage_name(tenant))[0][0].startswith(b"k8s:enc:"), "it is encrypted"
    )
    assert web.schema not in names_in(store)


def test_an_audit_log_on_a_host_path_is_written_and_what_cannot_work_is_refused(installation, api, namespace):
    kubectl, folder = installation.within(namespace), f"/var/log/{namespace}"
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
    kubectl("create", "configmap", "rules", f"--from-literal=rules.yaml={json.dumps(policy)}")
    trail = {"name": "trail", "mountPath": "/trail"}
    # A bare `sleep` would ignore SIGTERM as process 1, and hold up the pod's deletion for 30 s.
    idle = ["sh", "-c", "trap exit TERM; sleep 600 & wait"]
    spec = deployment(
        replicas=1,
        additionalVolumes=[
            {"name": "rules", "configMap": {"name": "rules"}},
            {"name": "trail", "hostPath": {"path": folder, "type": "DirectoryOrCreate"}},
        ],
        additionalVolumeMounts={"apiServer": [{"name": "rules", "mountPath": "/rules"}, trail]},
        additionalContainers=[{"name": "reader", "image": BUSYBOX, "command": idle, "volumeMounts": [trail]}],
        extraArgs={"apiServer": ["--audit-policy-file=/rules/rules.yaml", "--audit-log-path=/trail/audit.log"]},
    )

    kubectl.apply(resource("hostlog", spec))

    kubectl("wait", "tcp/hostlog", "--for=condition=Ready", "--timeout=100s")
    first = kubectl("exec", "deployment/hostlog", "--container=reader", "--", "head", "-n1", "/trail/audit.log")
    assert json.loads(first)["kind"] == "Event"
    older = json.dumps({"spec": {"kubernetes": {"version": "v1.26.0"}}})
    assert "is not on offer" in kubectl.attempt("patch", "tcp/hostlog", "--type=merge", f"--patch={older}").stderr
