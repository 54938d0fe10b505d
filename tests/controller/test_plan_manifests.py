"""A plan's manifests inside a real tenant."""

import json
import socket

import pytest

from planeyard_core.pki.kubeconfig import encode
from planeyard_core.spec import reserved
from tests.support.clients.rest import condition, expect
from tests.support.specs import failing_hook

SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
POOL = {
    "apiVersion": "net.example.test/v1",
    "kind": "Pool",
    "metadata": {"name": "pods"},
    "cidr": "${planeyard.podCidr}",
}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "pools.net.example.test", "creationTimestamp": None},
    "spec": {
        "group": "net.example.test",
        "scope": "Cluster",
        "names": {"kind": "Pool", "plural": "pools"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": SCHEMA}],
    },
    "status": {},
}
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "cni"}}
CLASS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "fast"},
    "provisioner": "a.test",
}


def core(kind, name, namespace=None, **body):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **body}


def ship(api, tenant, **manifests):
    """Each is a list of objects. The one named `defaults` is installed once."""
    patch = dict.fromkeys(api.plan()["manifests"]) | {
        name: {"content": "\n".join(map(json.dumps, objects)), "mode": "once" if name == "defaults" else "heal"}
        for name, objects in manifests.items()
    }
    expect(api.patch("/plans/standard", json={"manifests": patch}), 200)
    return api.settle(api.act(tenant, "refresh"))


def test_any_kind_is_applied_healed_or_left_and_pruned(installation, api, tenant, admin, clock, until):
    settings = core("ConfigMap", "settings", "cni", data={"run": "echo ${HOME} ${planeyard.endpoint} {{ .x }}"})
    login = core("Secret", "login", "cni", stringData={"key": "${planeyard.clusterDomain}"})
    defaults = [core("ConfigMap", name, data={"a": "1"}) for name in ("edited", "deleted", "untouched")]
    shipped = ship(api, tenant, cni=[POOL, settings, login, CLASS, CRD, NAMESPACE], defaults=defaults)

    def healed():
        found = (
            admin.get("pool/pods").get("cidr"),
            *(admin.get(name, "-n=cni").get("data") for name in ("cm/settings", "secret/login")),
        )
        run = f"echo ${{HOME}} {tenant['status']['endpoint']} {{{{ .x }}}}"
        return found == ("10.244.0.0/16", {"run": run}, {"key": encode("cluster.local")})

    def versions():
        return [one["metadata"]["resourceVersion"] for one in admin.items("crd,pools,cm,secrets", "--all-namespaces")]

    assert (condition(shipped, "ManifestsApplied")["status"], healed()) == ("True", True)
    installation.make_passes(tenant, 1)
    at_rest = versions()
    installation.make_passes(tenant, 2)
    assert versions() == at_rest
    assert installation.sql("SELECT length(inside_fingerprint) FROM control_planes") == [(128,)]

    admin.patch("secret/login", {"data": {"key": "eA=="}}, "-n=cni")
    admin.patch("cm/edited", {"data": {"a": "mine"}})
    admin("delete", "cm/deleted", "crd/pools.net.example.test")
    clock.move(seconds=31)
    until(healed, "a patrol has them put back")
    assert admin.names("cm") == {"edited", "untouched"}

    admin.apply(POOL | {"metadata": {"name": "owners"}})
    ship(api, tenant, cni=[CLASS | {"parameters": {"disk": "ssd"}}])
    assert admin.get("storageclass/fast")["parameters"] == {"disk": "ssd"}
    assert (admin.names("cm"), admin.names("cm,secrets", "-n=cni"), admin.names("pools")) == (
        {"edited"},
        set(),
        {"owners"},
    )
    assert admin.get("namespace/cni")["status"]["phase"] == "Active"

    emptied = ship(api, tenant)
    assert (admin.names("storageclasses"), condition(emptied, "ManifestsApplied")) == (set(), {})
    assert admin.get("cm/planeyard-manifests", "-n=kube-system") == {}


def test_a_crd_goes_with_its_last_resource(api, tenant, admin, until):
    ship(api, tenant, cni=[CRD, POOL])
    ship(api, tenant)

    until(lambda: not admin.names("crd"), "the CRD has gone")


def test_a_fault_is_named_and_holds_up_neither_the_rest_nor_the_tenant(api, tenant, admin, clock, until):
    admin("create", "configmap", "taken", "--from-literal=a=mine")
    fine, taken = core("ConfigMap", "fine"), core("ConfigMap", "taken", data={"a": "ours"})
    cases = [
        (POOL, "ManifestRefused", "no kind Pool in net.example.test/v1"),
        (core("ConfigMap", "typo", date={}), "ManifestRefused", "ConfigMap typo"),
        (core("ConfigMap", "coredns", "kube-system"), "ManifestNameTaken", "ConfigMap kube-system/coredns"),
        (taken, "ManifestNameTaken", "ConfigMap taken"),
    ]
    for item, why, named in cases:
        shipped = ship(api, tenant, cni=[item, fine])
        state = condition(shipped, "ManifestsApplied")
        assert (shipped["status"]["phase"], state["reason"], named in state["message"]) == ("Ready", why, True), state
    assert (admin.get("cm/taken")["data"], "fine" in admin.names("cm")) == ({"a": "mine"}, True)

    admin("delete", "cm/taken")
    clock.move(seconds=31)
    until(lambda: condition(api.read(tenant), "ManifestsApplied")["status"] == "True", "it is tried again")


@pytest.mark.release
def test_an_object_whose_webhook_hangs_holds_up_no_other(installation, api, tenant, admin, clock, until):
    with socket.create_server((installation.sandbox.addresses.host_end, 0)) as silent:
        admin.apply(failing_hook("https://{}:{}".format(*silent.getsockname()), timeoutSeconds=30))
        probe = ("create", "quota", "probe", "--dry-run=server", "--request-timeout=1s")
        until(lambda: not admin.works(*probe), "the webhook is in force")

        shipped = ship(api, tenant, cni=[core("ResourceQuota", "held"), core("ConfigMap", "fine")])

    state = condition(shipped, "ManifestsApplied")
    assert (shipped["status"]["phase"], state["reason"], admin.names("cm")) == ("Ready", "ManifestRefused", {"fine"})
    assert "ResourceQuota held" in state["message"]
    assert "has not answered in time" in state["message"]
    assert "it has admission webhooks" in state["message"]

    admin("delete", "validatingwebhookconfiguration/owners")
    until(lambda: clock.move(seconds=31) or admin.names("quota") == {"held"}, "it is tried again")


@pytest.mark.release
def test_an_object_that_is_being_deleted_is_made_again_once_it_has_gone(api, tenant, admin, clock, until):
    ship(api, tenant, cni=[core("ConfigMap", "settings", data={"a": "1"})])
    admin.patch("cm/settings", {"metadata": {"finalizers": ["example.test/held"]}})
    admin("delete", "cm/settings", "--wait=false")

    shipped = ship(api, tenant, cni=[core("ConfigMap", "settings", data={"a": "2"})])
    assert "is being deleted" in condition(shipped, "ManifestsApplied")["message"]

    admin.patch("cm/settings", {"metadata": {"finalizers": None}})
    until(lambda: clock.move(seconds=31) or admin.get("cm/settings").get("data") == {"a": "2"}, "it is made again")


def test_a_warm_control_plane_has_them_before_it_is_handed_out(installation, api, clock, until):
    patch = {"warmPool": 1, "manifests": {"cni": {"content": json.dumps(CRD) + json.dumps(POOL)}}}
    installation.pods.containers.add(reserved.CONTROLLER_MANAGER.container)
    expect(api.patch("/plans/standard", json=patch), 200)
    until(lambda: clock.move(seconds=1) or api.plan()["warmReady"], "one is warm")

    tenant = api.create("acme")

    assert (tenant["operation"]["warm"], condition(tenant, "ManifestsApplied")["status"]) == (True, "True")


def test_what_a_controller_fills_in_is_left_and_nothing_is_deleted_for_a_successor_that_is_refused(api, tenant, admin):
    role = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "all"},
        "rules": [],
    }
    role["aggregationRule"] = {"clusterRoleSelectors": [{"matchLabels": {"part": "yes"}}]}
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    ship(api, tenant, cni=[role, CLASS])
    admin.patch("clusterrole/all", {"rules": rules})

    shipped = ship(api, tenant, cni=[role, CLASS | {"provisioner": "b.test", "reclaimPolicy": "Never"}])

    assert (admin.get("clusterrole/all")["rules"], admin.get("storageclass/fast")["provisioner"]) == (rules, "a.test")
    assert "reclaimPolicy" in condition(shipped, "ManifestsApplied")["message"]


def test_a_kind_that_never_comes_and_a_spoilt_record_fail_no_operation(installation, api, tenant, admin):
    shipped = ship(api, tenant, cni=[CRD, POOL | {"apiVersion": "net.example.test/v2"}, CLASS])
    assert (condition(shipped, "ManifestsApplied")["reason"], admin.names("storageclasses")) == (
        "ManifestRefused",
        {"fast"},
    )

    record = admin.get("cm/planeyard-manifests", "-n=kube-system")["data"]["record"]
    spoilt = record.replace('"kind":"StorageClass"', '"kind":"Storage\\u0000Class"')
    admin.patch("cm/planeyard-manifests", {"data": {"record": spoilt}}, "-n=kube-system")

    assert spoilt != record
    assert condition(ship(api, tenant, cni=[CLASS]), "ManifestsApplied")["status"] == "True"


def test_a_clone_gets_its_own_values_in_what_was_installed_once_unless_the_owner_has_changed_it(
    installation, api, tenant, admin
):
    ship(
        api,
        tenant,
        defaults=[core("ConfigMap", name, data={"id": "${planeyard.tenantId}"}) for name in ("kept", "edited")],
    )
    admin.patch("cm/edited", {"data": {"id": "mine"}})

    clone = api.settle(api.create("clone", fromBackup=api.back_up(tenant)["id"]))

    found = {one["metadata"]["name"]: one["data"] for one in installation.inside(clone).items("cm")}
    assert found == {"kept": {"id": clone["id"]}, "edited": {"id": "mine"}}
