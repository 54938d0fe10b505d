import hashlib
import json
import os
import re
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from cryptography import x509
from hypothesis import given
from hypothesis import strategies as st

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.drivers import Driver
from planeyard_core.datastores.spec import SqliteSettings
from planeyard_core.models.merge import merge
from planeyard_core.pki.kubeconfig import kubeconfig
from planeyard_core.spec import reserved
from planeyard_core.spec.security import PodSecurity
from planeyard_worker.render.addresses import load_balancer_of
from planeyard_worker.render.network_policy import render_network_policy, scraper_peers
from planeyard_worker.render.secrets import KUBECONFIG, LIFECYCLE_LABEL, X509, Part, checksum_of
from tests.support import specs
from tests.support.rendering import ADDRESS, ETCD, effective, render
from tests.support.specs import deployment, network, service

SHAPES = {
    "plain": lambda: render(deployment(replicas=1)),
    "node-port": lambda: render(specs.NODE_PORT, node_ports={"kube-apiserver": 30443, "dns": 31053}),
    "load-balancer-ingress": lambda: render(specs.INGRESS, load_balancer="lb.cloud.test"),
    "dual-stack-gateway": lambda: render(specs.DUAL_STACK_GATEWAY),
    "postgresql": lambda: render({}, access=replace(ETCD, driver=Driver.POSTGRESQL, endpoints=("db.test:5432",))),
    "sqlite": lambda: render(deployment(replicas=1), access=StoreAccess(Driver.SQLITE, sqlite=SqliteSettings())),
    "addons": lambda: render(specs.ALL_ADDONS | specs.DUAL_STACK_GATEWAY),
    "extended": lambda: render(specs.EXTENDED, files=specs.FILES, level=PodSecurity.BASELINE),
}


def data_of(secret):
    return {key: b64decode(value).decode() for key, value in secret["data"].items()}


def names_in_certificate(rendered):
    certificate = x509.load_pem_x509_certificate(data_of(rendered.secrets[Part.API_SERVER])["apiserver.crt"].encode())
    return {
        str(name.value) for name in certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    }


def server_in(rendered, key="admin.conf"):
    return yaml.safe_load(data_of(rendered.secrets[Part.ADMIN_KUBECONFIG])[key])["clusters"][0]["cluster"]["server"]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_manifests_are_the_reviewed_ones(shape):
    rendered, golden = SHAPES[shape](), Path(__file__).with_name("golden") / f"{shape}.yaml"
    manifests = rendered.manifests()
    if shape == "plain":
        secrets = [rendered.secrets[part] for part in Part if part in rendered.secrets]
        secrets.sort(
            key=lambda secret: [None, X509, KUBECONFIG].index(secret["metadata"]["labels"].get(LIFECYCLE_LABEL))
        )
        manifests += [secret | {"data": dict.fromkeys(secret["data"], "...")} for secret in secrets]
    if shape == "addons":
        manifests += rendered.inside().values()
    text = yaml.safe_dump_all(json.loads(re.sub('"[0-9a-f]{32}"', '"CHECKSUM"', json.dumps(manifests))))

    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(text)
    assert text == golden.read_text()


def test_all_that_we_render_is_reserved():
    rendered = render({})
    volumes = {volume["name"]: volume["projected"]["sources"] for volume in rendered.template["spec"]["volumes"]}

    assert volumes.keys() == reserved.SHARED_VOLUMES
    assert set(Part) <= reserved.SECRETS
    for component in reserved.PROGRAMS:
        container = rendered.container(component.container)
        assert {argument[2:].partition("=")[0] for argument in container["args"]} >= component.fixed_flags - {
            "etcd-servers-overrides",
            "secure-port",
        }
        for mount in container["volumeMounts"]:
            files = [item["path"] for source in volumes[mount["name"]] for item in source["secret"]["items"]]
            needed = [f"{mount['mountPath']}/{file}" for file in files if mount["name"] != reserved.CA_VOLUME]
            assert {mount["mountPath"], *needed} <= component.paths


def test_a_checksum_is_the_md5_of_the_values_in_key_order():
    secret = render({}).secrets[Part.SERVICE_ACCOUNT]
    data = data_of(secret)

    assert checksum_of(secret) == hashlib.md5((data["sa.key"] + data["sa.pub"]).encode()).hexdigest()


@given(st.permutations(["a.test", "*.b.test", "10.1.1.1", "fd00::1"]), st.integers(0, 15))
def test_neither_scaling_nor_the_order_of_names_changes_the_pods(names, replicas):
    first = render({"networkProfile": {"certSANs": sorted(names)}})

    spec = {"networkProfile": {"certSANs": names}, "controlPlane": {"deployment": {"replicas": replicas}}}

    assert render(spec, first.leaves).deployment["spec"]["template"] == first.deployment["spec"]["template"]


@pytest.mark.parametrize("leaf", sorted(set(render(specs.ALL_ADDONS).leaves) - {"admin", "super-admin"}))
def test_renewing_any_mounted_certificate_rolls_the_pods(leaf):
    first = render(specs.ALL_ADDONS)

    renewed = render(specs.ALL_ADDONS, {name: kept for name, kept in first.leaves.items() if name != leaf})

    assert renewed.deployment["spec"]["template"] != first.deployment["spec"]["template"]


def test_an_ipv6_address_is_bracketed_in_urls_only():
    rendered = render(network(address="fd00::10", serviceCidr="fd00:96::/108"))

    assert {"fd00::10", "fd00:96::1"} < names_in_certificate(rendered)
    assert server_in(rendered) == "https://[fd00::10]:6443"
    assert rendered.flag("advertise-address") == ["fd00::10"]


def test_ranges_keep_their_order_in_every_flag():
    rendered = render(specs.DUAL_STACK_GATEWAY)

    assert rendered.flag("service-cluster-ip-range") == ["fd00:96::/108,10.96.0.0/16"]
    assert rendered.flag("service-cluster-ip-range", "kube-controller-manager") == ["fd00:96::/108,10.96.0.0/16"]
    assert rendered.flag("cluster-cidr", "kube-controller-manager") == ["fd00:244::/56,10.244.0.0/16"]


def test_a_load_balancer_with_only_a_name_still_advertises_an_address():
    rendered = render(service(serviceType="LoadBalancer"), load_balancer="lb.cloud.test")

    assert server_in(rendered) == "https://lb.cloud.test:6443"
    assert "lb.cloud.test" in names_in_certificate(rendered)
    assert rendered.flag("advertise-address") == [ADDRESS]


def test_of_a_load_balancers_addresses_one_of_the_primary_family_is_taken():
    live = {"status": {"loadBalancer": {"ingress": [{"hostname": "a.test"}, {"ip": "fd00::1"}, {"ip": "192.0.2.1"}]}}}

    assert load_balancer_of(effective({}), live) == "192.0.2.1"
    assert load_balancer_of(effective(network(serviceCidr="fd00:96::/108")), live) == "fd00::1"


def test_a_declared_address_is_not_forced_on_a_load_balancer():
    provider = {"annotations": {"cloud.test/scheme": "internal"}}
    spec = service(serviceType="LoadBalancer", additionalMetadata=provider)

    rendered = render(spec | network(address="192.0.2.7", allowAddressAsExternalIP=True))

    assert not {"loadBalancerIP", "externalIPs"} & rendered.service["spec"].keys()
    assert rendered.service["metadata"]["annotations"] == provider["annotations"]
    assert "192.0.2.7" in names_in_certificate(rendered)


@pytest.mark.parametrize(
    ("spec", "server"),
    [
        (network(address="192.0.2.1"), "192.0.2.1:6443"),
        (network(address="192.0.2.1", advertiseAddress="192.0.2.2"), "192.0.2.2:6443"),
        ({"controlPlane": {"ingress": {"hostname": "a.test"}}} | network(advertiseAddress="192.0.2.2"), "a.test:6443"),
        ({"controlPlane": {"ingress": {"hostname": "a.test:443"}}}, "a.test:443"),
    ],
)
def test_users_get_the_public_endpoint_and_clients_in_the_cluster_the_service(spec, server):
    rendered = render(spec)

    assert server_in(rendered) == f"https://{server}"
    assert server_in(rendered, "admin.svc") == "https://acme.tenant-acme.svc:6443"
    assert {server.partition(":")[0], "acme.tenant-acme.svc"} < names_in_certificate(rendered)


def test_flags_arrive_whole_and_in_order():
    given = ["--service-account-issuer=https://b", "--profiling", "--service-account-issuer=https://a"]
    given.append("--feature-gates=A=true,B=false")

    rendered = render(deployment(extraArgs={"apiServer": given, "scheduler": ["--bind-address=::"]}))

    assert rendered.container("kube-apiserver")["args"][-4:] == given
    assert rendered.flag("service-account-issuer") == ["https://b", "https://a"]
    assert rendered.flag("bind-address", "kube-scheduler") == ["::"]


def test_an_authorization_file_takes_the_place_of_the_mode():
    assert render(deployment(extraArgs={"apiServer": ["--authorization-config=/a"]})).flag("authorization-mode") == []
    assert render({}).flag("authorization-mode") == ["Node,RBAC"]


def test_a_disabled_plugin_is_not_also_enabled():
    spec = deployment(extraArgs={"apiServer": ["--disable-admission-plugins=Priority"]})

    rendered = render(spec | {"kubernetes": {"admissionControllers": ["Priority", "LimitRanger"]}})

    assert rendered.flag("enable-admission-plugins") == ["LimitRanger,NodeRestriction"]


def test_probes_follow_flags_that_would_make_them_fail():
    flags = {"apiServer": ["--anonymous-auth=false"], "scheduler": ["--bind-address=127.0.0.1"]}

    rendered = render(deployment(extraArgs=flags))

    assert rendered.container("kube-apiserver")["readinessProbe"]["tcpSocket"] == {"port": 6443}
    assert not [key for key in rendered.container("kube-scheduler") if key.endswith("Probe")]


def test_a_components_probe_beats_the_shared_one_field_by_field():
    probes = {"liveness": {"periodSeconds": 7, "timeoutSeconds": 2}, "scheduler": {"liveness": {"timeoutSeconds": 3}}}

    rendered = render(deployment(probes=probes))

    found = [rendered.container(name)["livenessProbe"] for name in ("kube-scheduler", "kube-apiserver")]
    assert [(probe["periodSeconds"], probe["timeoutSeconds"]) for probe in found] == [(7, 3), (7, 2)]


def test_only_a_file_that_the_pods_use_rolls_them():
    first = render(specs.EXTENDED, files=specs.FILES)

    def rolls(patch):
        return render(specs.EXTENDED, first.leaves, files=merge(specs.FILES, patch)).template != first.template

    assert rolls({"configMaps": {"policy": {"data": {"policy.yaml": "other"}}}})
    assert rolls({"secrets": {"login": {"stringData": {"password": "other"}}}})
    assert not rolls({"secrets": {"login": {"stringData": None, "data": {"password": "aHVudGVyMg=="}}}})
    assert not rolls({"configMaps": {"unused": {"data": {"a": "b"}}}})


def test_a_name_that_yaml_would_misread_stays_text():
    pair = render({}).leaves["admin"].pair

    for name in ("no", "null", "y", "n"):
        config = kubeconfig(cluster=name, server="https://a", ca_bundle="", user="u", pair=pair)
        # Quoted, because kubectl's YAML reader takes even a lone y or n for a boolean.
        assert f'"{name}"' in config
        assert yaml.safe_load(config)["clusters"][0]["name"] == name


def test_only_the_providers_scrapers_reach_the_metrics_ports():
    scrapers = scraper_peers(["monitoring"], ["192.0.2.0/24"])

    everyone, theirs = render_network_policy(render({}).blueprint, [], scrapers)["spec"]["ingress"]

    assert (everyone, [port["port"] for port in theirs["ports"]]) == (
        {"ports": [{"protocol": "TCP", "port": 6443}]},
        [10257, 10259],
    )
    assert theirs["from"] == [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}},
        {"ipBlock": {"cidr": "192.0.2.0/24"}},
    ]


@pytest.mark.parametrize(
    "own", ["--oidc-issuer-url=https://a.test", "--feature-gates=StructuredAuthenticationConfiguration=false"]
)
def test_flags_that_exclude_our_authentication_and_audit_files_replace_them(own):
    rendered = render({"audit": {}} | deployment(extraArgs={"apiServer": [own, "--audit-log-path=/log/a"]}))

    assert [rendered.flag(name) for name in ("authentication-config", "audit-policy-file")] == [[], []]
