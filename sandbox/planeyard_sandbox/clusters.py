"""Carries out `planeyard sandbox add-cluster` and `remove-cluster`, and boots such a cluster again after a restart.

It is a machine of its own. Nothing has a route to its pods or Services, as with a cluster in another region.
"""

import os
import signal
from typing import Any

import httpx

from planeyard_core.clusters.schemas import ClusterCreate
from planeyard_core.platform.database import utc_now
from planeyard_sandbox.api import api_client, body_of
from planeyard_sandbox.daemons import cluster_daemons, daemons, image_watch
from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.gateway import gateway_settings, start_gateway
from planeyard_sandbox.layout import MAX_ADDED_CLUSTERS, AddedCluster, Sandbox
from planeyard_sandbox.node.config import write_config
from planeyard_sandbox.node.pki import ensure_pki
from planeyard_sandbox.node.readiness import is_node_ready, kubectl_output
from planeyard_sandbox.programs.cache import Programs, Progress
from planeyard_sandbox.shell import eventually, locked
from planeyard_sandbox.supervisor.control import Control
from planeyard_sandbox.supervisor.guest import Guest

_FIRST_STARTED = ("etcd", "kube-apiserver", "containerd")


def add_cluster(sandbox: Sandbox, name: str, region: str | None, progress: Progress) -> Sandbox:
    """It can be repeated, which also starts a cluster that has been killed."""
    os.umask(0o022)
    # This refuses a name that Planeyard would, before anything is made.
    ClusterCreate.parse({"name": name, "region": region, "kubeconfig": "-"})
    with locked(sandbox.folder / "lock"), api_client(sandbox) as api:
        state = sandbox.at(None).state
        if (cluster := next((one for one in state.clusters if one.name == name), None)) is None:
            free = set(range(1, MAX_ADDED_CLUSTERS + 1)) - {one.number for one in state.clusters}
            if not free or len(name) > 40 or api.get(f"/clusters/{name}").is_success:
                raise SandboxError(
                    f"A sandbox takes {MAX_ADDED_CLUSTERS} more clusters, with new names of up to 40 characters."
                )
            state.clusters.append(cluster := AddedCluster(name=name, number=min(free)))
            sandbox.save(state)
        boot_cluster(place := sandbox.at(cluster), Programs.locate(), progress)
        with progress(f"Registering the cluster {name}"):
            _register(api, place, name, region)
    return place


def boot_cluster(place: Sandbox, programs: Programs, progress: Progress) -> None:
    guest, env, began = guest_of(place, programs), {"PATH": programs.path}, utc_now()
    with progress(f"Starting the management cluster at {place.addresses.node}"):
        if not guest.runs:
            place.node_folder.mkdir(exist_ok=True)
            ensure_pki(place)
            write_config(place, programs)
            guest.boot()
        listed = cluster_daemons(place, programs)
        for program in (program for program in listed if program.name in _FIRST_STARTED):
            guest.inside.start(program)
        # It gets whatever the first cluster has been given.
        for mark in place.folder.glob("imported-*"):
            if (images := programs.cache / mark.name.removeprefix("imported-")).exists():
                guest.inside.import_images(images, env)
        guest.inside.wait_until("kube-apiserver", lambda: kubectl_output(place, programs, "get", "--raw=/readyz"))
        for program in listed:
            guest.inside.start(program)
        Control(place).start(image_watch(place))
        guest.inside.wait_until("kubelet", lambda: is_node_ready(place, programs, began))
    if place.state.has_gateway:
        start_gateway(place, programs, progress)
    Control(place).start(daemons(place.at(None), programs)["dns"])


def guest_of(place: Sandbox, programs: Programs) -> Guest:
    return Guest(place, place.node_name, place.addresses.node, {"PATH": programs.path})


def _register(api: httpx.Client, place: Sandbox, name: str, region: str | None) -> None:
    if api.get(f"/clusters/{name}").is_error:
        request = {
            "name": name,
            "region": region,
            "kubeconfig": (place.node_folder / "pki/planeyard.conf").read_text(),
            "dataStores": [store["name"] for store in body_of(api.get("/datastores"))["items"]],
            "serviceType": "NodePort",
            "nodePortAddress": place.addresses.node,
            "gateway": gateway_settings(place) if place.state.has_gateway else None,
            # Its node enforces no NetworkPolicy.
            "unisolated": True,
        }
        body_of(api.post("/clusters", json=request))

    def status() -> Any:
        return body_of(api.get(f"/clusters/{name}"))["status"]

    if not eventually(lambda: status()["ready"], 60):
        raise SandboxError(f"The cluster {name} is not ready: {status()['message']}")


def remove_cluster(sandbox: Sandbox, name: str) -> None:
    """Erases the machine, whatever runs on it. Planeyard is not told, so it takes the cluster for lost."""
    with locked(sandbox.folder / "lock"):
        state = sandbox.at(None).state
        if (cluster := next((one for one in state.clusters if one.name == name), None)) is None:
            known = ", ".join(one.name for one in state.clusters) or "none"
            raise SandboxError(f"No cluster named '{name}' has been added. There are: {known}.")
        place = sandbox.at(cluster)
        Control(sandbox).stop(image_watch(place).name, signal.SIGKILL)
        guest_of(place, Programs.locate()).remove()
        state.clusters.remove(cluster)
        sandbox.save(state)
