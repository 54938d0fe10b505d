"""Notices when a tenant's admin has shut out the kubelet's probes.

They have no login, so a role or a flow schema inside the tenant decides whether they are answered. A pod that is never
ready would go on serving its open connections, with no bill and no quota. It therefore gets probes that only connect.
"""

import structlog

from planeyard_core.models.base import Document
from planeyard_core.network import host_port
from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.reconciler.draining import Port, api_server_port
from planeyard_worker.reconciler.rollout import pod_state
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.render.blueprint import Blueprint

log = structlog.get_logger(__name__)


def notice_blocked_probes(
    current: Pass, blueprint: Blueprint, ca_bundle: str, admin: KeyPair, pods: list[Document]
) -> None:
    tenant = current.tenant
    # During an operation, a pod that is not ready is most likely just starting.
    if tenant.control_plane.probes_blocked or not (
        tenant.control_plane.first_ready_at and current.operation.state.ended
    ):
        return

    def is_ready(pod: Document, login: KeyPair | None) -> bool:
        server = f"https://{host_port(pod['status']['podIP'], blueprint.port)}"
        with tenant_client(server, blueprint.service_name, ca_bundle, login) as client:
            try:
                client.under(current.lease.hold).check("/readyz")
            except KubeError:
                return False
        return True

    unready = (pod for pod in pods if not any(pod_state(pod)))
    pod = next((pod for pod in unready if api_server_port(pod) == Port.OPEN), None)
    # The admin asks twice, so that a server whose state is just changing is not taken for one that tells callers apart.
    if pod and is_ready(pod, admin) and not is_ready(pod, None) and is_ready(pod, admin):
        log.warning("a tenant refuses the kubelet's probes, and gets ones that only connect")
        current.note(probes_blocked=True)
        current.found.look_again = True
