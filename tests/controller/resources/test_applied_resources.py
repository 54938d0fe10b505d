"""TenantControlPlanes applied with kubectl."""

import json
import os
import sys
from datetime import timedelta
from uuid import uuid4

import pytest

from planeyard_core.manifests.crds import crd_name
from planeyard_core.models.merge import merge
from planeyard_core.pki.certificates import new_ca
from planeyard_core.platform.database import utc_now
from planeyard_sandbox.shell import attempt
from tests.support import waiting
from tests.support.clients.rest import condition, expect, ready_condition
from tests.support.servers.ports import reserve_port
from tests.support.servers.processes import planeyard_process
from tests.support.servers.stores import query
from tests.support.specs import ASLEEP, deployment, network, resource, service, sidecar

CRD_NAME = crd_name("tenantcontrolplanes")
UNDELETE = "planeyard.io/undelete"
ONE = deployment(replicas=1)


def test_a_resource_is_reconciled_listed_scaled_kept_and_revived(installation, api, team, until):
    kubectl, manifest = team.kubectl, resource("shop", ONE | {"kubernetes": {"version": "1.34.3"}}, labels={"a": "b"})

    kubectl.apply(manifest)

    tenant = team.reaches("shop", "Ready")
    kubectl("wait", "tcp/shop", "--for=condition=Ready")
    assert (tenant["managedBy"], tenant["labels"], tenant["operation"]["state"]) == (
        "kubernetes",
        {"a": "b"},
        "succeeded",
    )
    endpoint = tenant["status"]["endpoint"].removeprefix("https://")
    row = kubectl("get", "kamaji", "--no-headers").split()
    assert row[:7] == [
        "tenantcontrolplane.kamaji.clastix.io/shop",
        "1.34.3",
        "v1.34.3",
        "Ready",
        endpoint,
        "shop-admin-kubeconfig",
        "etcd",
    ]
    until(lambda: team.events().get("Ready") == "Normal", "an event says so")
    assert installation.writes_of_idle_passes(tenant) == []
    admin = installation.kubectl_with(installation.secrets(tenant)["admin-kubeconfig"]["admin.conf"])
    admin("create", "configmap", "marker")
    assert installation.inside(tenant).works("get", "configmap/marker")
    path = f"/tenants/{tenant['id']}"
    for refused in (api.patch(path, json={}), api.put(f"{path}/scale", json={"replicas": 2}), api.delete(path)):
        assert expect(refused, 409)["reason"] == "ManagedByKubernetes"

    pods = kubectl.names("pods")
    kubectl.patch("tcp/shop", {"spec": deployment(additionalContainers=[sidecar(imag="typo")])})
    faulty = team.reaches("shop", "InvalidSpec", "SpecAccepted")
    assert (
        "additionalContainers[0].imag: unknown field" in condition(kubectl.get("tcp/shop"), "SpecAccepted")["message"]
    )
    assert (faulty["status"]["phase"], kubectl.names("pods")) == ("Ready", pods)
    until(lambda: team.events().get("InvalidSpec") == "Warning", "an event says so")
    kubectl.patch("tcp/shop", {"spec": deployment(additionalContainers=None)})

    kubectl("scale", "tcp/shop", "--replicas=2")
    until(lambda: api.read(tenant)["status"]["readyReplicas"] == 2, "two pods serve")
    assert pods < kubectl.names("pods")

    kubectl("delete", "tcp/shop")
    assert team.reaches("shop", "Retained")["status"]["phase"] == "Deleting"
    ((kept_for,),) = installation.sql("SELECT retained_until - now() FROM control_planes WHERE id = %s", tenant["id"])
    assert kept_for == timedelta(days=7)
    until(lambda: not kubectl.names("pods,secrets,services"), "its objects are collected")
    asking = merge(manifest, {"metadata": {"annotations": {UNDELETE: tenant["id"]}}})
    kubectl.apply(merge(asking, {"spec": network(clusterDomain="other.test")}))
    refusal = ready_condition(team.reaches("shop", "InvalidSpec"))["message"]
    assert ("cannot be changed" in refusal, f"without the annotation {UNDELETE}" in refusal) == (True, True)
    kubectl.apply(asking)
    assert team.reaches("shop", "Ready")["id"] == tenant["id"]
    assert admin.works("get", "configmap/marker")


@pytest.mark.parametrize("is_seen_deleted", [True, False])
def test_a_new_resource_with_a_deleted_ones_name_is_a_new_cluster(installation, api, team, until, is_seen_deleted):
    team.kubectl.apply(resource("shop", ASLEEP))
    old = team.reaches("shop", "Sleeping")
    secrets = installation.secrets(old)
    team.kubectl("delete", "tcp/shop", "--cascade=foreground")
    if is_seen_deleted:
        team.reaches("shop", "Retained")

    team.kubectl.apply(resource("shop", ASLEEP | network(serviceCidr="10.200.0.0/16")))

    (new,) = until(lambda: [one for one in team.tenants(phase="Sleeping") if one["id"] != old["id"]], "it is new")
    assert team.tenants() == [api.read(new)]
    assert installation.storage_name(new) != installation.storage_name(old)
    unchanged = [name for name, data in installation.secrets(new).items() if data and data == secrets[name]]
    assert unchanged == ["planeyard-config"], "only the settings, which hold no key, are as before"
    assert [kept["id"] for kept in api.tenants(deleted=True)] == [old["id"]]
    api.succeed(api.act(old, "purge"))
    assert installation.writes_of_idle_passes(new) == []


def test_a_resource_that_comes_back_with_its_ca_is_the_old_cluster(installation, api, team, until):
    kubectl = team.kubectl
    kubectl.apply(resource("shop", ASLEEP))
    old = team.reaches("shop", "Sleeping")
    secrets, saved = installation.secrets(old), kubectl.items("secrets,tcp")
    for item in saved:
        item.pop("status", None)
        item["metadata"] = {key: item["metadata"].get(key) for key in ("name", "labels")}
    kubectl("delete", "tcp/shop", "--cascade=foreground")
    team.reaches("shop", "Retained")

    kubectl.apply(resource("shop", ASLEEP, annotations={UNDELETE: str(uuid4())}))
    assert "names no deleted tenant" in ready_condition(team.reaches("shop", "InvalidSpec"))["message"]
    kubectl("delete", "tcp/shop")
    kubectl.apply(*saved)

    assert team.reaches("shop", "Sleeping")["id"] == old["id"]
    assert installation.secrets(old)["ca"] == secrets["ca"]
    until(lambda: not api.tenants(deleted=True), "nothing else is kept")


def test_a_resource_keeps_the_ca_that_was_there_first_and_is_moved_by_its_spec_unless_it_is_paused(
    installation, api, team, until
):
    kubectl, timeout, paused = team.kubectl, "kamaji.clastix.io/migration-timeout", "kamaji.clastix.io/paused"
    server = installation.store("postgresql")
    ca = new_ca("theirs", utc_now())
    head = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop-ca"}, "type": "kubernetes.io/tls"}
    kubectl.apply(head | {"stringData": {"tls.crt": ca.certificate, "tls.key": ca.private_key}})
    kubectl.apply(resource("shop", ONE, annotations={timeout: "soon"}))
    tenant = team.reaches("shop", "Ready")
    assert installation.secrets(tenant)["ca"]["ca.crt"] == ca.certificate
    admin = installation.inside(tenant)
    admin("create", "configmap", "marker")

    kubectl.patch("tcp/shop", {"spec": {"dataStore": "postgresql"}})
    assert timeout in condition(team.reaches("shop", "InvalidSpec", "SpecAccepted"), "SpecAccepted")["message"]
    kubectl("annotate", "--overwrite", "tcp/shop", f"{timeout}=5m", f"{paused}=")
    assert team.reaches("shop", "Paused", "Paused")["operation"]["kind"] == "create"
    kubectl("annotate", "tcp/shop", f"{paused}-")
    until(lambda: api.read(tenant)["operation"]["kind"] == "move", "the move begins")

    assert api.settle(api.read(tenant))["status"]["dataStore"] == "postgresql"
    assert kubectl.get("tcp/shop")["status"]["storage"]["dataStoreName"] == "postgresql"
    assert admin.works("get", "configmap/marker")

    far_ahead = "INSERT INTO kine VALUES (1000000000, 'ahead', 1, 0, 0, 0, 0, '', '')"
    kubectl("scale", "tcp/shop", "--replicas=0")
    team.reaches("shop", "Sleeping")
    query(server, far_ahead, installation.storage_name(tenant))
    kubectl.patch("tcp/shop", {"spec": {"dataStore": "etcd"}})
    assert "too far behind" in condition(team.reaches("shop", "NotMoved", "OnDataStore"), "OnDataStore")["message"]
    until(lambda: team.events().get("NotMoved") == "Warning", "an event says so")
    kubectl.patch("tcp/shop", {"spec": {"dataStore": "postgresql"}})
    until(lambda: not condition(kubectl.get("tcp/shop"), "OnDataStore"), "the condition goes")


def test_the_data_is_erased_when_its_time_is_up_and_the_namespace_stays(installation, team, clock, until):
    team.kubectl("create", "configmap", "theirs")
    team.kubectl.apply(resource("brief", ASLEEP))
    tenant = team.reaches("brief", "Sleeping")
    login = team.kubectl.get("tcp/brief")["status"]["storage"]["setup"]["user"]
    assert login in installation.etcd("user", "list")

    installation.restart_worker(retention_seconds=60)
    team.kubectl("delete", "tcp/brief", "--cascade=orphan")
    team.reaches("brief", "Retained")
    clock.move(seconds=59)
    installation.make_passes(tenant, 1)
    assert login in installation.etcd("user", "list")
    clock.move(seconds=1)
    until(lambda: not team.tenants(), "the tenant is erased")

    assert login not in installation.etcd("user", "list")
    assert team.kubectl.names("configmaps,secrets,services,deployments") == {"theirs", "kube-root-ca.crt"}
    team.kubectl.apply(resource("brief", ASLEEP))
    assert team.reaches("brief", "Sleeping")["id"] != tenant["id"]


def test_a_resource_that_cannot_be_served_harms_nothing(installation, team, until):
    kubectl = team.kubectl
    kubectl("create", "service", "clusterip", "taken", "--tcp=80")
    kubectl("create", "secret", "generic", "unfit-ca", "--from-literal=ca.key=no")
    kubectl("label", "namespace", team.name, "pod-security.kubernetes.io/enforce=restricted")
    theirs = kubectl.items("services,secrets")

    kubectl.apply(
        resource("old", {"kubernetes": {"version": "v1.26.0"}}),
        resource("root", deployment(additionalContainers=[{"name": "web", "image": "web"}])),
        resource("nul", deployment(podAdditionalMetadata={"annotations": {"a": "\0"}})),
        resource("not.a.label"),
        resource("taken"),
        resource("unfit"),
        resource("copy", labels={"planeyard.io/tenant-id": str(uuid4())}),
    )

    offer = "v1.26.0 is not on offer; on offer: v1.34.3"
    assert offer in ready_condition(team.reaches("old", "InvalidSpec"))["message"]
    assert "allowPrivilegeEscalation" in ready_condition(team.reaches("root", "InvalidSpec"))["message"]
    assert "NUL" in ready_condition(team.reaches("nul", "InvalidSpec"))["message"]
    assert "the Service taken" in ready_condition(team.reaches("taken", "NameTaken"))["message"]
    assert "unfit-ca" in ready_condition(team.reaches("unfit", "SecretUnfit"))["message"]
    until(lambda: ready_condition(kubectl.get("tcp/not.a.label")).get("reason") == "InvalidSpec", "its name is refused")
    until(lambda: team.events().get("UnknownTenant") == "Warning", "the copy is reported")
    assert team.tenants(name="copy") == []
    kubectl("delete", "tcp", "--all")
    until(lambda: [tenant["name"] for tenant in team.tenants()] == ["taken"], "only what was valid is kept")
    assert kubectl.items("services,secrets,deployments") == theirs


def test_a_ca_that_came_too_late_is_not_overwritten(team, until):
    kubectl, ca = team.kubectl, new_ca("late", utc_now())
    kubectl.apply(resource("late", ASLEEP))
    asking = {UNDELETE: team.reaches("late", "Sleeping")["id"]}
    kubectl("delete", "tcp/late")
    team.reaches("late", "Retained")
    until(lambda: not kubectl.names("secrets"), "its Secrets are collected")
    head = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "late-ca"}}
    kubectl.apply(head | {"stringData": {"ca.crt": ca.certificate, "ca.key": ca.private_key}})
    theirs = kubectl.get("secret/late-ca")

    kubectl.apply(resource("late", ASLEEP, annotations=asking))

    assert "the Secret late-ca" in ready_condition(team.reaches("late", "NameTaken"))["message"]
    assert kubectl.get("secret/late-ca") == theirs


def test_a_hostname_stays_reserved_while_its_orphaned_route_does(api, team, until):
    routed = merge(ASLEEP, {"controlPlane": {"ingress": {"hostname": "orphan.test"}}})
    team.kubectl.apply(resource("orphan", routed))
    team.reaches("orphan", "Sleeping")

    def is_free():
        return api.post("/tenants?dryRun=true", json={"name": "next", "spec": routed}).is_success

    team.kubectl("delete", "tcp/orphan", "--cascade=orphan")

    team.reaches("orphan", "Retained")
    assert not is_free()
    team.kubectl("delete", "ingress,service", "--selector=kamaji.clastix.io/name=orphan")
    until(is_free, "the hostname is let go")


def test_the_crd_of_another_installation_is_not_taken_over(installation, api, team):
    def describe(text):
        edit = [{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/description", "value": text}]
        installation.kubectl("patch", "crd", CRD_NAME, "--type=json", f"--patch={json.dumps(edit)}")

    def install():
        env = os.environ | {"PLANEYARD_KUBECONFIG": str(installation.sandbox.kubeconfig)}
        return attempt(sys.executable, "-m", "planeyard_cli", "admin", "install-crds", env=env)

    ours = installation.kubectl.get("crd", CRD_NAME)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"]
    describe("Someone else's schema.")
    # A worker trusts the CRD for a second after it has looked, and the last test's look may be that recent.
    installation.restart_worker(anew=True)
    try:
        team.kubectl.apply(resource("theirs", ASLEEP))
        made = api.create("acme", spec=ASLEEP)
        installation.reaches(made, "CrdForeign")
        refusal = install()
        assert (refusal.returncode, "Kamaji" in refusal.stderr) == (1, True)
        assert (team.tenants(), team.kubectl.get("tcp/theirs").get("status")) == ([], None)
        assert installation.kubectl.get("namespace", made["status"]["namespace"]) == {}
    finally:
        describe(ours)

    assert install().returncode == 0
    api.succeed(made)
    team.reaches("theirs", "Sleeping")


def test_a_resource_that_came_while_no_dispatcher_ran_is_taken_in(cluster, store, tmp_path):
    cluster.kubectl("create", "namespace", "early")
    cluster.within("early").apply(resource("early", ASLEEP))
    places = {
        "PLANEYARD_KUBECONFIG": str(cluster.sandbox.kubeconfig),
        "PLANEYARD_REDIS_URL": f"redis://127.0.0.1:{reserve_port()}",
    }

    with planeyard_process("dispatcher", store.environment | places, tmp_path).running():
        found = waiting.until(
            lambda: store.sql("SELECT namespace, name FROM tenants JOIN control_planes USING (id)"), "it has a row"
        )

    assert found == [("early", "early")]


@pytest.mark.parametrize("kind", ["NodePort", "LoadBalancer"])
def test_a_service_that_was_made_ahead_is_taken_over_with_its_node_port(installation, team, until, kind):
    ports = [{"name": "kube-apiserver", "port": 6443, "nodePort": 31555}]
    spec = {"type": kind, "selector": {"kamaji.clastix.io/name": "held"}, "ports": ports}
    team.kubectl.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "held"}, "spec": spec})
    before = team.kubectl.get("service/held")
    port = {"port": 31555} if kind == "NodePort" else {}

    team.kubectl.apply(resource("held", merge(ASLEEP, service(serviceType=kind), network(address="192.0.2.1", **port))))

    tenant, after = team.reaches("held", "Sleeping"), team.kubectl.get("service/held")
    assert (after["metadata"]["uid"], after["spec"]["clusterIP"]) == (
        before["metadata"]["uid"],
        before["spec"]["clusterIP"],
    )
    assert [(one["port"], one["nodePort"]) for one in after["spec"]["ports"]] == [(port.get("port", 6443), 31555)]
    assert installation.writes_of_idle_passes(tenant) == []


def test_a_resource_goes_to_a_project_and_then_to_the_api_with_no_restart(installation, api, team, until):
    kubectl = team.kubectl
    for name in ("bakery", "florist"):
        api.make("projects", name=name)
    kubectl("create", "configmap", "theirs")
    kubectl.apply(resource("shop", ONE))
    tenant = team.reaches("shop", "Ready")
    pods, providers = kubectl.names("pods"), installation.inside(tenant)

    kubectl("annotate", "tcp/shop", "planeyard.io/project=bakery")
    until(lambda: api.read(tenant)["project"] == "bakery", "the annotation is followed")
    api.succeed(api.read(tenant))
    assert not providers.works("get", "nodes")
    bakers = installation.inside(tenant)
    api.join_token(tenant)

    given = api.settle(api.act(tenant, "transfer", project="florist", name="store"))

    assert (given["managedBy"], given["project"], given["name"], kubectl.names("pods")) == (
        "api",
        "florist",
        "store",
        pods,
    )
    assert not bakers.works("get", "nodes")
    assert installation.inside(tenant).names("secrets", "--namespace=kube-system") == set()
    assert installation.kubectl.get("namespace", team.name)["metadata"]["labels"].keys() == {
        "kubernetes.io/metadata.name"
    }
    kubectl.patch("tcp/shop", {"spec": deployment(nodeSelector={"a": "b"})})
    until(lambda: "nodeSelector" not in json.dumps(kubectl.get("tcp/shop")["spec"]), "an edit is put back")
    assert kubectl.names("pods") == pods
    assert installation.writes_of_idle_passes(tenant) == []

    api.succeed(api.erase(tenant))
    assert kubectl.names("tcp,configmaps,secrets,services,deployments") == {"theirs", "kube-root-ca.crt"}
