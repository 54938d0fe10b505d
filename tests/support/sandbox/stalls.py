"""A datastore that stands still, and whether a tenant's controllers are at work."""

import signal
import time
from uuid import uuid4

import httpx

from tests.support.clients.rest import Json
from tests.support.sandbox.handles import Handles
from tests.support.specs import BUSYBOX
from tests.support.waiting import until

STALL_SECONDS = 60


def stall(installation: Handles, daemon: str) -> None:
    installation.control.send(daemon, signal.SIGSTOP)
    try:
        # The length of the fault is what is being tried, so there is no condition to wait on.
        time.sleep(STALL_SECONDS)
    finally:
        installation.control.send(daemon, signal.SIGCONT)


def restarts(installation: Handles, tenant: Json) -> dict[str, int]:
    (pod,) = installation.beside(tenant).items("pods")
    statuses = (*pod["status"].get("initContainerStatuses", ()), *pod["status"]["containerStatuses"])
    return {status["name"]: status["restartCount"] for status in statuses if status["restartCount"]}


def wait_for_controllers(client: httpx.Client, seconds: float) -> None:
    """A pod needs the service account that the controller manager makes, and then the scheduler looks for its node."""
    namespace = f"probe-{uuid4().hex[:8]}"
    pods = f"/api/v1/namespaces/{namespace}/pods"
    pod = {"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": BUSYBOX}]}}
    client.post("/api/v1/namespaces", json={"metadata": {"name": namespace}}).raise_for_status()

    def has_an_answer() -> bool:
        client.post(pods, json=pod)
        return "PodScheduled" in client.get(f"{pods}/a").text

    until(has_an_answer, "the controller manager and the scheduler are at work", seconds, sparing=False)
    client.delete(f"/api/v1/namespaces/{namespace}").raise_for_status()
