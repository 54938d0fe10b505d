import hashlib
import json
import os
import re
from base64 import b64decode
from pathlib import Path

import pytest
import yaml
from cryptography import x509
from hypothesis import given
from hypothesis import strategies as st

from planeyard_core.pki.kubeconfig import kubeconfig
from planeyard_worker.render.network_policy import DataStorePeer, render_network_policy
from planeyard_worker.render.secrets import Part, checksum_of
from planeyard_worker.render.service import render_service
from tests.support.rendering import ADDRESS, render

GOLDEN = Path(__file__).with_name("golden.yaml")


def data_of(secret):
    return {key: b64decode(value).decode() for key, value in secret["data"].items()}


def test_the_manifests_are_the_reviewed_ones():
    """A change to the pod template restarts every tenant, so it needs a new RENDER_REVISION."""
    rendered = render({})
    peers = [DataStorePeer(2379, cidr="10.0.0.2/32"), DataStorePeer(2379, namespace="stores")]
    manifests = [
        render_service(rendered.blueprint, ADDRESS),
        render_network_policy(rendered.blueprint, peers, ["10.9.0.0/16"]),
        rendered.deployment,
        *(secret | {"data": dict.fromkeys(secret["data"], "...")} for secret in rendered.secrets.values()),
    ]
    text = yaml.safe_dump_all(json.loads(re.sub('"[0-9a-f]{32}"', '"CHECKSUM"', json.dumps(manifests))))

    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(text)
    assert text == GOLDEN.read_text()


def test_a_checksum_is_the_md5_of_the_values_in_key_order():
    secret = render({}).secrets[Part.SERVICE_ACCOUNT]
    data = data_of(secret)

    assert checksum_of(secret) == hashlib.md5((data["sa.key"] + data["sa.pub"]).encode()).hexdigest()


@given(st.permutations(["a.test", "*.b.test", "10.1.1.1", "fd00::1"]), st.integers(0, 15))
def test_neither_scaling_nor_the_order_of_names_changes_the_pods(names, replicas):
    first = render({"networkProfile": {"certSANs": sorted(names)}})

    spec = {"networkProfile": {"certSANs": names}, "controlPlane": {"deployment": {"replicas": replicas}}}

    assert render(spec, first.leaves).deployment["spec"]["template"] == first.deployment["spec"]["template"]


@pytest.mark.parametrize("leaf", sorted(set(render({}).leaves) - {"admin", "super-admin"}))
def test_renewing_any_mounted_certificate_rolls_the_pods(leaf):
    first = render({})

    renewed = render({}, {name: kept for name, kept in first.leaves.items() if name != leaf})

    assert renewed.deployment["spec"]["template"] != first.deployment["spec"]["template"]


def test_an_ipv6_address_is_bracketed_in_urls_only():
    rendered = render({}, address="fd00::10")

    certificate = x509.load_pem_x509_certificate(data_of(rendered.secrets[Part.API_SERVER])["apiserver.crt"].encode())
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value

    assert {str(ip) for ip in names.get_values_for_type(x509.IPAddress)} == {"127.0.0.1", "10.96.0.1", "fd00::10"}
    assert "https://[fd00::10]:6443" in data_of(rendered.secrets[Part.ADMIN_KUBECONFIG])["admin.conf"]
    assert "--advertise-address=fd00::10" in rendered.deployment["spec"]["template"]["spec"]["containers"][0]["args"]


def test_a_name_that_yaml_would_misread_stays_text():
    pair = render({}).leaves["admin"].pair

    for name in ("no", "null", "y", "n"):
        config = kubeconfig(cluster=name, server="https://a", ca_bundle="", user="u", pair=pair)
        # Quoted, because kubectl's YAML reader takes even a lone y or n for a boolean.
        assert f'"{name}"' in config
        assert yaml.safe_load(config)["clusters"][0]["name"] == name
