"""Tenants that have only a name. Their nodes are isolated, and have no route to the management cluster's Services."""

from contextlib import ExitStack

import pytest
import yaml

from planeyard_core.models.merge import merge
from tests.support.sandbox.residents import nothing_fails, reach_of, settle_in
from tests.support.specs import addons, deployment, network, service
from tests.support.waiting import until

SYSTEM = "--namespace=kube-system"
TUNNELLED = addons(konnectivity={})


@pytest.fixture
def gateway(installation):
    installation.compile_konnectivity()
    installation.sandbox_command("add-gateway")
    yield
    installation.set_cluster(gateway=None)


def roll_out(installation, tenants, flags=()):
    before = [installation.beside(tenant).names("pods") for tenant in tenants]
    change = deployment(extraArgs={"apiServer": ["-v=1", *flags]})
    for changed in [installation.api.change(tenant, spec=change) for tenant in tenants]:
        installation.api.settle(changed)
    assert not any(old & installation.beside(tenant).names("pods") for old, tenant in zip(before, tenants, strict=True))


def test_two_tenants_share_one_address_and_port(installation, api, gateway, new_name, add_node):
    tenants = [api.settle(made) for made in [api.create(new_name(name), spec=TUNNELLED) for name in "ab"]]
    admins = [installation.inside(tenant) for tenant in tenants]

    for tenant, admin in zip(tenants, admins, strict=True):
        name, cluster = f"{tenant['id']}.sandbox.test", yaml.safe_load(admin.kubeconfig.read_text())["clusters"][0]
        assert tenant["status"]["endpoint"] == f"https://{name}:8443"
        assert cluster["cluster"]["server"] == f"https://{installation.sandbox.addresses.node}:8443"
        assert cluster["cluster"]["tls-server-name"] == name
        settle_in(installation, tenant, admin, add_node(tenant, "--isolated"))

    assert [len(admin.names("nodes")) for admin in admins] == [1, 1]
    with ExitStack() as stack:
        for admin in admins:
            stack.enter_context(nothing_fails(admin))
        roll_out(installation, tenants)

    # A pod that cannot start stands for any proxy that does not get through.
    (proxy,) = admins[0].names("pods", SYSTEM, "--selector=k8s-app=apiserver-proxy")
    admins[0]("set", "image", SYSTEM, f"pod/{proxy}", "apiserver-proxy=example.test/absent:1")
    until(lambda: reach_of(installation, tenants[0])["reason"] == "ApiServerProxyNotReady", "the status says so")
    admins[0]("delete", "pod", SYSTEM, proxy)
    until(lambda: reach_of(installation, tenants[0])["status"] == "True", "the status follows the new pod")


def test_a_load_balancer_with_only_a_name_serves_as_well(installation, api, new_name, add_node):
    installation.compile_konnectivity()
    node, soon = installation.sandbox.addresses.node, ["--shutdown-delay-duration=3s"]
    exposure = merge(
        service(serviceType="LoadBalancer"), network(port=16443), deployment(extraArgs={"apiServer": soon})
    )
    made = api.create(new_name(), spec=merge(exposure, TUNNELLED))
    kubectl, name = installation.beside(made), f"service/{made['name']}"
    until(lambda: kubectl.get(name), "there is a Service")

    # kube-proxy carries the traffic of this load balancer, whose address only DNS gives.
    kubectl.patch(name, {"spec": {"externalIPs": [node]}})
    balancer = {"loadBalancer": {"ingress": [{"hostname": "balancer.sandbox.test"}]}}
    kubectl.patch(name, {"status": balancer}, "--subresource=status")

    tenant = api.settle(made)
    assert tenant["status"]["endpoint"] == "https://balancer.sandbox.test:16443"
    admin = installation.inside_at(tenant, f"{node}:16443")
    settle_in(installation, tenant, admin, add_node(tenant, "--isolated"))
    with nothing_fails(admin):
        roll_out(installation, [tenant], soon)


@pytest.mark.release
def test_an_ingress_serves_as_well(installation, api, gateway, new_name, add_node):
    head = {"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "nginx"}}
    installation.kubectl.apply(head | {"spec": {"controller": "k8s.io/ingress-nginx"}})
    ingress = {
        "hostname": "{id}.ingress.sandbox.test:8443",
        "ingressClassName": "nginx",
        "additionalMetadata": {"annotations": {"nginx.ingress.kubernetes.io/ssl-passthrough": "true"}},
    }

    tenant = api.settle(api.create(new_name(), spec=TUNNELLED | {"controlPlane": {"ingress": ingress}}))

    admin = installation.inside_at(tenant, f"{installation.sandbox.addresses.node}:8443")
    settle_in(installation, tenant, admin, add_node(tenant, "--isolated"))
    with nothing_fails(admin):
        roll_out(installation, [tenant])
