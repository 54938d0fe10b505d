"""The objects inside a tenant that has no nodes."""

import re

from tests.support.clients.rest import condition
from tests.support.specs import addons, container_of, network, refusing_policy, service

SYSTEM = "--namespace=kube-system"
KINDS = "configmaps,serviceaccounts,services,deployments,daemonsets,roles,rolebindings,clusterroles,clusterrolebindings"
AGENT = "konnectivity-agent"


def ours(admin):
    items = admin.items(KINDS, SYSTEM, "--selector=planeyard.io/addon")
    return {f"{item['kind']}/{item['metadata']['name']}": item for item in items}


def writes_inside(admin):
    pattern = r'(?m)^apiserver_request_total\{.*verb="APPLY".*\} (\d+)$'
    return sum(map(int, re.findall(pattern, admin("get", "--raw=/metrics"))))


def test_what_is_deleted_or_edited_is_put_back_and_then_left_alone(installation, tenant, admin, clock, until):
    def state():
        found = ours(admin)
        dns, proxy = found.get("Deployment/coredns"), found.get("ConfigMap/kube-proxy")
        return (
            set(found),
            dns and (dns["spec"]["replicas"], container_of(dns)["image"]),
            proxy and proxy["data"],
            admin.get("endpointslice/kubernetes").get("endpoints"),
            admin.get("configmap/kubelet-config", SYSTEM).get("data"),
        )

    before = state()
    assert len(before[0]) == 12

    admin("delete", SYSTEM, "daemonset/kube-proxy", "service/kube-dns", "configmap/kubelet-config")
    admin("delete", "endpointslice/kubernetes", "clusterrolebinding/system:coredns")
    admin("set", "image", SYSTEM, "deployment/coredns", "coredns=example.test/other:1")
    admin("scale", SYSTEM, "deployment/coredns", "--replicas=0")
    admin("label", SYSTEM, "serviceaccount/coredns", "planeyard.io/addon-", "kamaji.clastix.io/project-", "theirs=yes")
    admin.patch("configmap/kube-proxy", {"immutable": True, "data": {"config.conf": "broken"}}, SYSTEM)

    # No pass is due for minutes, so it is the patrol that has to find this.
    clock.move(seconds=30)

    until(lambda: state() == before, "everything is back")
    assert admin.get("serviceaccount/coredns", SYSTEM)["metadata"]["labels"]["theirs"] == "yes"
    installation.make_passes(tenant, 1)
    written = writes_inside(admin)
    installation.make_passes(tenant, 2)
    assert writes_inside(admin) == written > 0
    assert installation.sql("SELECT inside_fingerprint FROM control_planes WHERE id = %s", tenant["id"]) != [(None,)]


def test_a_policy_that_refuses_a_change_does_not_cost_the_running_addon(api, tenant, admin, until):
    admin.apply(*refusing_policy("strict", "apps", "deployments", ["CREATE", "UPDATE"], message="immutable"))
    until(lambda: not admin.works("label", "deployment/coredns", SYSTEM, "a=b", "--dry-run=server"), "it is in force")

    refused = api.settle(api.change(tenant, spec=addons(coreDNS={"replicas": 3})))

    assert "immutable" in condition(refused, "TenantObjectsReady")["message"]
    assert ours(admin)["Deployment/coredns"]["spec"]["replicas"] == 2
    admin("delete", "validatingadmissionpolicybinding/strict")
    until(lambda: ours(admin)["Deployment/coredns"]["spec"]["replicas"] == 3, "the change follows")


def test_turning_an_addon_off_removes_ours_and_never_touches_the_owners(installation, api, tenant, admin):
    admin("create", "configmap", "coredns-custom", SYSTEM, "--from-literal=a.server=#")

    api.settle(api.change(tenant, spec=addons(coreDNS=None)))

    assert {item["metadata"]["labels"]["planeyard.io/addon"] for item in ours(admin).values()} == {"kubeProxy"}
    status = installation.beside(tenant).get("tcp", "acme")["status"]["addons"]
    assert (status["coreDNS"]["enabled"], status["kubeProxy"]["enabled"]) == (False, True)

    admin("create", "deployment", "coredns", SYSTEM, "--image=example.test/own:1")
    installation.make_passes(tenant, 1)
    clashing = api.settle(api.change(tenant, spec=addons(coreDNS={})))
    assert condition(clashing, "TenantObjectsReady")["reason"] == "AddonNameTaken"
    api.settle(api.change(tenant, spec=addons(coreDNS=None)))
    assert container_of(admin.get("deployment/coredns", SYSTEM))["image"] == "example.test/own:1"
    assert admin.get("configmap/coredns-custom", SYSTEM)["data"] == {"a.server": "#"}

    admin("delete", "deployment/coredns", SYSTEM)
    assert condition(api.settle(api.change(tenant, spec=addons(coreDNS={}))), "TenantObjectsReady")["status"] == "True"


def test_konnectivity_on_a_node_port_leaves_the_agents_count_alone_and_goes_without_a_trace(installation, api):
    node = installation.sandbox.addresses.node
    made = api.settle(api.create("acme", spec=service(serviceType="NodePort") | network(address=node)))
    kubectl, name = installation.beside(made), made["name"]
    admin = installation.inside_by_service(made)
    port = 31132 + (made["status"]["nodePorts"]["kube-apiserver"] == 31132)

    def state():
        template, ports = (
            kubectl.get("deployment", name)["spec"]["template"],
            kubectl.get("service", name)["spec"]["ports"],
        )
        return template, ports, kubectl.names("secrets,configmaps"), set(ours(admin))

    before = state()
    tunnel = {"server": {"port": port, "extraArgs": ["-v=2"]}, "agent": {"mode": "Deployment"}}
    api.settle(api.change(made, spec=addons(konnectivity=tunnel)))

    assert [(p["port"], p["nodePort"]) for p in state()[1] if p["name"] == "konnectivity-server"] == [(port, port)]
    arguments = container_of(admin.get("deployment", AGENT, SYSTEM))["args"]
    assert {f"--proxy-server-host={node}", f"--proxy-server-port={port}"} <= set(arguments)
    assert kubectl.get("tcp", name)["status"]["addons"]["konnectivity"]["agent"]["mode"] == "Deployment"
    assert installation.writes_of_idle_passes(made) == []

    admin("scale", SYSTEM, f"deployment/{AGENT}", "--replicas=5")
    api.settle(api.change(made, spec=addons(konnectivity={"agent": {"extraArgs": ["-v=3"]}})))
    agents = admin.get("deployment", AGENT, SYSTEM)
    assert (agents["spec"]["replicas"], container_of(agents)["args"][-1]) == (5, "-v=3")
    api.settle(api.change(made, spec=addons(konnectivity={"agent": {"mode": "DaemonSet"}})))
    assert {f"Deployment/{AGENT}", f"DaemonSet/{AGENT}"} & set(ours(admin)) == {f"DaemonSet/{AGENT}"}

    api.settle(api.change(made, spec=addons(konnectivity=None)))
    assert state() == before
