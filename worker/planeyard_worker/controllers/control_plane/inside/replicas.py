"""Asks each replica of a tenant's API server, since each authorizes from a cache of its own.

On kine, a replica learns of another's writes only when it next polls. So an answer through the Service says nothing
about the replica that the next request reaches.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

from planeyard_core.models.merge import at_path
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import UnreachableError
from planeyard_worker.kube.pods import pod_state


def replica_urls(current: Pass) -> list[str]:
    """Returns the URLs of the pods behind the Service, or none if there is only one or the workers have no route."""
    blueprint, pods = current.blueprint, () if current.plane.cluster.is_registered else current.observed.pods
    serving = (pod for pod in pods if (state := pod_state(pod)).ready and not state.leaving)
    urls = sorted(blueprint.url(address) for pod in serving if (address := at_path(pod, "status.podIP")))
    return urls if len(urls) > 1 else []


def holds_on_every_replica(client: KubeClient, urls: Sequence[str], check: Callable[[KubeClient], object]) -> bool:
    # A pod may have gone, or the worker may have a route to Services only. Neither must keep a caller from its answer.
    with suppress(UnreachableError):
        return all(check(client.at(url)) for url in urls)
    return True
