"""A tenant rendered without any server."""

from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.drivers import Driver
from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import new_ca
from planeyard_core.pki.identity import Identity, Keys, Leaves, refresh_leaves
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files
from planeyard_core.spec.merging.layers import current_defaults, effective_spec
from planeyard_core.spec.security import PodSecurity
from planeyard_worker.components.kubeadm import KUBEADM_CONFIG
from planeyard_worker.components.pod_template import render_pod_template
from planeyard_worker.components.registry import (
    render_config_maps,
    render_secrets,
    render_tenant_objects,
    wanted_leaves,
)
from planeyard_worker.drivers.registry import new_storage
from planeyard_worker.render.addresses import Addresses, addresses_of
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.deployment import render_deployment, render_disruption_budget
from planeyard_worker.render.files import files_checksum, render_files
from planeyard_worker.render.network_policy import egress_rules, ip_blocks, render_network_policy, rule_for
from planeyard_worker.render.routes import render_routes
from planeyard_worker.render.secrets import Secrets
from planeyard_worker.render.service import render_proxy_service, render_service

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ADDRESS = "10.0.0.10"
TENANT_ID = UUID(int=1)
IDENTITY = Identity.generate(NOW)
DATASTORE_CA = new_ca("etcd", NOW)
ETCD = StoreAccess(
    Driver.ETCD, ("10.0.0.2:2379", "[fd00::3]:2379"), ca_bundle=DATASTORE_CA.certificate, issuer=DATASTORE_CA
)

# It is fixed, since the reviewed manifests hold it. Its key was thrown away.
THE_CA = """\
-----BEGIN CERTIFICATE-----
MIIBXTCCAQKgAwIBAgIUb/756oF820br6ZSxu+bgwT6Z6W0wCgYIKoZIzj0EAwIw
DDEKMAgGA1UEAwwBazAeFw0yOTEyMzEyMzU1MDBaFw0zOTEyMzAwMDAwMDBaMAwx
CjAIBgNVBAMMAWswWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAARlDKt6wnKqPK+h
uw1RtQSL6G+EcnkAC07SMe1PbVM7+wlhmlp3WusGSBfiwX54zQtjYm3q+x9xA1r9
b2Tkdc9Po0IwQDAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIBhjAdBgNV
HQ4EFgQUWIkoOmFOnTDRSodCWUv2IU4/4HowCgYIKoZIzj0EAwIDSQAwRgIhAMG5
dCsJnp1NsRsqGRKE0aGbHLvUgWqDL+QFZNe5Zyq7AiEA4P33sIEjJvjHR0e919vs
6drSXBjmMWPiTYKHfpmXMjc=
-----END CERTIFICATE-----
"""
_DEFAULTS = current_defaults()


@dataclass
class Rendered:
    blueprint: Blueprint
    addresses: Addresses
    leaves: Leaves
    secrets: Secrets
    files: list[Document]
    deployment: Document

    @property
    def service(self) -> Document:
        return render_service(self.blueprint, self.addresses.cluster_ip)

    @property
    def template(self) -> Document:
        template: Document = self.deployment["spec"]["template"]
        return template

    def container(self, name: str) -> Document:
        containers: list[Document] = self.template["spec"]["containers"] + self.template["spec"].get(
            "initContainers", []
        )
        return next(container for container in containers if container["name"] == name)

    def flag(self, name: str, container: str = "kube-apiserver") -> list[str]:
        """Each value that it is given."""
        pairs = (argument.partition("=") for argument in self.container(container)["args"])
        return [value for flag, _, value in pairs if flag == f"--{name}"]

    def inside(self, serving: str | None = None) -> dict[str, Document]:
        """By `kind/name`."""
        objects = render_tenant_objects(self.blueprint, self.addresses, THE_CA, serving)
        return {f"{item['kind']}/{item['metadata']['name']}": item for item in objects}

    def manifests(self) -> list[Document]:
        """All but our own Secrets."""
        dns, datastore = rule_for(ip_blocks(["10.0.0.53/32"]), 53), rule_for(ip_blocks(["10.0.0.2/32"]), 2379)
        config_maps = render_config_maps(self.blueprint, self.addresses)
        budget, routes = render_disruption_budget(self.blueprint), render_routes(self.blueprint)
        optional = (budget, *routes.values(), render_proxy_service(self.blueprint))
        return [
            self.service,
            render_network_policy(self.blueprint, egress_rules(dns, datastore, ["203.0.113.0/24"], ["10.9.0.0/16"])),
            self.deployment,
            config_maps.pop(KUBEADM_CONFIG),
            *self.files,
            *filter(None, optional),
            *config_maps.values(),
        ]


def effective(spec: Document, plan: Document | None = None) -> TenantControlPlaneSpec:
    return effective_spec(_DEFAULTS, plan or {}, TenantControlPlaneSpec.parse(spec, "spec").document(), TENANT_ID)


def render(
    spec: Document,
    leaves: Leaves | None = None,
    *,
    address: str = ADDRESS,
    load_balancer: str | None = None,
    files: Document | None = None,
    level: PodSecurity = PodSecurity.RESTRICTED,
    node_ports: dict[str, int] | None = None,
    access: StoreAccess = ETCD,
) -> Rendered:
    owner = {"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "TenantControlPlane", "name": "acme", "uid": "u"}
    storage = new_storage(access.driver.lower(), access, "t1", "u1")
    blueprint = Blueprint(TENANT_ID, "tenant-acme", "acme", effective(spec), owner, storage, level, node_ports or {})
    addresses, given = addresses_of(blueprint.spec, [address], load_balancer), Files.parse(files or {})
    leaves = refresh_leaves(leaves or {}, wanted_leaves(blueprint, addresses, IDENTITY), NOW)
    secrets = render_secrets(blueprint, addresses, Keys(IDENTITY, leaves))
    checksum = files_checksum(blueprint, given, IDENTITY.datastore_password)
    deployment = render_deployment(blueprint, render_pod_template(blueprint, addresses, secrets, checksum))
    return Rendered(blueprint, addresses, leaves, secrets, render_files(blueprint, given), deployment)
