"""Renders kube-apiserver. It is exposed to the network, so it gets no CA key."""

import hashlib
import json
from ipaddress import ip_network

from planeyard_core.models.base import Document
from planeyard_core.network import family_of
from planeyard_core.pki.certificates import Subject
from planeyard_core.pki.identity import UNENCRYPTED, Identity, Keys
from planeyard_core.spec import reserved
from planeyard_core.spec.arguments import audit_log_folder, flag_values, parse_flags
from planeyard_core.spec.reserved import EGRESS_FOLDER, PKI_FOLDER
from planeyard_core.spec.upstream.node_config_types import MINORS
from planeyard_worker.components.apiserver_config import config_files, config_flags
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses, node_proxy_of
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import CLIENTS, IssuerAndSubject, LeafName
from planeyard_worker.render.containers import CA_MOUNTS, program_container
from planeyard_worker.render.draining import DELAY_FLAG, drain_seconds
from planeyard_worker.render.flags import REQUEST_HEADERS, join_flags
from planeyard_worker.render.secrets import Part, Secrets, certificate_secret, secret
from planeyard_worker.render.tenant_objects import parts
from planeyard_worker.render.volumes import datastore_files, projected_volume, read_only_mounts, secret_files

_USUAL_ISSUER = "https://kubernetes.default.svc.cluster.local"
# No such version is on offer, but a tenant that was adopted from Kamaji may run one.
_ADDED_IN = {"shutdown-send-retry-after": 23, "shutdown-watch-termination-grace-period": 27}
_CERTIFICATES = {
    Part.API_SERVER: LeafName.API_SERVER,
    Part.KUBELET_CLIENT: LeafName.KUBELET_CLIENT,
    Part.FRONT_PROXY_CLIENT: LeafName.FRONT_PROXY_CLIENT,
}


class ApiServer(Component):
    def certificates(
        self, blueprint: Blueprint, addresses: Addresses, identity: Identity
    ) -> dict[str, IssuerAndSubject]:
        server = Subject("kube-apiserver", server_names=_server_names(blueprint, addresses), client=False)
        return {
            LeafName.API_SERVER: (identity.issuer, server),
            LeafName.KUBELET_CLIENT: (identity.issuer, CLIENTS[LeafName.KUBELET_CLIENT]),
            LeafName.FRONT_PROXY_CLIENT: (identity.front_proxy_cas[0], Subject("front-proxy-client")),
        }

    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        secrets = secret(blueprint, Part.ENCRYPTION_CONFIG, {"encryption.yaml": _encryption_config(keys.identity)})
        for part, leaf in _CERTIFICATES.items():
            secrets |= certificate_secret(blueprint, part, leaf, keys.leaves[leaf])
        return secrets

    def containers(self, blueprint: Blueprint, addresses: Addresses) -> list[Document]:
        mounts = read_only_mounts({PKI_FOLDER: reserved.PKI_VOLUME} | CA_MOUNTS)
        if blueprint.storage.uses_kine:
            mounts.append({"name": reserved.KINE_SOCKET_VOLUME, "mountPath": reserved.KINE_SOCKET_FOLDER})
        if blueprint.spec.konnectivity or blueprint.is_rehearsal:
            mounts += read_only_mounts({EGRESS_FOLDER: reserved.EGRESS_VOLUME})
        if blueprint.spec.konnectivity:
            mounts.append(
                {"name": reserved.KONNECTIVITY_SOCKET_VOLUME, "mountPath": reserved.KONNECTIVITY_SOCKET_FOLDER}
            )
        if folder := audit_log_folder(blueprint.spec.control_plane.deployment):
            mounts.append({"name": reserved.AUDIT_LOG_VOLUME, "mountPath": folder})
        return [program_container(blueprint, reserved.API_SERVER, _arguments(blueprint, addresses), mounts)]

    def volumes(self, blueprint: Blueprint) -> list[Document]:
        files = [
            secret_files(blueprint, Part.CA, "ca.crt"),
            secret_files(blueprint, Part.FRONT_PROXY_CA, "front-proxy-ca.crt"),
            secret_files(blueprint, Part.SERVICE_ACCOUNT, "sa.pub", "sa.key"),
            *(secret_files(blueprint, part, f"{leaf}.crt", f"{leaf}.key") for part, leaf in _CERTIFICATES.items()),
            secret_files(blueprint, Part.ENCRYPTION_CONFIG, "encryption.yaml"),
            config_files(blueprint),
        ]
        if not blueprint.storage.uses_kine:
            files.append(datastore_files(blueprint, folder="etcd/"))
        volumes = [projected_volume(reserved.PKI_VOLUME, *files)]
        if audit_log_folder(blueprint.spec.control_plane.deployment):
            volumes.append({"name": reserved.AUDIT_LOG_VOLUME, "emptyDir": {}})
        return volumes

    def tenant_objects(self, blueprint: Blueprint, addresses: Addresses, ca_bundle: str) -> list[Document]:
        proxy = None if addresses.is_proxy_pending else node_proxy_of(blueprint, addresses)
        return _endpoints(*proxy or (addresses.advertised, blueprint.port))


def _arguments(blueprint: Blueprint, addresses: Addresses) -> list[str]:
    spec, storage = blueprint.spec, blueprint.storage
    network, deployment = spec.network_profile, spec.control_plane.deployment
    issuer, given = (
        f"https://kubernetes.default.svc.{network.cluster_domain}",
        flag_values(deployment.extra_args.api_server),
    )
    flags = {
        "advertise-address": addresses.advertised,
        "secure-port": str(network.port),
        # Replicas share one address, so one that stops would take it out of `kubernetes.default` for all.
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": ",".join(network.service_cidrs),
        "allow-privileged": "true",
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": ",".join(_admission_plugins(blueprint)),
        "enable-bootstrap-token-auth": "true",
        "client-ca-file": f"{PKI_FOLDER}/ca.crt",
        "tls-cert-file": f"{PKI_FOLDER}/apiserver.crt",
        "tls-private-key-file": f"{PKI_FOLDER}/apiserver.key",
        "kubelet-client-certificate": f"{PKI_FOLDER}/apiserver-kubelet-client.crt",
        "kubelet-client-key": f"{PKI_FOLDER}/apiserver-kubelet-client.key",
        "kubelet-preferred-address-types": ",".join(spec.kubernetes.kubelet.preferred_address_types),
        "proxy-client-cert-file": f"{PKI_FOLDER}/front-proxy-client.crt",
        "proxy-client-key-file": f"{PKI_FOLDER}/front-proxy-client.key",
        **REQUEST_HEADERS,
        "service-account-issuer": issuer,
        "service-account-key-file": f"{PKI_FOLDER}/sa.pub",
        "service-account-signing-key-file": f"{PKI_FOLDER}/sa.key",
        "encryption-provider-config": f"{PKI_FOLDER}/encryption.yaml",
        **config_flags(blueprint),
        **storage.api_server_flags(),
        "etcd-compaction-interval": storage.compaction_interval,
        # Serve until whatever leads here has forgotten this pod, then end watches instead of waiting for them.
        DELAY_FLAG: f"{drain_seconds(blueprint)}s",
        "shutdown-send-retry-after": "true",
        "shutdown-watch-termination-grace-period": "1s",
    }
    for flag, first_minor in _ADDED_IN.items():
        if spec.kubernetes.minor < first_minor:
            del flags[flag]
    if "authorization-config" in given:
        del flags["authorization-mode"]
    if node_proxy_of(blueprint, addresses):
        # By default this names the advertised address, which the tenant's pods cannot reach.
        flags["service-account-jwks-uri"] = f"{issuer}/openid/v1/jwks"
    if spec.konnectivity:
        flags["egress-selector-config-file"] = f"{EGRESS_FOLDER}/{reserved.EGRESS_FILE}"
    if audit_log_folder(deployment):
        # The log is on the node's disk, and by default every old file of it is kept.
        flags |= {"audit-log-maxsize": "100", "audit-log-maxbackup": "2"}
    # The first issuer signs, and the tokens of the others are taken too. Tokens that pods hold may name the usual one.
    is_own_issuer = issuer != _USUAL_ISSUER and "service-account-issuer" not in given
    also = [f"--service-account-issuer={_USUAL_ISSUER}"] if is_own_issuer else []
    if blueprint.is_rehearsal:
        # It comes last, so that it overrules the spec's own.
        also.append(f"--egress-selector-config-file={EGRESS_FOLDER}/{reserved.EGRESS_FILE}")
    return _own_gates(blueprint) + join_flags(flags, deployment.extra_args.api_server) + also


def _own_gates(blueprint: Blueprint) -> list[str]:
    """With WatchList, a watch that names no resourceVersion fails after 3 s if the datastore cannot report progress.

    The flag can be repeated, so the spec's own gates come on top of this one. A newer version may not have the gate.
    """
    is_needed = blueprint.lacks_watch_progress and blueprint.spec.kubernetes.minor in MINORS
    return ["--feature-gates=WatchList=false"] if is_needed else []


def _admission_plugins(blueprint: Blueprint) -> list[str]:
    """Lists the plugins to enable. The API server does not start if a plugin is both enabled and disabled."""
    given = parse_flags(blueprint.spec.control_plane.deployment.extra_args.api_server)
    lists = (flag.value or "" for flag in given if flag.name == "disable-admission-plugins")
    disabled = {name for names in lists for name in names.split(",")}
    wanted = dict.fromkeys([*blueprint.spec.kubernetes.admission_controllers, "NodeRestriction"])
    return [name for name in wanted if name not in disabled]


def _server_names(blueprint: Blueprint, addresses: Addresses) -> tuple[str, ...]:
    network = blueprint.spec.network_profile
    names = {
        "localhost",
        "127.0.0.1",
        blueprint.name,
        blueprint.service_name,
        f"{blueprint.service_name}.cluster.local",
        "kubernetes",
        "kubernetes.default",
        "kubernetes.default.svc",
        f"kubernetes.default.svc.{network.cluster_domain}",
        str(ip_network(network.service_cidr)[1]),
        addresses.cluster_ip,
        addresses.host,
        addresses.advertised,
        addresses.public_host,
        *network.cert_sans,
    }
    return tuple(sorted(names))


def _encryption_config(identity: Identity) -> str:
    # aesgcm is not used: it binds a value to its key path, which a move to another datastore changes.
    keys = [
        {"name": hashlib.sha256(key.encode()).hexdigest()[:8], "secret": key} for key in identity.encryption_keys if key
    ]
    providers: list[Document] = [{"secretbox": {"keys": keys}}]
    if UNENCRYPTED in identity.encryption_keys:
        providers.insert(0 if identity.writes_unencrypted else 1, {"identity": {}})
    resources = [{"resources": ["secrets"], "providers": providers}]
    return json.dumps(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}
    )


def _endpoints(address: str, port: int) -> list[Document]:
    """Says where the tenant's own `kubernetes` Service leads, since the API server's reconciler for that is off."""
    ports = [{"name": "https", "port": port, "protocol": "TCP"}]
    subsets = [{"addresses": [{"ip": address}], "ports": ports}]
    endpoints = parts.manifest("v1", "Endpoints", "kubernetes", parts.DEFAULT, subsets=subsets)
    endpoint_slice = parts.manifest(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        "kubernetes",
        parts.DEFAULT,
        addressType=f"IPv{family_of(address)}",
        endpoints=[{"addresses": [address], "conditions": {"ready": True}}],
        ports=ports,
    )
    return [
        parts.labelled(endpoints, {"endpointslice.kubernetes.io/skip-mirror": "true"}),
        parts.labelled(endpoint_slice, {"kubernetes.io/service-name": "kubernetes"}),
    ]
