"""Notices when a tenant's admin has shut out the kubelet's probes.

They have no login, so a role or a flow schema inside the tenant decides whether they are answered. A pod that is never
ready would go on serving its open connections, with no bill and no quota. It therefore gets probes that only connect.
"""

import re

import structlog

from planeyard_core.models.base import Document
from planeyard_core.network import host_port
from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.controllers.control_plane.state import LOOK_AGAIN, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.draining import Port, api_server_port
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.pods import pod_state
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.runtime.result import DONE, Result

log = structlog.get_logger(__name__)

_REFUSED = re.compile("Readiness probe failed: HTTP probe failed with statuscode: (401|403|429)")
_OFTEN = 15


def detect_blocked_probes(current: Pass) -> Result:
    plane, observed = current.plane, current.observed
    # During an operation, a pod that is not ready is most likely just starting.
    is_suspect = observed.wants_pods and not observed.is_rolled_out and not current.is_operation_under_way
    if plane.probes_blocked or not (is_suspect and plane.first_ready_at):
        return DONE
    unready = [pod for pod in observed.pods if not any(pod_state(pod))]
    is_blocked = _kubelet_is_refused if plane.cluster.is_registered else _answers_only_the_admin
    if unready and not plane.is_rehearsal and is_blocked(current, unready):
        log.warning("a tenant refuses the kubelet's probes, and gets ones that only connect")
        current.note(probes_blocked=True)
        return LOOK_AGAIN
    return DONE


def _kubelet_is_refused(current: Pass, unready: list[Document]) -> bool:
    """The workers have no route to the pods of a registered cluster, so they go by what its kubelet reports."""
    fields = f"involvedObject.uid={unready[0]['metadata']['uid']},reason=Unhealthy"
    client = current.context.clusters.guarded_client(current.plane.cluster, current.lease.renew)
    events = client.call("GET", kinds.EVENT.path(current.plane.namespace), query={"fieldSelector": fields})["items"]
    # An API server that is starting refuses a probe or two as well, until it has read its roles.
    return any(_REFUSED.match(event.get("message", "")) and event.get("count", 1) >= _OFTEN for event in events)


def _answers_only_the_admin(current: Pass, unready: list[Document]) -> bool:
    blueprint = current.blueprint
    ca_bundle, admin = current.keys.identity.ca_bundle, current.keys.leaves[LeafName.SUPER_ADMIN].pair

    def is_ready(pod: Document, login: KeyPair | None) -> bool:
        server = f"https://{host_port(pod['status']['podIP'], blueprint.port)}"
        with tenant_client(server, blueprint.service_name, ca_bundle, login) as client:
            try:
                client.with_lease(current.lease.renew).check("/readyz")
            except KubeError:
                return False
        return True

    pod = next((pod for pod in unready if api_server_port(pod) == Port.OPEN), None)
    # Ask as the admin before and after, so that a server whose state is changing is not taken for a blocked one.
    return bool(pod and is_ready(pod, admin) and not is_ready(pod, None) and is_ready(pod, admin))
