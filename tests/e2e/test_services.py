"""What needs kube-proxy and a pod's own address."""

from tests.support.specs import network, service
from tests.support.waiting import until


def test_scaling_restarts_nothing_and_each_replica_serves(installation, api, tenant):
    kubectl = installation.beside(tenant)
    before = kubectl.names("pods")

    scaled = api.settle(api.scale(tenant, 2))

    assert (scaled["status"]["phase"], scaled["status"]["readyReplicas"]) == ("Ready", 2)
    assert before < kubectl.names("pods")

    def serving():
        return [one["conditions"]["serving"] for found in kubectl.items("endpointslices") for one in found["endpoints"]]

    until(lambda: serving() == [True, True], "the Service leads to both")
    api.settle(api.scale(tenant, 1))
    assert len(kubectl.names("pods")) == 1


def test_a_node_port_is_chosen_serves_and_never_moves(installation, api, new_name):
    node = installation.sandbox.addresses.node
    spec = service(serviceType="NodePort", additionalPorts=[{"name": "more", "port": 80}]) | network(address=node)

    made = api.settle(api.create(new_name(), spec=spec))

    ports, kubectl, admin = made["status"]["nodePorts"], installation.beside(made), installation.inside(made)
    assert made["status"]["endpoint"] == f"https://{node}:{ports['kube-apiserver']}"
    assert made["effectiveSpec"]["networkProfile"]["port"] == ports["kube-apiserver"] != ports["more"]
    assert admin.works("get", "nodes")

    kubectl("delete", "service", made["name"])
    back = until(lambda: kubectl.get("service", made["name"]), "the Service is back")
    assert {port["name"]: port["nodePort"] for port in back["spec"]["ports"]} == ports
    until(lambda: admin.works("get", "nodes"), "the old kubeconfig works again")
    more = [{"name": "first", "port": 79}, {"name": "more", "port": 81}]
    changed = api.settle(api.change(made, spec=service(additionalPorts=more)))
    assert changed["status"]["nodePorts"].items() > ports.items()

    inside = api.settle(
        api.change(made, spec=service(serviceType="ClusterIP") | network(allowAddressAsExternalIP=True))
    )
    assert inside["status"]["nodePorts"] == {}
    assert kubectl.get("service", made["name"])["spec"]["externalIPs"] == [node]
    until(lambda: admin.works("get", "nodes"), "the same endpoint works as an external IP")
