"""Hands out clients: one kept for each management cluster, and short-lived ones for tenants."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kubernetes import config
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject
from urllib3.connection import HTTPConnection

from planeyard_core.clusters.kubeconfig import ClusterAccess
from planeyard_core.errors import InvalidError
from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.transport import Transport
from planeyard_worker.tls import trusting

_MIB = 1024 * 1024
_CONNECT_SECONDS = 2


def management_client(kubeconfig: Path | None) -> KubeClient:
    configuration = Configuration()
    try:
        if kubeconfig:
            config.load_kube_config(str(kubeconfig), client_configuration=configuration, persist_config=False)
        else:
            config.load_incluster_config(client_configuration=configuration)
    except config.ConfigException as error:
        cause = f"cannot be used: {error}" if kubeconfig else "is required outside a cluster"
        raise InvalidError.at("PLANEYARD_KUBECONFIG", cause) from None
    configuration.keep_alive = True
    transport = Transport(partial(_dial_cluster, configuration), partial(_login, configuration))
    return KubeClient(transport, configuration.host, max_answer_bytes=64 * _MIB)


def registered_client(access: ClusterAccess) -> KubeClient:
    tls = trusting(access.ca_bundle, access.certificate)
    login = {"Authorization": f"Bearer {access.token}"} if access.token else {}
    dial = partial(_dial, tls, access.server_name or str(urlsplit(access.server).hostname), keep_alive=True)
    return KubeClient(Transport(dial, lambda: login), access.server, max_answer_bytes=64 * _MIB)


def served_certificate(address: str, port: int, server_name: str, ca_bundle: str) -> bytes | None:
    """Returns in DER the certificate that a tenant shows at this address. It raises OSError if none does."""
    with (
        socket.create_connection((address, port), _CONNECT_SECONDS) as plain,
        trusting(ca_bundle, None).wrap_socket(plain, server_hostname=server_name) as secured,
    ):
        return secured.getpeercert(binary_form=True)


@contextmanager
def tenant_client(
    server: str, server_name: str, ca_bundle: str, login: KeyPair | None, budget_seconds: float = 10
) -> Iterator[KubeClient]:
    """Dials `server`, never through a proxy, and checks its certificate against `server_name`.

    The budget keeps a tenant that is slow on every call, yet never too slow, from holding a worker.
    """
    with closing(Transport(partial(_dial, trusting(ca_bundle, login), server_name))) as transport:
        yield KubeClient(transport, server, 4 * _MIB, budget_seconds)


def _dial_cluster(configuration: Configuration, server: str) -> socket.socket:
    """Lets the `kubernetes` client connect, since it knows the kubeconfig's proxy and TLS settings.

    urllib3 has no public way to take a connection from a pool without sending a request.
    """
    pool: Any = RESTClientObject(configuration).pool_manager.connection_from_url(server)
    connection = pool._new_conn()
    connection.timeout = _CONNECT_SECONDS
    if pool.proxy:
        pool._prepare_proxy(connection)
    if connection.is_closed:
        connection.connect()
    connected: socket.socket = connection.sock
    return connected


def _login(configuration: Configuration) -> dict[str, str]:
    """Reads the credentials for each request, because the in-cluster token rotates."""
    logins: Any = configuration.auth_settings()
    return {login["key"]: login["value"].strip() for login in logins.values() if login["value"]}


def _dial(tls: ssl.SSLContext, server_name: str, server: str, *, keep_alive: bool = False) -> socket.socket:
    url = urlsplit(server)
    connection = HTTPConnection(str(url.hostname), url.port or 443, timeout=_CONNECT_SECONDS)
    connection.connect()
    if keep_alive:
        # A watch can be silent for minutes, and a gateway between two networks would forget its connection.
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in ((socket.TCP_KEEPIDLE, 30), (socket.TCP_KEEPINTVL, 10), (socket.TCP_KEEPCNT, 3)):
            connection.sock.setsockopt(socket.IPPROTO_TCP, option, value)
    return tls.wrap_socket(connection.sock, server_hostname=server_name)
