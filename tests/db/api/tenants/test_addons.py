import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from planeyard_core.models.merge import merge
from tests.support.clients.rest import expect, faults
from tests.support.specs import addons, network, resource, service
from tests.support.waiting import until

PORT = "spec.addons.konnectivity.server.port"
NODE_PORT = service(serviceType="NodePort") | network(address="192.0.2.1")


def on(tenant):
    return set(tenant["effectiveSpec"].get("addons", ()))


def tunnel_port(tenant):
    return tenant["effectiveSpec"]["addons"]["konnectivity"]["server"]["port"]


def test_null_turns_off_an_addon_of_the_plan_and_naming_it_turns_it_on(api, name):
    made = api.create(name, plan="complete", spec=addons(coreDNS={"imageTag": "v1"}, kubeProxy=None))
    assert on(made) == {"coreDNS"}

    swapped = api.change(made, spec=addons(coreDNS=None, kubeProxy={}, konnectivity={}))
    assert on(swapped) == {"kubeProxy", "konnectivity"}
    assert swapped["effectiveSpec"]["addons"]["kubeProxy"] == {"configuration": {"mode": "nftables"}}

    assert api.change(made, spec=addons(konnectivity=None))["spec"] == addons(coreDNS={"enabled": False}, kubeProxy={})
    clearing = addons(coreDNS={"imageTag": None}, konnectivity={"agent": {"replicas": None}})
    assert on(api.change(made, spec=clearing)) == {"kubeProxy"}
    assert on(api.change(made, spec={"addons": None})) == {"coreDNS", "kubeProxy"}


def test_a_field_mask_switches_addons_too(api, rpc, name):
    made = api.create(name, plan="complete")

    def update(**spec):
        rpc("UpdateTenant", id=made["id"], tenant={"spec": spec}, update_mask={"paths": ["spec.addons.core_dns"]})
        return on(api.read(made))

    assert update() == {"kubeProxy"}
    assert update(addons={"core_dns": {}}) == {"coreDNS", "kubeProxy"}


def test_a_manifest_has_only_the_addons_that_it_lists(api, name):
    made = api.applied(json.dumps(resource(name, addons(coreDNS={}))), plan="complete")
    assert on(made) == {"coreDNS"}

    assert on(api.applied(api.get(f"/tenants/{made['id']}/manifest").text)) == {"coreDNS"}
    assert on(api.applied(json.dumps(resource(name, addons(kubeProxy={}))))) == {"kubeProxy"}


def test_konnectivitys_node_port_is_named_in_range_or_chosen(api, name):
    def post(suffix, **server):
        spec = NODE_PORT | addons(konnectivity={"server": server})
        return api.post("/tenants", json={"name": f"{name}-{suffix}", "spec": spec})

    assert "from 30000 to 32767" in faults(post("a", port=8132))[PORT]
    chosen = expect(post("b"), 202)
    port = tunnel_port(chosen)
    assert 30000 <= port <= 32767
    assert [error["field"] for error in expect(post("c", port=port), 409)["errors"]] == [PORT]

    assert on(api.change(chosen, spec=addons(konnectivity=None))) == set()
    assert tunnel_port(expect(post("c", port=port), 202)) == port
    assert tunnel_port(api.change(chosen, spec=addons(konnectivity={}))) != port


@pytest.mark.parametrize("field", ["address", "advertiseAddress"])
def test_two_tenants_at_one_address_need_two_tunnel_ports(api, name, field):
    spec = addons(konnectivity={}) | network(**{field: f"198.51.100.{len(field)}"})
    api.create(name, spec=spec)

    clash = api.post("/tenants", json={"name": f"{name}-b", "spec": merge(spec, network(port=7443))})

    assert [error["field"] for error in expect(clash, 409)["errors"]] == [PORT]


def test_a_join_command_brackets_an_ipv6_address_and_has_a_grpc_twin(api, rpc, server, name):
    tenant = api.create(name)
    assert expect(api.post(f"/tenants/{tenant['id']}/join-tokens"), 503)["reason"] == "TenantUnavailable"
    server.store.sql(
        "UPDATE control_planes SET endpoint = :url WHERE id = :id", url="https://[fd00::10]:6443", id=tenant["id"]
    )
    bind = "UPDATE grants SET bound_at = now() WHERE tenant_id = :id RETURNING pg_notify('planeyard_changes', :text)"

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(rpc, "CreateJoinToken", tenant_id=tenant["id"], ttl_seconds=60)
        until(lambda: server.store.sql(bind, id=tenant["id"], text=tenant["id"]), "the token is asked for")
        issued = asking.result()["joinToken"]

    assert issued["command"].startswith(f"kubeadm join '[fd00::10]:6443' --token {issued['token']} ")
    (listed,) = rpc("ListJoinTokens", tenant_id=tenant["id"])["items"]
    assert (listed["id"], listed["state"], "token" in listed) == (issued["id"], "active", False)
    assert expect(api.get(f"/tenants/{tenant['id']}/credentials"), 200)["items"] == []
    assert (
        expect(api.delete(f"/tenants/{tenant['id']}/credentials/{issued['id']}"), 404)["reason"] == "CredentialNotFound"
    )
    revoked = rpc("RevokeJoinToken", tenant_id=tenant["id"], id=issued["id"], dry_run=True)
    assert revoked["joinToken"]["state"] == "revoking"
