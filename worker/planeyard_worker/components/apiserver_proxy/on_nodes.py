"""The HAProxy on each of the tenant's nodes, which is where `kubernetes.default` leads."""

from planeyard_core.models.base import Document
from planeyard_core.network import family_of, host_port
from planeyard_core.pki.certificates import certificates_in, valid_from
from planeyard_core.spec.images import HAPROXY
from planeyard_core.spec.reserved import API_SERVER, PROXY
from planeyard_worker.components.apiserver_proxy.config import COMMAND, CONFIG_FILE, FOLDER, HEAD
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses, node_proxy_of
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.probes import probe_action
from planeyard_worker.render.tenant_objects import parts
from planeyard_worker.render.volumes import read_only_mounts

# The last address that worked is kept while DNS fails, and also if only the node's /etc/hosts knows the name.
_RESOLVERS = """\
resolvers node
  parse-resolv-conf
  accepted_payload_size 4096
  timeout resolve 5s
  hold nx 20d
  hold other 20d
  hold refused 20d
  hold timeout 20d
"""
# A load balancer has an address in each zone, and the next is tried if one does not answer.
_MOST_ADDRESSES = 4


class ProxyOnNodes(Component):
    def tenant_objects(self, blueprint: Blueprint, addresses: Addresses, ca_bundle: str) -> list[Document]:
        if not (listener := node_proxy_of(blueprint, addresses)):
            return []
        config = parts.config_map(PROXY, {CONFIG_FILE: _config(blueprint, addresses, *listener), "ca.crt": ca_bundle})
        # A restart cuts the node's pods off for a moment, so a rotation causes only one: when the new CA comes.
        newest = {"data": config["data"] | {"ca.crt": max(certificates_in(ca_bundle), key=valid_from)}}
        daemon_set = parts.workload("DaemonSet", PROXY, PROXY, _pod(blueprint, *listener), newest)
        # This label has them removed once they are no longer needed, as those of an addon are.
        return [parts.labelled(item, {parts.ADDON_LABEL: PROXY}) for item in (config, daemon_set)]


def _config(blueprint: Blueprint, addresses: Addresses, address: str, port: int) -> str:
    options = f"resolvers node resolve-prefer ipv{family_of(address)} init-addr libc,none"
    if name := blueprint.proxy_hostname:
        options += f" ssl verify required ca-file {FOLDER}/ca.crt sni str({name})"
    return f"""\
{HEAD}{_RESOLVERS}listen api
  bind {host_port(address, port)}
  retries {_MOST_ADDRESSES}
  option redispatch 1
  server-template api {_MOST_ADDRESSES} {addresses.public} {options}
"""


def _pod(blueprint: Blueprint, address: str, port: int) -> Document:
    image, prefix = blueprint.images[HAPROXY], 32 if family_of(address) == 4 else 128
    # With this scope, the node never takes the address as the source of a packet that leaves it.
    add_address = {
        "name": "add-address",
        "image": image,
        "command": ["ip", "address", "replace", f"{address}/{prefix}", "scope", "host", "dev", "lo"],
        "securityContext": parts.confined("NET_ADMIN") | {"runAsNonRoot": False, "runAsUser": 0},
    }
    # The probe goes all the way to the API server, so a ready proxy shows that the node's pods can reach that.
    ((action, target),) = probe_action(blueprint, API_SERVER, port, "/livez?exclude=etcd").items()
    proxy = {
        "name": PROXY,
        "image": image,
        "command": COMMAND,
        "resources": {"requests": {"cpu": "10m", "memory": "24Mi"}},
        "readinessProbe": {action: target | {"host": address}, "periodSeconds": 10, "timeoutSeconds": 5},
        "securityContext": parts.confined(),
        "volumeMounts": read_only_mounts({FOLDER: PROXY}),
    }
    return {
        "priorityClassName": "system-node-critical",
        # A CNI plugin needs the API before any other pod has a network.
        "hostNetwork": True,
        "automountServiceAccountToken": False,
        # A stopping HAProxy takes no new connection, and would wait for every watch to end.
        "terminationGracePeriodSeconds": 1,
        "nodeSelector": parts.LINUX,
        "tolerations": [{"operator": "Exists"}],
        "initContainers": [add_address],
        "containers": [proxy],
        "volumes": [{"name": PROXY, "configMap": {"name": PROXY}}],
    }
