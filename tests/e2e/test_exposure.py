"""Service types, routes and address families. The tests play the load balancer's and the gateway's controller."""

import json
from pathlib import Path

import yaml

from planeyard_core.models.merge import merge
from tests.support import specs
from tests.support.rest import condition, expect, ready_condition
from tests.support.specs import addons, deployment, network, service
from tests.support.waiting import until

ASLEEP = deployment(replicas=0)


def reason_becomes(api, tenant, reason, kind="Ready"):
    until(lambda: condition(api.read(tenant), kind).get("reason") == reason, f"{kind} has the reason {reason}")
    return api.read(tenant)


def server_of(kubeconfig):
    return yaml.safe_load(kubeconfig)["clusters"][0]["cluster"]["server"]


def answers_as(installation, tenant, host):
    """Through the Service, with the certificate checked against `host`."""
    spec = installation.beside(tenant).get("service", tenant["name"])["spec"]
    server = f"--server=https://{spec['clusterIP']}:{spec['ports'][0]['port']}"
    return installation.inside(tenant).works("get", "nodes", server, f"--tls-server-name={host}")


def give_load_balancer(kubectl, name, **entry):
    kubectl.patch(name, {"status": {"loadBalancer": {"ingress": [entry]}}}, "--subresource=status")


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


def test_a_node_port_of_someone_else_is_reported_if_named_and_avoided_if_not(installation, api, new_name):
    kubectl, spec = installation.kubectl, merge(ASLEEP, service(serviceType="NodePort"), network(address="192.0.2.1"))

    with installation.stopped("worker"):
        picked = api.create(new_name("picked"), spec=spec)
        port = picked["effectiveSpec"]["networkProfile"]["port"]
        other = port + 1 if port < 32767 else port - 1
        named = api.create(new_name("named"), spec=merge(spec, network(port=other)))
        for number in (port, other):
            kubectl("create", "service", "nodeport", f"squatter-{number}", "--tcp=80", f"--node-port={number}")

    assert api.settle(picked)["status"]["nodePorts"]["kube-apiserver"] not in (port, other)
    assert str(other) in ready_condition(reason_becomes(api, named, "NodePortTaken"))["message"]
    kubectl("delete", "service", f"squatter-{port}", f"squatter-{other}")
    assert api.settle(named)["status"]["nodePorts"] == {"kube-apiserver": other}


def test_each_change_of_address_reaches_everything_in_one_rollout(installation, api, new_name):
    installation.compile_konnectivity()
    made = api.create(new_name(), spec=service(serviceType="LoadBalancer") | addons(konnectivity={}))
    kubectl, name = installation.beside(made), made["name"]
    reason_becomes(api, made, "LoadBalancerPending")
    assert expect(api.post(f"/tenants/{made['id']}/credentials"), 503)["reason"] == "TenantUnavailable"
    assert expect(api.post(f"/tenants/{made['id']}/join-tokens"), 503)["reason"] == "TenantUnavailable"

    def follows(endpoint, revision):
        def arrived():
            status = api.read(made)["status"]
            return (status["endpoint"], status["phase"]) == (f"https://{endpoint}", "Ready")

        until(arrived, f"the tenant is Ready at {endpoint}")
        assert server_of(api.credential(made)["kubeconfig"]) == f"https://{endpoint}"
        assert server_of(installation.secrets(made)["admin-kubeconfig"]["admin.conf"]) == f"https://{endpoint}"
        assert f'"{endpoint}"' in kubectl.get("configmap", f"{name}-kubeadmconfig")["data"]["ClusterConfiguration"]
        assert answers_as(installation, made, endpoint.partition(":")[0])
        address = kubectl.get("service", name)["spec"]["clusterIP"]
        reach = (f"--server=https://{address}:6443", "--tls-server-name=kubernetes", "--all-namespaces")
        inside = {i["metadata"]["name"]: i for i in installation.inside(made).items("configmaps,daemonsets", *reach)}
        assert server_of(inside["cluster-info"]["data"]["kubeconfig"]) == f"https://{endpoint}"
        (agent,) = inside["konnectivity-agent"]["spec"]["template"]["spec"]["containers"]
        assert any(argument.endswith(endpoint.partition(":")[0]) for argument in agent["args"])
        assert api.join_token(made)["command"].startswith(f"kubeadm join {endpoint} ")
        annotations = kubectl.get("deployment", name)["metadata"]["annotations"]
        assert annotations["deployment.kubernetes.io/revision"] == str(revision)

    give_load_balancer(kubectl, f"service/{name}", hostname="lb.cloud.test")
    follows("lb.cloud.test:6443", 1)
    ca = installation.secrets(made)["ca"]
    assert kubectl.get("tcp", name)["status"]["controlPlaneEndpoint"] == "lb.cloud.test:6443"

    give_load_balancer(kubectl, f"service/{name}", ip="192.0.2.8")
    follows("192.0.2.8:6443", 2)

    kubectl("delete", "service", name)
    assert reason_becomes(api, made, "LoadBalancerPending")["status"]["endpoint"] == "https://192.0.2.8:6443"
    give_load_balancer(kubectl, f"service/{name}", ip="192.0.2.8")
    follows("192.0.2.8:6443", 2)

    api.change(made, spec={"controlPlane": {"ingress": {"hostname": "{id}.example.test:443"}}})
    follows(f"{made['id']}.example.test:443", 3)
    assert installation.secrets(made)["ca"] == ca


def test_load_balancer_options_come_and_go(installation, api, new_name):
    made = api.settle(api.create(new_name(), spec=ASLEEP))
    kubectl, name = installation.beside(made), made["name"]
    original = kubectl.get("service", name)["spec"]
    options = network(loadBalancerClass="example.com/lb", loadBalancerSourceRanges=["192.0.2.0/24"])

    assert api.settle(api.change(made, spec=service(serviceType="LoadBalancer") | options))["status"]["nodePorts"]
    api.settle(api.change(made, spec=service(allocateLoadBalancerNodePorts=False)))

    spec = kubectl.get("service", name)["spec"]
    assert (spec["loadBalancerClass"], spec["loadBalancerSourceRanges"]) == ("example.com/lb", ["192.0.2.0/24"])
    assert "nodePort" not in spec["ports"][0]
    api.settle(api.applied(json.dumps(specs.resource(name, ASLEEP))))
    assert kubectl.get("service", name)["spec"] == original


def test_the_ingress_example_is_ready_through_its_service_and_its_ingress_is_healed(installation, api, new_name):
    text = (Path(__file__).parents[2] / "examples/ingress.yaml").read_text()

    made = api.settle(api.applied(text.replace("name: ingress", f"name: {new_name()}")))

    kubectl, name = installation.beside(made), made["name"]
    assert server_of(api.credential(made)["kubeconfig"]) == "https://api.example.com:443"
    assert answers_as(installation, made, "api.example.com")
    assert condition(made, "RouteReady")["reason"] == "RoutePending"
    kubectl("delete", "ingress", name)
    (rule,) = until(lambda: kubectl.get("ingress", name), "the Ingress is back")["spec"]["rules"]
    assert (rule["host"], rule["http"]["paths"][0]["backend"]["service"]["port"]) == (
        "api.example.com",
        {"number": 6443},
    )
    give_load_balancer(kubectl, f"ingress/{name}", ip="192.0.2.9")
    reason_becomes(api, made, "Routed", "RouteReady")
    status = kubectl.get("tcp", name)["status"]["kubernetesResources"]["ingress"]
    assert status["loadBalancer"] == {"ingress": [{"ip": "192.0.2.9"}]}

    plain = api.settle(api.change(made, spec={"controlPlane": {"ingress": None, "deployment": {"replicas": 0}}}))
    assert (kubectl.get("ingress", name), condition(plain, "RouteReady")) == ({}, {})
    kubectl("create", "ingress", name, f"--rule=theirs.test/={name}:6443")
    assert installation.writes_of_idle_passes(made) == []


def test_an_ipv6_first_tenant_runs(installation, api, new_name):
    profile = specs.DUAL_STACK_GATEWAY["networkProfile"]
    made = api.create(new_name(), spec=network(**profile | {"address": None}))
    reason_becomes(api, made, "AddressFamilyMismatch")

    ready = api.settle(api.change(made, spec=network(address="fd00::10")))

    assert ready["status"]["endpoint"] == "https://[fd00::10]:6443"
    address = installation.beside(made).get("service", made["name"])["spec"]["clusterIP"]
    reach = (f"--server=https://{address}:6443", "--tls-server-name=fd00::10")
    inside = installation.inside(made)
    assert inside.get("service/kubernetes", *reach)["spec"]["clusterIP"] == "fd00:96::1"
    assert inside.get("servicecidr/kubernetes", *reach)["spec"]["cidrs"] == profile["serviceCidrs"]


def test_a_tls_route_waits_for_its_api_and_reports_its_access_points(installation, api, new_name, gateway_crds):
    gateway = {"hostname": "gw.example.test", "parentRefs": [{"name": "edge", "namespace": "default"}]}
    made = api.create(new_name(), spec=merge(ASLEEP, {"controlPlane": {"gateway": gateway}}))
    kubectl, name, edge = installation.beside(made), made["name"], installation.kubectl
    reason_becomes(api, made, "GatewayApiMissing", "RouteReady")

    edge("create", *(f"--filename={path}" for path in gateway_crds))
    reason_becomes(api, made, "RoutePending", "RouteReady")

    listeners = [
        {"name": "tls", "port": 8443, "protocol": "TLS", "tls": {"mode": "Passthrough"}},
        {"name": "web", "port": 80, "protocol": "HTTP"},
    ]
    head = {"apiVersion": "gateway.networking.k8s.io/v1", "kind": "Gateway", "metadata": {"name": "edge"}}
    edge.apply(head | {"spec": {"gatewayClassName": "any", "listeners": listeners}})
    true = {"status": "True", "reason": "Yes", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}
    edge.patch("gateway/edge", {"status": {"conditions": [true | {"type": "Programmed"}]}}, "--subresource=status")
    parent = {"parentRef": gateway["parentRefs"][0], "controllerName": "example.com/edge"}
    status = {"parents": [parent | {"conditions": [true | {"type": "Accepted"}]}]}
    kubectl.patch(f"tlsroute/{name}", {"status": status}, "--subresource=status")
    reason_becomes(api, made, "Routed", "RouteReady")

    points = kubectl.get("tcp", name)["status"]["kubernetesResources"]["gateway"]["accessPoints"]
    assert points == [{"type": "Hostname", "value": "https://gw.example.test:8443", "port": 8443}]
    api.settle(api.change(made, spec=addons(konnectivity={})))
    (parent,) = kubectl.get("tlsroute", f"{name}-konnectivity")["spec"]["parentRefs"]
    assert (parent["sectionName"], parent["port"]) == ("konnectivity-server", 8132)
    assert installation.writes_of_idle_passes(made) == []
    api.settle(api.change(made, spec={"controlPlane": {"gateway": None}}))
    assert kubectl.items("tlsroutes") == []
