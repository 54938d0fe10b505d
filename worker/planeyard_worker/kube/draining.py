"""Tells when a pod that is being removed has served its last request, which is a second or two before it is gone."""

import socket
from enum import Enum, auto

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.spec import reserved

_CONNECT_SECONDS = 0.2


class Port(Enum):
    OPEN = auto()
    CLOSED = auto()
    UNKNOWN = auto()


def api_server_port(pod: Document) -> Port:
    """An API server closes its port only after the requests in flight have been answered."""
    probes = {container["name"]: container.get("readinessProbe") for container in pod["spec"]["containers"]}
    # It has one only if it listens on the pod's address.
    probe = probes.get(reserved.API_SERVER.container) or {}
    address, port = at_path(pod, "status.podIP"), at_path(probe, "httpGet.port") or at_path(probe, "tcpSocket.port")
    if not (address and port):
        return Port.UNKNOWN
    try:
        socket.create_connection((address, port), _CONNECT_SECONDS).close()
    except ConnectionRefusedError:
        return Port.CLOSED
    except OSError:
        return Port.UNKNOWN
    return Port.OPEN
