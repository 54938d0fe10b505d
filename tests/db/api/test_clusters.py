"""The cluster's settings, and what new tenants take from them."""

from contextlib import closing

import pytest
import yaml

from planeyard_core.models.merge import merge
from tests.support.clients.command import Planeyard
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import expect, faults, reason
from tests.support.specs import addons, network, service

PATH, PARENTS = "/clusters/local", [{"namespace": "gateways", "name": "tenants"}]
GATEWAY = {"domain": "k8s.example.test", "parentRefs": PARENTS}


@pytest.fixture(autouse=True)
def _as_seeded(server):
    yield
    server.store.sql(
        "UPDATE clusters SET settings = '{}', isolation = 'Enforced', version = NULL, service_type = 'ClusterIP'"
    )


def gateway_of(tenant):
    return tenant["effectiveSpec"]["controlPlane"].get("gateway")


def test_each_new_tenant_gets_a_hostname_on_the_gateway_and_keeps_it(api, server, name):
    earlier = server.store.pass_for_ready(api.create(f"{name}-0"))
    expect(api.patch(PATH, json={"gateway": GATEWAY | {"domain": "*.K8s.example.test.", "port": 443}}), 200)
    server.store.sql("UPDATE clusters SET service_type = 'LoadBalancer'")

    tenant = server.store.pass_for_ready(api.create(name))

    wanted = {"hostname": f"{tenant['id']}.k8s.example.test:443", "parentRefs": PARENTS, "sharedPort": True}
    assert (gateway_of(tenant), tenant["status"]["nodePorts"]) == (wanted, {})
    assert gateway_of(api.act(earlier, "refresh")) is None
    expect(api.patch(PATH, json={"gateway": None}), 200)
    assert gateway_of(api.act(tenant, "refresh")) == wanted
    for taken in ("", "apiserver-proxy."):
        route = {"controlPlane": {"ingress": {"hostname": f"{taken}{tenant['id']}.k8s.example.test"}}}
        assert reason(api.post("/tenants", json={"name": f"{name}-2", "spec": route})) == "HostnameTaken"


@pytest.mark.parametrize(
    ("spec", "parents"),
    [
        (service(serviceType="LoadBalancer"), None),
        (service(serviceType="ClusterIP"), None),
        (merge(service(serviceType="ClusterIP"), {"controlPlane": {"gateway": {}}}), PARENTS),
        (network(address="192.0.2.77"), None),
        ({"controlPlane": {"ingress": {"hostname": "{id}.own.test"}}}, None),
        ({"controlPlane": {"gateway": {"hostname": "{id}.own.test"}}}, PARENTS),
        (
            {"controlPlane": {"gateway": {"hostname": "{id}.own.test", "parentRefs": [{"name": "own"}]}}},
            [{"name": "own"}],
        ),
    ],
)
def test_a_tenant_that_asks_for_its_own_way_in_gets_that(api, name, spec, parents):
    expect(api.patch(PATH, json={"gateway": GATEWAY}), 200)

    gateway = gateway_of(api.create(name, spec=spec)) or {}

    assert (gateway.get("parentRefs"), gateway.get("sharedPort", False)) == (parents, parents == PARENTS)


def test_what_relies_on_the_catalogs_load_balancer_keeps_it_and_an_own_name_gets_the_gateways_port(api, server, name):
    expect(api.patch(PATH, json={"gateway": GATEWAY | {"port": 443}}), 200)
    server.store.sql("UPDATE clusters SET service_type = 'LoadBalancer'")

    classed = api.create(f"{name}-0", spec=network(loadBalancerClass="service.k8s.aws/nlb"))
    named = api.create(name, spec={"controlPlane": {"gateway": {"hostname": f"{name}.k8s.example.test"}}})

    types = [made["effectiveSpec"]["controlPlane"]["service"]["serviceType"] for made in (classed, named)]
    assert (types, gateway_of(classed)) == (["LoadBalancer", "ClusterIP"], None)
    assert gateway_of(named)["hostname"] == f"{name}.k8s.example.test:443"


def test_a_members_export_applies_again_and_under_another_name(api, member, name):
    expect(api.patch(PATH, json={"gateway": GATEWAY}), 200)
    tenant = member.create(name)
    export = yaml.safe_load(member.get(f"/tenants/{tenant['id']}/manifest").text)

    def apply(**changes):
        return expect(member.post("/manifests", content=yaml.safe_dump(merge(export, changes))), 202)["items"][0]

    assert apply()["action"] == apply(spec={"controlPlane": {"gateway": gateway_of(tenant)}})["action"] == "unchanged"
    copy = apply(metadata={"name": f"{name}-copy"}, spec={"dataStore": None})["tenant"]
    assert gateway_of(copy)["hostname"] == f"{copy['id']}.k8s.example.test"


def test_a_tenant_comes_back_although_its_hostname_has_been_taken(api, server, name):
    expect(api.patch(PATH, json={"gateway": GATEWAY}), 200)
    tenant = server.store.pass_for_ready(api.create(name))
    server.store.pass_for_deleted(api.remove(tenant))
    api.create(f"{name}-heir", spec={"controlPlane": {"gateway": {"hostname": gateway_of(tenant)["hostname"]}}})

    back = api.act(tenant, "undelete")

    assert (gateway_of(back), "has been taken" in back["operation"]["warnings"][0]) == (None, True)


@pytest.mark.parametrize(
    ("patch", "field", "cause"),
    [
        ({"gateway": {"domain": "a.test"}}, "gateway.parentRefs", "is required"),
        ({"gateway": GATEWAY | {"domain": "https://a.test"}}, "gateway.domain", "DNS name"),
        ({"gateway": GATEWAY | {"domain": "192.0.2.1"}}, "gateway.domain", "not an address"),
        ({"gateway": GATEWAY | {"parentRefs": [{"name": "a"}]}}, "gateway.parentRefs", "needs a namespace"),
        ({"gateway": GATEWAY | {"parentRefs": PARENTS * 2}}, "gateway.parentRefs", "twice"),
        ({"gateway": {"domian": None}}, "gateway.domian", "did you mean 'domain'"),
        ({"deniedEgressCidrs": ["192.0.2.1/24"]}, "deniedEgressCidrs[0]", "first address"),
        ({"namespaceLabels": {"pod-security.kubernetes.io/enforce": "privileged"}}, "namespaceLabels", "cannot have"),
        ({"unisolated": "yes"}, "unisolated", "boolean"),
        ({"serviceType": "NodePort"}, "serviceType", "is set by the catalog"),
    ],
)
def test_a_bad_setting_is_refused_and_nothing_is_stored(api, patch, field, cause):
    before = expect(api.get(PATH), 200)["etag"]

    assert cause in faults(api.patch(PATH, json={"loadBalancersShareNodes": True} | patch))[field]
    assert expect(api.get(PATH), 200)["etag"] == before


def test_tenants_are_refused_where_policies_are_not_enforced_until_an_admin_says_so(api, server, member, name):
    server.store.sql("UPDATE clusters SET isolation = 'NotEnforced'")

    assert reason(api.post("/tenants", json={"name": name})) == "ClusterNotIsolated"
    assert member.patch(PATH, json={"unisolated": True}).status_code == 403
    expect(api.patch(PATH, params={"dryRun": True}, json={"unisolated": True}), 200)
    assert reason(member.post("/tenants", json={"name": name})) == "ClusterNotIsolated"
    cursor = api.newest_cursor()
    assert expect(api.patch(PATH, json={"unisolated": True}), 200)["unisolated"]
    assert api.create(name)["name"] == name
    assert [event["data"]["fields"] for event in api.events(cursor=cursor, type="cluster.*")] == [["unisolated"]]


def test_on_k3s_no_load_balancer_takes_the_clusters_own_port_or_that_of_another(api, server, name):
    server.store.sql("UPDATE clusters SET version = 'v1.36.2+k3s1'")
    spec = merge(service(serviceType="LoadBalancer"), addons(konnectivity={}))

    def ports(suffix):
        made = api.create(f"{name}-{suffix}", spec=spec)["effectiveSpec"]
        return [made["networkProfile"]["port"], made["addons"]["konnectivity"]["server"]["port"]]

    assert len({6443, 8132, *ports("a"), *ports("b")}) == 6
    named = {"name": name, "spec": merge(spec, network(port=6443))}
    assert "cluster's own" in faults(api.post("/tenants", json=named))["spec.networkProfile.port"]
    api.create(f"{name}-first", spec=merge(spec, network(port=7443)))
    assert reason(api.post("/tenants", json=named | {"spec": merge(spec, network(port=7443))})) == "NodePortTaken"
    expect(api.patch(PATH, json={"loadBalancersShareNodes": False}), 200)
    assert ports("c") == [6443, 8132]


def test_seeding_applies_only_the_settings_that_have_changed_in_the_catalog(api, server, catalog):
    server.store.seed(catalog | {"gateway": GATEWAY, "deniedEgressCidrs": ["192.0.2.0/24"]})
    expect(api.patch(PATH, json={"gateway": {"port": 443}, "unisolated": True}), 200)

    server.store.seed(catalog | {"gateway": GATEWAY | {"domain": "new.test"}})

    cluster = expect(api.get(PATH), 200)
    server.store.seed(catalog)
    assert (cluster["gateway"]["domain"], cluster["gateway"]["port"]) == ("new.test", 443)
    assert (cluster["unisolated"], cluster["deniedEgressCidrs"]) == (True, [])
    assert expect(api.get(PATH), 200)["gateway"] is None


def test_grpc_the_command_and_the_dashboard_change_it_too(api, server, rpc):
    gateway = {"domain": "a.test", "parent_refs": PARENTS}
    changed = rpc("UpdateCluster", id="local", cluster={"gateway": gateway}, update_mask={"paths": ["gateway"]})
    assert changed["cluster"]["gateway"] == {"domain": "a.test", "parentRefs": PARENTS}

    planeyard, admin = Planeyard(server.url, server.token), Dashboard(server.url, server.token)
    assert "b.test" in planeyard("clusters", "update", "local", "--set", "gateway.domain=b.test")
    assert api.patch(PATH, json={}, headers={"If-Match": changed["cluster"]["etag"]}).status_code == 412

    with closing(admin):
        editor = admin.see(f"/clusters/{changed['cluster']['id']}/edit")
        admin.send_form(admin.send_form(editor, settings=editor.fields["settings"].replace("b.test", "c.test")))
        assert "*.c.test through tenants" in admin.see("/clusters/named/local").text
