"""The HAProxy in the control plane's pod. It unwraps what the nodes' proxies send, and stands before konnectivity."""

from planeyard_core.models.base import Document
from planeyard_core.network import family_of
from planeyard_core.pki.certificates import Subject
from planeyard_core.pki.identity import Identity, Keys
from planeyard_core.spec import reserved
from planeyard_core.spec.images import HAPROXY
from planeyard_core.spec.security import socket_server_context
from planeyard_worker.components.apiserver_proxy.config import COMMAND, CONFIG_FILE, FOLDER, HEAD
from planeyard_worker.components.component import Component
from planeyard_worker.components.konnectivity.server import EGRESS_SOCKET, SOCKET_BEHIND_PROXY
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import IssuerAndSubject, LeafName
from planeyard_worker.render.draining import outlasting_the_drain
from planeyard_worker.render.secrets import Part, Secrets, secret
from planeyard_worker.render.volumes import projected_volume, read_only_mounts, secret_files

_ANNOTATION = "planeyard.io/apiserver-proxy"
_PAIR_FILE = "tls.pem"
# Agents can reach a pod only once it is ready, so for a moment it serves without a tunnel, and konnectivity's server
# would fail each webhook call and each `kubectl exec`. If its socket is closed instead, the API server dials again.
# That ends after a minute, since in a tenant with no agent at all each such call would then wait for its timeout.
_TUNNEL = f"""\
  set-var proc.started date()
listen tunnel
  bind unix@{EGRESS_SOCKET} mode 600
  tcp-request content reject if {{ date(),sub(proc.started) lt 60 }} {{ nbsrv(agents) eq 0 }}
  server konnectivity unix@{SOCKET_BEHIND_PROXY}
backend agents
  option httpchk GET /readyz
  server konnectivity 127.0.0.1:{reserved.KONNECTIVITY_HEALTH_PORT} check inter 2s downinter 500ms rise 1 fall 2
"""


class ProxySidecar(Component):
    def is_enabled(self, blueprint: Blueprint) -> bool:
        return blueprint.may_use_haproxy and bool(blueprint.spec.konnectivity or blueprint.proxy_hostname)

    def certificates(
        self, blueprint: Blueprint, addresses: Addresses, identity: Identity
    ) -> dict[str, IssuerAndSubject]:
        if not (name := blueprint.proxy_hostname):
            return {}
        return {LeafName.PROXY: (identity.issuer, Subject(reserved.PROXY, server_names=(name,), client=False))}

    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        if not blueprint.proxy_hostname:
            return {}
        pair = keys.leaves[LeafName.PROXY].pair
        return secret(blueprint, Part.PROXY_CERTIFICATE, {_PAIR_FILE: pair.certificate + pair.private_key})

    def pod_annotations(self, blueprint: Blueprint, addresses: Addresses) -> dict[str, str]:
        """The configuration is part of the pod, so that old pods keep theirs during a rollout."""
        config = HEAD + (_TUNNEL if blueprint.spec.konnectivity else "")
        if blueprint.proxy_hostname:
            everywhere = f":{reserved.PROXY_PORT}"
            listener = everywhere if family_of(addresses.cluster_ip) == 4 else f"::{everywhere} v4v6"
            config += f"listen unwrap\n  bind {listener} ssl crt {FOLDER}/{_PAIR_FILE}\n"
            config += f"  server api 127.0.0.1:{blueprint.port}\n"
        return {_ANNOTATION: config}

    def containers(self, blueprint: Blueprint, addresses: Addresses) -> list[Document]:
        deployment, mounts = blueprint.spec.control_plane.deployment, read_only_mounts({FOLDER: reserved.PROXY_VOLUME})
        if blueprint.spec.konnectivity:
            mounts.append(
                {"name": reserved.KONNECTIVITY_SOCKET_VOLUME, "mountPath": reserved.KONNECTIVITY_SOCKET_FOLDER}
            )
        resources = deployment.resources.api_server_proxy
        container = {
            "name": reserved.PROXY,
            "image": blueprint.images[HAPROXY],
            "command": COMMAND,
            "volumeMounts": mounts,
            "lifecycle": outlasting_the_drain(blueprint),
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": socket_server_context(deployment, None),
        }
        return [container | ({"resources": resources} if resources else {})]

    def volumes(self, blueprint: Blueprint) -> list[Document]:
        config = {"path": CONFIG_FILE, "fieldRef": {"fieldPath": f"metadata.annotations['{_ANNOTATION}']"}}
        pair = [secret_files(blueprint, Part.PROXY_CERTIFICATE, _PAIR_FILE)] if blueprint.proxy_hostname else []
        return [projected_volume(reserved.PROXY_VOLUME, {"downwardAPI": {"items": [config]}}, *pair)]
