"""Writes the status of the tenants' pods, since no kubelet does.

A pass goes on into a tenant whose pod is ready. So a pod is called ready only once a real kube-apiserver answers at the
tenant's Service. A tenant's pods share that process. A start costs seconds, so when the last pod goes the process is
frozen, and it is thawed if the next pod has the same arguments and files.
"""

import signal
from collections.abc import Callable

from planeyard_core.platform.database import utc_now
from planeyard_core.spec import reserved
from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_sandbox.layout import NODE_NAME
from planeyard_worker.kube.kinds import path_of
from planeyard_worker.kube.pods import pod_state
from planeyard_worker.render.blueprint import NAME_LABEL
from tests.support.clients.rest import Json
from tests.support.controller.cluster import MERGE_PATCH, Cluster, ignoring_races
from tests.support.controller.control_plane import ControlPlane


class Pods:
    def __init__(self, cluster: Cluster, control_planes: dict[str, ControlPlane]) -> None:
        """`control_planes` is by tenant id, and may outlive this object."""
        self.containers = {reserved.KINE, reserved.API_SERVER.container}
        # The status to write for a pod that is not to run.
        self.fault_of: Callable[[Json], Json | None] = lambda _: None
        self._cluster, self._client = cluster, cluster.client
        self._control_planes = control_planes
        self._served: set[str] = set()

    def sync(self) -> None:
        pods = [(pod, pod_state(pod)) for pod in self._cluster.tenant_pods()]
        served = {_tenant_of(pod) for pod, state in pods if state.ready and not state.leaving}
        # A pod goes only after its processes can write no more, which is what a move relies on.
        for tenant_id in self._served - served:
            self._control_planes[tenant_id].send(signal.SIGSTOP)
        self._served &= served
        for pod, state in pods:
            with ignoring_races():
                if state.leaving:
                    self._cluster.remove_pod(pod)
                elif not (state.ready or state.fault):
                    self._run(pod)

    def _run(self, pod: Json) -> None:
        if "nodeName" not in pod["spec"]:
            binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": NODE_NAME}}
            self._client.call("POST", f"{path_of(pod)}/binding", binding)
        if not (fault := self.fault_of(pod)):
            # The process of a pod that Kamaji has made is in the way, since it has the Service's address.
            if _tenant_of(pod) != _place_of(pod) and (kamajis := self._control_planes.get(_place_of(pod))):
                kamajis.stop()
            self._serve(_tenant_of(pod), ControlPlane(self._cluster, pod, self.containers))
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": utc_now().isoformat()}
        status = fault or {"phase": "Running", "conditions": [ready]}
        self._client.call("PATCH", f"{path_of(pod)}/status", {"status": status}, headers=MERGE_PATCH)

    def _serve(self, tenant_id: str, wanted: ControlPlane) -> None:
        present = self._control_planes.get(tenant_id)
        if present and present.is_same_as(wanted):
            present.send(signal.SIGCONT)
        else:
            if present:
                present.stop()
            self._control_planes[tenant_id] = wanted
            wanted.start()
        self._control_planes[tenant_id].wait_until_ready()
        self._served.add(tenant_id)


def _tenant_of(pod: Json) -> str:
    return str(pod["metadata"]["labels"].get(TENANT_LABEL) or _place_of(pod))


def _place_of(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['labels'].get(NAME_LABEL)}"


def image_missing(pod: Json) -> Json | None:
    """For `Pods.fault_of`: what a kubelet reports of a pod that has an image with `missing` in its name."""
    for place, key in (("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")):
        for container in pod["spec"].get(place, ()):
            if "missing" in container["image"]:
                state = {"state": {"waiting": {"reason": "ErrImagePull"}}, "ready": False, "restartCount": 0}
                return {key: [{"name": container["name"], "image": container["image"], "imageID": "", **state}]}
    return None
