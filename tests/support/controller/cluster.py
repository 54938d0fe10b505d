"""The part of a sandbox that runs no pod: its network, etcd, kube-apiserver, controller manager and datastores."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_sandbox import lifecycle
from planeyard_sandbox.daemons import daemons
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.startup import Startup
from planeyard_sandbox.stores import ADDABLE
from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.stores.etcd import Etcd
from planeyard_sandbox.supervisor.control import Control
from planeyard_sandbox.supervisor.process import Program
from planeyard_worker.kube import kinds
from planeyard_worker.kube.connect import management_client
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.kinds import path_of
from planeyard_worker.render.blueprint import NAME_LABEL
from tests.support.clients.rest import Json
from tests.support.sandbox.handles import ClusterHandles
from tests.support.sandbox.installation import throwaway_sandbox
from tests.support.servers.mariadb import Mariadb

MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}

# Collecting garbage less often saves a Go program a good part of its processor time.
LAZY_COLLECTOR = {"GOGC": "400"}

_STORES: dict[str, type[Store]] = {Etcd.name: Etcd, Mariadb.name: Mariadb, **ADDABLE}
# The saved tenant's namespace comes back in the next test, and with it whatever is not listed here.
_CONTENTS = (
    kinds.Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
    kinds.TENANT_CONTROL_PLANE,
    *kinds.RENDERED,
    kinds.Kind("apps/v1", "ReplicaSet", "replicasets"),
    kinds.POD,
    kinds.EVENT,
)
_CONTROLLER_FLAGS = [
    # Not the namespace controller, which waits 5 s before it empties one.
    "--controllers=deployment,replicaset,garbagecollector,horizontalpodautoscaling,serviceaccount,root-ca-cert-publisher",
    "--horizontal-pod-autoscaler-sync-period=1s",
]


class Cluster(ClusterHandles):
    def __init__(self, sandbox: Sandbox, scratch: Path) -> None:
        super().__init__(sandbox, scratch)
        self.client = management_client(sandbox.kubeconfig)
        # Its user is the one whose writes are in the audit log.
        self.planeyards_kubeconfig = sandbox.node_folder / "pki/planeyard.conf"
        self._stores: dict[str, Store] = {}

    def store(self, name: str) -> Store:
        """Started on first use."""
        if name not in self._stores:
            store = _STORES[name](self.sandbox, self.programs)
            store.env |= LAZY_COLLECTOR
            store.start(nullcontext)
            self._stores[name] = store
        return self._stores[name]

    def finish_namespaces(self) -> None:
        """Does what the namespace controller would with each that is being deleted."""
        for namespace in self.client.items(kinds.NAMESPACE, None, ""):
            if namespace["status"]["phase"] == "Terminating":
                name = namespace["metadata"]["name"]
                for kind in _CONTENTS:
                    self.client.delete(kind.path(name))
                if not self.client.items(kinds.POD, name, ""):
                    with ignoring_races():
                        self.client.call("PUT", f"{path_of(namespace)}/finalize", namespace | {"spec": {}})

    def tenant_pods(self) -> list[Json]:
        """Includes those that Kamaji has made, which bear no tenant's id."""
        pods = self.client.items(kinds.POD, None, "")
        return [pod for pod in pods if pod["metadata"].get("labels", {}).keys() & {TENANT_LABEL, NAME_LABEL}]

    def remove_pod(self, pod: Json) -> None:
        with ignoring_races():
            self.client.call("DELETE", path_of(pod), {"gracePeriodSeconds": 0})

    def empty(self) -> bool:
        """Removes what a test has made. False while some of it is left."""
        for store in self.client.items(kinds.DATASTORE, None, ""):
            with ignoring_races():
                self.client.call("PATCH", path_of(store), {"metadata": {"finalizers": None}}, headers=MERGE_PATCH)
            self.client.delete(path_of(store))
        self.client.delete(kinds.GENERATOR.path())
        own = "kubernetes.io/metadata.name notin (default,kube-system,kube-public,kube-node-lease)"
        for namespace in self.client.items(kinds.NAMESPACE, None, own):
            self.client.delete(path_of(namespace))
        for pod in self.tenant_pods():
            self.remove_pod(pod)
        self.finish_namespaces()
        return not self.client.items(kinds.NAMESPACE, None, own)


@contextmanager
def ignoring_races() -> Iterator[None]:
    """The cluster's controllers may have changed or removed an object since it was read."""
    try:
        yield
    except RefusedError as error:
        if error.status not in (404, 409):
            raise


@contextmanager
def running_cluster(scratch: Path) -> Iterator[Cluster]:
    with throwaway_sandbox("controller") as sandbox:
        with lifecycle.starting(sandbox, nullcontext) as programs:
            startup, control, listed = Startup(sandbox, programs), Control(sandbox), daemons(sandbox, programs)
            startup.namespaces()
            for name in ("etcd", "kube-apiserver"):
                control.start(replace(listed[name], env=listed[name].env | LAZY_COLLECTOR))
            # Every address of a Service becomes the node's own, so that a tenant's API server can listen on it.
            route = f"ip route add local {sandbox.addresses.services} dev lo"
            control.run(Program("services", route.split(), {"PATH": programs.path}, once=True))
            startup.install_crds()
            controllers = listed["kube-controller-manager"]
            control.start(replace(controllers, argv=[*controllers.argv, *_CONTROLLER_FLAGS]))
        yield Cluster(sandbox, scratch)
