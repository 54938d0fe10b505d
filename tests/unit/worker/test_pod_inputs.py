import json
from dataclasses import replace
from pathlib import Path

import pytest

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.drivers import Driver
from planeyard_core.models.merge import merge
from planeyard_core.pki.certificates import KeyPair, SigningKey
from planeyard_core.pki.identity import Identity, Keys, Leaf
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.spec.security import PodSecurity
from planeyard_worker.components.pod_inputs import pod_inputs_digest
from planeyard_worker.drivers.registry import new_storage
from planeyard_worker.render.addresses import addresses_of
from planeyard_worker.render.blueprint import Blueprint
from tests.support import specs
from tests.support.rendering import ADDRESS, ETCD, IDENTITY, NOW, TENANT_ID, render
from tests.support.specs import addons, deployment, network, service

BASE = merge(specs.ALL_ADDONS, service(serviceType="LoadBalancer"), network(address="192.0.2.7"))
ON_KINE = replace(ETCD, driver=Driver.POSTGRESQL, endpoints=("db.test:5432",))
BEFORE = render(BASE)
NO_RESTART = {
    "replicas": deployment(replicas=5),
    "strategy": deployment(strategy={"type": "Recreate"}),
    "the Deployment's labels": deployment(additionalMetadata={"labels": {"a": "b"}}),
    "the Service": service(additionalMetadata={"annotations": {"a": "b"}}, allocateLoadBalancerNodePorts=False),
    "the load balancer": network(loadBalancerSourceRanges=["192.0.2.0/24"], loadBalancerClass="a.test/b"),
    "the DNS address": network(dnsServiceIPs=["10.96.0.53"]),
    "write permissions": {"writePermissions": {"blockCreation": True}},
    "the kubelet": {"kubernetes": {"kubelet": {"cgroupfs": "cgroupfs"}}},
    "CoreDNS": addons(coreDNS={"replicas": 5}),
    "no kube-proxy": addons(kubeProxy={"enabled": False}),
    "the agents": addons(konnectivity={"agent": {"extraArgs": ["--v=4"]}}),
}
RESTART = {
    "a flag": lambda: changed(deployment(extraArgs={"scheduler": ["--v=4"]})),
    "the version": lambda: changed({"kubernetes": {"version": "v1.35.0"}}),
    "a name": lambda: changed(network(certSANs=["a.test"])),
    "a route": lambda: changed({"controlPlane": {"ingress": {"hostname": "a.test"}}}),
    "the address": lambda: changed(network(address="192.0.2.8")),
    "the kubelets' addresses": lambda: changed({"kubernetes": {"kubelet": {"preferredAddressTypes": ["Hostname"]}}}),
    "konnectivity's server": lambda: changed(addons(konnectivity={"server": {"extraArgs": ["--v=4"]}})),
    "no konnectivity": lambda: changed(addons(konnectivity={"enabled": False})),
    "pod security": lambda: changed({}, level=PodSecurity.BASELINE),
    "the endpoints": lambda: changed({}, access=replace(ETCD, endpoints=("10.0.0.9:2379",))),
    "the driver": lambda: changed({}, access=ON_KINE),
    "new certificates": lambda: render(BASE),
}


def changed(patch, **options):
    return render(merge(BASE, patch), BEFORE.leaves, **options)


def digest(rendered, files=None, refreshed_at=None):
    keys = Keys(IDENTITY, rendered.leaves)
    return pod_inputs_digest(rendered.blueprint, rendered.addresses, keys, files, refreshed_at)


@pytest.mark.parametrize("change", NO_RESTART)
def test_what_the_pods_are_not_made_from_is_no_input(change):
    after = changed(NO_RESTART[change])

    assert after.blueprint.spec != BEFORE.blueprint.spec
    assert (after.template, digest(after)) == (BEFORE.template, digest(BEFORE))


@pytest.mark.parametrize("change", RESTART)
def test_what_changes_the_template_changes_the_digest(change):
    after = RESTART[change]()

    assert after.template != BEFORE.template
    assert digest(after) != digest(BEFORE)


def test_files_and_a_refresh_are_inputs_and_the_workers_login_is_not():
    assert len({digest(BEFORE), digest(BEFORE, files="a"), digest(BEFORE, refreshed_at=NOW)}) == 3
    assert digest(changed({}, access=replace(ON_KINE, password="new"))) == digest(changed({}, access=ON_KINE))


def test_the_digest_of_the_same_inputs_never_changes():
    """If it did, an upgrade of Planeyard would render every control plane's pods anew. Never update this value."""
    pair = KeyPair("certificate", "key")
    identity = Identity((pair,), (pair,), (SigningKey(public_key="public", private_key="private"),), "password", ("a",))
    defaults = json.loads(Path(__file__).with_name("golden").joinpath("stored_defaults.json").read_text())
    spec = effective_spec(defaults, addons(konnectivity={"enabled": True}), {}, TENANT_ID)
    storage = new_storage("etcd", StoreAccess(Driver.ETCD, ("10.0.0.2:2379",), ca_bundle="ca"), "t1", "u1")
    blueprint = Blueprint(TENANT_ID, "tenant-acme", "acme", spec, {}, storage, images={"kine": "kine:1"})
    keys = Keys(identity, {"apiserver": Leaf(pair, "fingerprint")})

    made = pod_inputs_digest(blueprint, addresses_of(spec, [ADDRESS], None), keys, "files", NOW)

    assert made == "c8270366c94c57b61af409e68e9b9f73b0ddb40c45db0d52902af8a021a02a6c"
