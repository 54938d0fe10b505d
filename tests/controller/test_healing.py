"""What is deleted or edited on the management cluster. The clock stands still, so only a watch can bring a pass."""

import json
import re
import ssl
from uuid import uuid4

import httpx
import pytest

from tests.support import waiting
from tests.support.specs import ASLEEP

KINDS = "tcp,deployments,services,secrets,networkpolicies"


@pytest.fixture
def original_secrets(installation, tenant, admin):
    admin("create", "configmap", "marker", "--from-literal=text=kept")
    return installation.secrets(tenant)


def objects(installation, tenant):
    return {(item["kind"], item["metadata"]["name"]): item for item in installation.beside(tenant).items(KINDS)}


def wait_until_whole(installation, tenant, admin, original_secrets):
    """The same keys, the same data, and the kubeconfig from before."""

    def whole():
        live = objects(installation, tenant)
        resource = live.get(("TenantControlPlane", "acme"), {})
        owners = {o["uid"] for item in live.values() for o in item["metadata"].get("ownerReferences", [])}
        if len(live) != 4 + len(original_secrets) or owners != {resource.get("metadata", {}).get("uid")}:
            return False
        installation.make_passes(tenant, 1)
        return installation.api.read(tenant)["status"]["phase"] == "Ready"

    installation.until(whole, "every object is back and the tenant is Ready")
    assert installation.secrets(tenant) == original_secrets
    assert admin.get("configmap/marker")["data"] == {"text": "kept"}


def test_the_objects_have_kamajis_names_and_the_pods_are_confined(installation, tenant):
    live, secrets = objects(installation, tenant), installation.secrets(tenant)
    status = live["TenantControlPlane", "acme"]["status"]

    assert status["kubernetesResources"]["version"] == {"version": "v1.34.3", "status": "Ready"}
    assert status["kubernetesResources"]["deployment"]["selector"] == "kamaji.clastix.io/name=acme"
    assert f"https://{status['controlPlaneEndpoint']}" == tenant["status"]["endpoint"]
    assert status["kubeconfig"]["admin"]["secretName"] == "acme-admin-kubeconfig"
    assert status["certificates"]["ca"]["secretName"] == "acme-ca"
    assert status["observedGeneration"] == 1
    assert status["conditions"][0]["reason"] == "Ready"
    assert installation.kubectl_with(secrets["admin-kubeconfig"]["admin.conf"]).works("get", "nodes")
    assert re.search(
        r"acme +v1.34.3 +v1.34.3 +Ready +\S+ +acme-admin-kubeconfig +etcd", installation.beside(tenant)("get", "tcp")
    )
    namespace = installation.kubectl.get("namespace", tenant["status"]["namespace"])
    assert namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    (pod,) = installation.beside(tenant).items("pods")
    assert "serviceAccountToken" not in json.dumps(pod["spec"]["volumes"])


def test_a_pass_over_a_ready_tenant_writes_nothing(installation, tenant, admin, clock):
    pki = installation.sandbox.node_folder / "pki"
    tls = ssl.create_default_context(cafile=pki / "etcd-ca.crt")
    tls.load_cert_chain(pki / "etcd-root.crt", pki / "etcd-root.key")

    def counters(text, pattern):
        lines = [line for line in text.splitlines() if re.match(pattern, line)]
        assert lines
        return lines

    def writes():
        etcd = httpx.get(f"https://{installation.sandbox.addresses.node}:2379/metrics", verify=tls, trust_env=False)
        rows = "SELECT xmin::text FROM {} WHERE {} = %s"
        return {
            "cluster": len(installation.writes_to_cluster()),
            "etcd": counters(etcd.text, r'grpc_server_started_total\{grpc_method="(User|Role)(Add|Grant|Delete)'),
            "tenant": counters(
                admin("get", "--raw=/metrics"),
                r'apiserver_request_total.*resource="clusterrolebindings".*verb="(APPLY|PATCH|POST|PUT|DELETE)"',
            ),
            # The time of its last answer is what its usage rests on.
            "row": installation.sql(
                "SELECT to_jsonb(t) - 'observed_at', to_jsonb(p) "
                "FROM tenants t JOIN control_planes p USING (id) WHERE id = %s",
                tenant["id"],
            ),
            "rows": [
                installation.sql(rows.format(table, column), tenant["id"])
                for table, column in (
                    ("control_plane_keys", "control_plane_id"),
                    ("pod_templates", "control_plane_id"),
                    ("operations", "tenant_id"),
                    ("grants", "tenant_id"),
                )
            ],
        }

    # The API server shows a counter only once it has counted something.
    installation.api.credential(tenant)
    installation.beside(tenant)("label", KINDS, "--all", "someone.example/else=here")
    installation.make_passes(tenant, 1)
    before = writes()

    clock.move(seconds=1)
    installation.make_passes(tenant, 3)

    assert writes() == before
    assert all("someone.example/else" in item["metadata"]["labels"] for item in objects(installation, tenant).values())


def test_a_deleted_object_comes_back_and_no_pod_restarts(installation, tenant, admin, original_secrets):
    kubectl = installation.beside(tenant)
    pods, address = kubectl.names("pods"), kubectl.get("service/acme")["spec"]["clusterIP"]

    for target in ("secrets --all", "service acme", "networkpolicy acme"):
        kubectl("delete", *target.split())
        wait_until_whole(installation, tenant, admin, original_secrets)

    assert (kubectl.names("pods"), kubectl.get("service/acme")["spec"]["clusterIP"]) == (pods, address)


@pytest.mark.parametrize("target", ["deployment/acme", "tcp/acme", "namespace"])
def test_a_deleted_control_plane_comes_back_with_its_keys_and_data(
    installation, tenant, admin, original_secrets, target, until
):
    kubectl = installation.beside(tenant)
    target = f"namespace/{tenant['status']['namespace']}" if target == "namespace" else target
    uid = kubectl.get(target)["metadata"]["uid"]

    kubectl("delete", target, "--wait=false")

    until(lambda: kubectl.get(target).get("metadata", {"uid": uid})["uid"] != uid, "it is made again")
    wait_until_whole(installation, tenant, admin, original_secrets)


def test_edits_are_put_back(installation, tenant, admin, original_secrets, until):
    kubectl, before = installation.beside(tenant), objects(installation, tenant)
    edits = {
        "tcp/acme": {"spec": {"networkProfile": {"port": 1234, "certSANs": ["intruder.test"]}}},
        "secret/acme-ca": {"data": {"ca.key": "anVuaw=="}},
        "networkpolicy/acme": {"spec": {"egress": [{}]}},
        "service/acme": {"spec": {"selector": {"nobody": "here"}}},
    }

    for target, edit in edits.items():
        kubectl("patch", target, "--type=merge", "--patch", json.dumps(edit))

    def contents(live):
        return {key: (item.get("spec"), item.get("data")) for key, item in live.items()}

    until(lambda: contents(objects(installation, tenant)) == contents(before), "the edits are undone")
    wait_until_whole(installation, tenant, admin, original_secrets)


def test_a_lost_etcd_login_comes_back(installation, tenant, admin, original_secrets, until):
    login = original_secrets["datastore-config"]["DB_USER"]
    installation.etcd("role", "delete", login)

    installation.make_passes(tenant, 1)

    assert login in installation.etcd("user", "get", login).partition("Roles:")[2]
    until(lambda: admin.works("get", "configmap/marker"), "the data can be read")


def test_a_restore_without_status_and_with_new_uids_keeps_the_identity(
    installation, cluster, tenant, admin, original_secrets
):
    kubectl, namespace = installation.beside(tenant), tenant["status"]["namespace"]
    backup = [installation.kubectl.get("namespace", namespace), *kubectl.items("tcp,secrets")]
    old_uid = kubectl.get("tcp/acme")["metadata"]["uid"]
    for item in backup:
        item.pop("status", None)
        item["metadata"] = {key: item["metadata"].get(key) for key in ("name", "namespace", "labels")}

    waiting.until(cluster.empty, "the cluster has lost everything")
    installation.kubectl(
        "create", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": backup})
    )
    restored = kubectl.get("tcp/acme")

    assert (restored["metadata"]["uid"] != old_uid, "status" in restored) == (True, False)
    wait_until_whole(installation, tenant, admin, original_secrets)
    assert kubectl.get("tcp/acme")["metadata"]["uid"] == restored["metadata"]["uid"]


def test_an_object_with_an_unknown_tenant_id_is_reported_and_left_alone(installation, logs, until):
    stranger = str(uuid4())
    installation.kubectl("create", "namespace", "stranger")
    installation.kubectl("label", "namespace", "stranger", f"planeyard.io/tenant-id={stranger}")

    until(lambda: any(entry.get("tenant") == stranger for entry in logs), "it is reported")

    assert installation.kubectl.get("namespace/stranger")["status"]["phase"] == "Active"
    assert installation.sql("SELECT 1 FROM tenants WHERE id = %s", stranger) == []


def test_when_its_address_has_gone_to_another_service_a_tenant_moves(
    installation, api, tenant, original_secrets, until
):
    kubectl = installation.beside(tenant)
    address = kubectl.get("service/acme")["spec"]["clusterIP"]
    kubectl("delete", "service/acme")
    squat = ("create", "service", "clusterip", "squatter", f"--clusterip={address}", "--tcp=80")
    waiting.until(lambda: kubectl.works(*squat), "the address is free")

    def moved():
        status = api.read(tenant)["status"]
        return status["phase"] == "Ready" and address not in status["endpoint"]

    until(moved, "the tenant is Ready at another address")
    assert installation.inside(tenant).get("configmap/marker")["data"] == {"text": "kept"}
    assert installation.secrets(tenant)["ca"] == original_secrets["ca"]


def test_a_late_creation_for_a_deleted_tenant_is_swept(installation, api, until):
    tenant = api.create("acme", spec=ASLEEP)
    api.succeed(tenant)
    api.succeed(api.erase(tenant))
    namespace = tenant["status"]["namespace"]

    installation.kubectl("create", "namespace", namespace)
    installation.kubectl("label", "namespace", namespace, f"planeyard.io/tenant-id={tenant['id']}")

    until(lambda: not installation.kubectl.get("namespace", namespace), "the namespace is removed again")
    assert api.get(f"/tenants/{tenant['id']}").status_code == 404
