from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from planeyard_core.errors import WrongStateError
from planeyard_core.models.merge import merge
from planeyard_core.models.requests import WriteOptions
from planeyard_core.tenants.schemas import TenantCreate
from tests.support.clients.rest import expect, faults
from tests.support.servers.database import fill
from tests.support.specs import network, service

NODE_PORT = service(serviceType="NodePort") | network(address="192.0.2.1")
_UNUSED = count(31000)


def port_of(tenant):
    return tenant["effectiveSpec"]["networkProfile"]["port"]


def post(api, name, spec, **options):
    return api.post("/tenants", json={"name": name, "spec": spec}, params=options)


@pytest.fixture
def free_port(server):
    taken = {int(value) for (value,) in server.store.sql("SELECT value FROM reservations WHERE kind = 'nodePort'")}
    return next(port for port in _UNUSED if port not in taken)


def test_a_named_node_port_goes_to_one_of_those_who_race_for_it(api, name, free_port):
    spec = merge(NODE_PORT, network(port=free_port))

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: post(api, f"{name}-{n}", spec), range(8)))

    assert sorted(answer.status_code for answer in answers) == [202] + [409] * 7
    refusal = next(answer.json() for answer in answers if answer.status_code == 409)
    assert refusal["reason"] == "NodePortTaken"
    assert refusal["errors"] == [
        {"field": "spec.networkProfile.port", "message": f"another tenant has the node port {free_port}"}
    ]
    (stored,) = (tenant for tenant in api.tenants() if tenant["name"].startswith(name))
    assert (port_of(stored), stored["generation"]) == (free_port, 1)


def test_a_node_port_that_was_given_stays_when_it_is_no_longer_named(api, name, free_port):
    made = api.create(name, spec=merge(NODE_PORT, network(port=free_port)))

    unnamed = api.change(made, spec=network(port=None))

    assert (port_of(unnamed), unnamed["generation"]) == (free_port, 1)
    assert port_of(api.change(made, spec=network(certSANs=["a.test"]))) == free_port


def test_a_node_port_comes_back_after_a_time_as_cluster_ip(api, name):
    made = api.create(name, spec=NODE_PORT)

    api.change(made, spec=service(serviceType="ClusterIP"))

    assert port_of(api.change(made, spec=service(serviceType="NodePort"))) == port_of(made)


def test_a_dry_run_reserves_nothing_and_a_change_of_type_lets_go(api, name, free_port):
    spec = merge(NODE_PORT, network(port=free_port))
    expect(post(api, name, spec, dryRun=True), 202)
    first = api.create(name, spec=spec)

    api.change(first, spec=service(serviceType="ClusterIP") | network(address=None))

    assert port_of(api.create(f"{name}-b", spec=spec)) == free_port
    assert expect(api.patch(f"/tenants/{first['id']}", json={"spec": spec}), 409)["reason"] == "NodePortTaken"
    assert api.read(first)["spec"]["controlPlane"]["service"]["serviceType"] == "ClusterIP"


def test_a_node_port_outside_the_range_or_with_no_address_is_refused(api, name):
    found = faults(post(api, name, service(serviceType="NodePort") | network(port=6443)))

    assert "30000 to 32767" in found["spec.networkProfile.port"]
    assert "is required" in found["spec.networkProfile.address"]


def test_chosen_node_ports_are_distinct_until_they_run_out(empty_store, catalog):
    tenants = fill(empty_store, catalog | {"nodePortRange": {"first": 30000, "last": 30005}}).services.tenants
    admin = empty_store.admin

    def create(number):
        request = TenantCreate.parse({"name": f"t{number}", "spec": NODE_PORT})
        return tenants.create(admin, request, WriteOptions()).effective_spec.network_profile.port

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(create, range(6))) == list(range(30000, 30006))
    with pytest.raises(WrongStateError, match="30000 to 30005"):
        create(6)


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (
            {"controlPlane": {"ingress": {"hostname": "one.example.test:443"}}},
            {"controlPlane": {"gateway": {"hostname": "one.example.test", "parentRefs": [{"name": "edge"}]}}},
            "HostnameTaken",
        ),
        (network(address="198.51.100.1"), network(advertiseAddress="198.51.100.1"), "AddressTaken"),
        (
            network(address="fd00::7", serviceCidr="fd00:96::/108"),
            network(address="FD00:0::7", serviceCidr="fd00:96::/108"),
            "AddressTaken",
        ),
    ],
)
def test_a_hostname_or_an_address_and_port_has_one_tenant(api, name, first, second, reason):
    api.create(name, spec=first)

    assert expect(post(api, f"{name}-b", second), 409)["reason"] == reason


def test_a_plans_hostname_gives_each_tenant_its_own(api, name):
    for tenant in (api.create(f"{name}-{n}", plan="tooled") for n in range(2)):
        assert tenant["effectiveSpec"]["controlPlane"]["ingress"]["hostname"] == f"{tenant['id']}.example.test"
