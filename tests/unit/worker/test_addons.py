from base64 import b64decode

import pytest
import yaml
from cryptography import x509

from planeyard_core.models.merge import merge
from planeyard_worker.controllers.control_plane.inside.inventory import fingerprint
from planeyard_worker.kube.ownership import FIELD_MANAGER
from planeyard_worker.render.routes import render_routes
from planeyard_worker.render.secrets import Part
from tests.support import specs
from tests.support.rendering import render
from tests.support.specs import ALL_ADDONS, addons, container_of, deployment, network, service

AGENT = "DaemonSet/konnectivity-agent"


def images(spec, serving=None):
    inside = render(spec).inside(serving)
    return [container_of(inside[name])["image"] for name in ("Deployment/coredns", "DaemonSet/kube-proxy", AGENT)]


def dialled_by_agents(rendered):
    flags = dict(argument.split("=", 1) for argument in container_of(rendered.inside()[AGENT])["args"])
    return flags["--proxy-server-host"], int(flags["--proxy-server-port"])


def tunnel_certificate(rendered):
    return x509.load_pem_x509_certificate(b64decode(rendered.secrets[Part.KONNECTIVITY_CERTIFICATE]["data"]["tls.crt"]))


def test_a_repository_and_a_tag_each_work_alone():
    spec = merge(ALL_ADDONS, addons(coreDNS={"imageTag": "v9"}, kubeProxy={"imageRepository": "mirror.test/k8s"}))
    other = merge(ALL_ADDONS, addons(coreDNS={"imageRepository": "mirror.test"}, kubeProxy={"imageTag": "v9"}))

    assert images(spec)[:2] == ["registry.k8s.io/coredns/coredns:v9", "mirror.test/k8s/kube-proxy:v1.34.3"]
    assert images(other)[:2] == ["mirror.test/coredns:v1.12.1", "registry.k8s.io/kube-proxy:v9"]


def test_unset_tags_follow_an_upgrade_once_it_is_over():
    def tags(version, serving=None):
        return [image.split(":")[1] for image in images(ALL_ADDONS | {"kubernetes": {"version": version}}, serving)]

    assert tags("v1.33.4") == tags("v1.34.3", serving="v1.33.4") == ["v1.12.0", "v1.33.4", "v0.33.1"]
    assert tags("v1.34.3") == ["v1.12.1", "v1.34.3", "v0.34.0"]
    assert tags("v1.99.0")[2] == "v0.37.0"


@pytest.mark.parametrize(
    ("spec", "load_balancer", "public", "tunnel"),
    [
        (service(serviceType="LoadBalancer"), "lb.cloud.test", "lb.cloud.test:6443", ("lb.cloud.test", 8132)),
        (specs.NODE_PORT, None, "198.51.100.1:30443", ("198.51.100.1", 8132)),
        (specs.INGRESS, "192.0.2.8", "api.example.test:443", ("konnectivity.api.example.test", 443)),
        (network(**specs.DUAL_STACK_GATEWAY["networkProfile"]), None, "[fd00::10]:6443", ("fd00::10", 8132)),
    ],
)
def test_all_that_nodes_dial_follows_the_address(spec, load_balancer, public, tunnel):
    rendered = render(spec | ALL_ADDONS, load_balancer=load_balancer)
    inside = rendered.inside()

    for name, key in (("cluster-info", "kubeconfig"), ("kube-proxy", "kubeconfig.conf")):
        config = yaml.safe_load(inside[f"ConfigMap/{name}"]["data"][key])
        assert config["clusters"][0]["cluster"]["server"] == f"https://{public}"
    assert dialled_by_agents(rendered) == tunnel
    names = tunnel_certificate(rendered).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert tunnel[0] in {str(name.value) for name in names}


def test_an_ingress_leads_the_agents_name_to_their_port():
    (ingress,) = render_routes(render(specs.INGRESS | ALL_ADDONS, load_balancer="192.0.2.8").blueprint).values()

    rules = ingress["spec"]["rules"]
    ports = {rule["host"]: rule["http"]["paths"][0]["backend"]["service"]["port"]["number"] for rule in rules}
    assert ports == {
        "api.example.test": 6443,
        "konnectivity.api.example.test": 8132,
        "apiserver-proxy.api.example.test": 8135,
    }


def test_the_sidecar_has_no_key_but_its_own_and_no_group():
    rendered = render(ALL_ADDONS)
    mounted = {mount["name"] for mount in rendered.container("konnectivity-server")["volumeMounts"]}

    volumes = [volume for volume in rendered.template["spec"]["volumes"] if volume["name"] in mounted]
    secrets = {
        source["secret"]["name"] for volume in volumes for source in volume.get("projected", {}).get("sources", ())
    }
    assert secrets == {"acme-konnectivity-certificate", "acme-konnectivity-kubeconfig"}
    assert tunnel_certificate(rendered).subject.rfc4514_string() == "CN=system:konnectivity-server"


@pytest.mark.parametrize(
    ("version", "flag"), [(None, "--count-server-leases=true"), ("v0.28.6", "--sync-forever=true")]
)
def test_no_pod_holds_the_count_of_servers(version, flag):
    spec = addons(konnectivity={"server": {"version": version}})
    one = render(spec | deployment(replicas=1))

    three = render(spec | deployment(replicas=3), one.leaves)

    assert (three.template, three.inside()) == (one.template, one.inside())
    assert flag in container_of(one.inside()[AGENT])["args"]
    assert bool(one.flag("enable-lease-controller", "konnectivity-server")) == (version is None)


@pytest.mark.parametrize(
    ("given", "in_service"),
    [
        (["10.96.0.53"], ["10.96.0.53"]),
        (["fd00:96::53"], ["fd00:96::53"]),
        (["10.96.0.53", "10.96.0.54", "fd00:96::53"], ["fd00:96::53", "10.96.0.53"]),
    ],
)
def test_the_dns_addresses_reach_both_the_service_and_the_kubelets(given, in_service):
    inside = render(merge(specs.DUAL_STACK_GATEWAY, ALL_ADDONS, network(dnsServiceIPs=given))).inside()

    assert inside["Service/kube-dns"]["spec"]["clusterIPs"] == in_service
    assert yaml.safe_load(inside["ConfigMap/kubelet-config"]["data"]["kubelet"])["clusterDNS"] == given
    proxy = yaml.safe_load(inside["ConfigMap/kube-proxy"]["data"]["config.conf"])
    assert proxy["clusterCIDR"] == "fd00:244::/56,10.244.0.0/16"


def test_text_stays_text_for_gos_yaml():
    patch = {"op": "add", "path": "/kubeReserved", "value": {"memory": "500e6", "y": "n"}}

    text = render(specs.kubelet_patches(patch)).inside()["ConfigMap/kubelet-config"]["data"]["kubelet"]

    assert "  memory: '500e6'\n  'y': 'n'\n" in text.replace('"', "'")


def test_agents_on_the_hosts_network_claim_their_ports_and_no_tolerations_means_none():
    agent = {"mode": "Deployment", "hostNetwork": True, "tolerations": [], "extraArgs": ["--health-server-port=9134"]}

    agents = render(addons(konnectivity={"agent": agent})).inside()["Deployment/konnectivity-agent"]

    assert [port["containerPort"] for port in container_of(agents)["ports"]] == [8133, 9134]
    assert container_of(agents)["livenessProbe"]["httpGet"]["port"] == 9134
    assert agents["spec"]["template"]["spec"]["tolerations"] == []


@pytest.mark.parametrize(("mode", "field"), [("DaemonSet", "updateStrategy"), ("Deployment", "strategy")])
@pytest.mark.parametrize(("host_network", "surge", "unavailable"), [(False, 1, 0), (True, 0, 1)])
def test_a_new_agent_starts_beside_the_old_one_unless_their_ports_clash(mode, field, host_network, surge, unavailable):
    spec = addons(konnectivity={"agent": {"mode": mode, "hostNetwork": host_network}})

    agents = render(spec).inside()[f"{mode}/konnectivity-agent"]

    assert agents["spec"][field]["rollingUpdate"] == {"maxSurge": surge, "maxUnavailable": unavailable}


def test_objects_that_only_inherit_our_labels_do_not_change_the_fingerprint():
    def written_by(manager):
        return {"metadata": {"managedFields": [{"manager": manager, "operation": "Apply", "fieldsV1": {}}]}}

    ours = {"services/kube-dns": written_by(FIELD_MANAGER)}

    assert fingerprint(ours | {"endpoints/kube-dns": written_by("kube-controller-manager")}) == fingerprint(ours)
    assert fingerprint({"services/kube-dns": written_by("kubectl")}) != fingerprint(ours)
