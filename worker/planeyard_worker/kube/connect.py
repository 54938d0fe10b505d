"""Hands out clients: one kept for the management cluster, and short-lived ones for tenants."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kubernetes import config
from kubernetes.client import Configuration

from planeyard_core.errors import InvalidError
from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.transport import DirectTransport, KubeconfigTransport
from planeyard_worker.tls import trusting

_MIB = 1024 * 1024


def management_client(kubeconfig: Path | None, connections: int) -> KubeClient:
    configuration = Configuration(connection_pool_maxsize=connections)
    try:
        if kubeconfig:
            config.load_kube_config(str(kubeconfig), client_configuration=configuration, persist_config=False)
        else:
            config.load_incluster_config(client_configuration=configuration)
    except config.ConfigException as error:
        cause = f"cannot be used: {error}" if kubeconfig else "is required outside a cluster"
        raise InvalidError.at("PLANEYARD_KUBECONFIG", cause) from None
    configuration.keep_alive = True
    return KubeClient(KubeconfigTransport(configuration), configuration.host, max_answer_bytes=64 * _MIB)


@contextmanager
def tenant_client(
    server: str, server_name: str, ca_bundle: str, login: KeyPair | None, budget_seconds: float = 10
) -> Iterator[KubeClient]:
    """Dials `server`, never through a proxy, and checks its certificate against `server_name`.

    The budget keeps a tenant that is slow on every call, yet never too slow, from holding a worker.
    """
    with closing(DirectTransport(trusting(ca_bundle, login), server_name)) as transport:
        yield KubeClient(transport, server, 4 * _MIB, budget_seconds)
