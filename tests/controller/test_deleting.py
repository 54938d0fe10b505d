"""A deleted tenant's data is kept, until it is brought back or erased."""

from datetime import timedelta

import pytest

from planeyard_core.models.merge import merge
from tests.support.clients.rest import expect, reason
from tests.support.marks import further
from tests.support.servers.stores import names_in
from tests.support.specs import ASLEEP, network, service


@pytest.mark.parametrize("store", ["etcd", *further("postgresql", "mysql")])
def test_a_deleted_tenant_comes_back_whole_and_is_erased_when_its_time_is_up(
    installation, api, tenant, admin, clock, store, until
):
    server, beside = installation.store(store), installation.beside(tenant)
    admin("create", "secret", "generic", "marker", "--from-literal=a=b")
    tenant = api.settle(api.change(tenant, spec={"dataStore": store}))
    secrets, storage = installation.secrets(tenant), installation.storage_name(tenant)

    api.succeed(api.remove(tenant))

    assert (api.get(f"/tenants/{tenant['id']}").status_code, api.tenants()) == (404, [])
    assert beside.every_item("pods,secrets,tcp") == []
    assert api.post("/tenants?dryRun=true", json={"name": tenant["name"]}).status_code == 202
    assert api.tenants(deleted=True)[0]["retainedUntil"] == f"{clock.now + timedelta(days=7):%Y-%m-%dT%H:%M:%SZ}"
    clock.move(hours=2)
    back = api.settle(api.act(tenant, "undelete"))
    assert (back["id"], back["status"]["endpoint"]) == (tenant["id"], tenant["status"]["endpoint"])
    assert (installation.secrets(tenant)["ca"], back["operation"]["warnings"]) == (secrets["ca"], [])
    assert admin.get("secret/marker")["data"] == {"a": "Yg=="}

    installation.restart_worker(retention_seconds=3600)
    api.succeed(api.remove(tenant))
    clock.move(seconds=3599)
    installation.make_passes(tenant, 1)
    assert storage in names_in(server)
    clock.move(seconds=1)
    until(lambda: not api.tenants(deleted=True), "it is erased")
    assert storage not in names_in(server)
    assert installation.kubectl.get("namespace", tenant["status"]["namespace"]) == {}
    assert installation.sql("SELECT 1 FROM control_plane_keys") == []
    assert reason(api.post(f"/tenants/{tenant['id']}/undelete"), 404) == "TenantNotFound"


@pytest.mark.release
def test_a_load_balancer_is_kept_and_so_is_its_address(installation, api, tenant):
    beside, changing = installation.beside(tenant), api.change(tenant, spec=service(serviceType="LoadBalancer"))
    installation.reaches(tenant, "LoadBalancerPending")
    beside.patch(
        "service/acme", {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.8"}]}}}, "--subresource=status"
    )
    api.succeed(changing)
    uid = beside.get("service/acme")["metadata"]["uid"]

    api.succeed(api.remove(tenant))
    back = api.settle(api.act(tenant, "undelete"))

    assert (back["status"]["endpoint"], beside.get("service/acme")["metadata"]["uid"]) == (
        "https://192.0.2.8:6443",
        uid,
    )


def test_a_node_port_comes_back_unless_another_has_taken_it(installation, api, until):
    spec = merge(ASLEEP, service(serviceType="NodePort"), network(address="192.0.2.1"))
    first = api.settle(api.create("first", spec=spec))
    ports = first["status"]["nodePorts"]
    api.succeed(api.remove(first))
    assert api.settle(api.act(first, "undelete"))["status"]["nodePorts"] == ports
    api.succeed(api.remove(first))

    second = api.settle(api.create("first", spec=merge(spec, network(port=ports["kube-apiserver"]))))
    assert expect(api.post(f"/tenants/{first['id']}/undelete"), 409)["errors"][0]["field"] == "name"
    back = api.settle(api.act(first, "undelete", name="again"))

    assert second["status"]["nodePorts"] == ports != back["status"]["nodePorts"]
    assert "one of its node ports" in back["operation"]["warnings"][0]

    api.succeed(api.remove(first))
    squatter = f"--node-port={back['status']['nodePorts']['kube-apiserver']}"
    until(
        lambda: installation.beside(second).works("create", "service", "nodeport", "a", "--tcp=80", squatter),
        "it is free",
    )
    assert api.settle(api.act(first, "undelete"))["operation"]["warnings"] == back["operation"]["warnings"]


def test_a_deletion_that_has_not_ended_can_be_taken_back(installation, api, tenant, admin):
    deleting = api.remove(tenant)
    installation.make_passes(tenant, 1)

    assert api.settle(api.act(tenant, "undelete"))["status"]["phase"] == "Ready"
    assert (api.outcome(deleting)["state"], admin.works("get", "nodes")) == ("superseded", True)


def test_a_tenant_that_an_earlier_release_has_erased_since_the_migration_is_not_taken_for_kept(
    installation, api, until
):
    tenant = api.settle(api.create("acme", spec=ASLEEP))
    api.succeed(api.remove(tenant))
    installation.sql("UPDATE control_planes SET retained_until = NULL")

    installation.make_passes(tenant, 1)

    until(lambda: not api.tenants(deleted=True), "it counts as erased")
