"""What an installation of Kamaji has on a cluster, apart from its tenants. Kamaji itself never runs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.manifests.crds import crds
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.spec.resource import API_VERSION, GROUP
from planeyard_sandbox.stores.base import Store, inline
from planeyard_sandbox.stores.postgresql import Postgresql
from planeyard_worker.kube import kinds
from planeyard_worker.kube.connect import management_client
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.kinds import kind_of, path_of
from tests.support.sandbox.handles import Handles
from tests.support.waiting import until

NAMESPACE = "kamaji-system"
_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


class Kamaji:
    def __init__(self, handles: Handles) -> None:
        self.handles, self.kubectl = handles, handles.kubectl
        self.client = management_client(handles.sandbox.kubeconfig)
        self.stores: dict[str, Store] = {}

    def create(self, manifest: Document) -> Document:
        path = kind_of(manifest).path(manifest["metadata"].get("namespace"))
        return self.client.call("POST", path, manifest, query={"fieldManager": "kamaji"})

    def install(self) -> None:
        """Its webhooks come with `stop`, since nothing answers them."""
        for ours in crds():
            self._replace_crd(_kamajis(ours))
        self.kubectl("create", "namespace", NAMESPACE)
        labels = {"app.kubernetes.io/name": "kamaji"}
        container = {"name": "manager", "image": "clastix/kamaji", "command": ["/kamaji"], "args": ["manager"]}
        # No node has this label, so no image is pulled.
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [container], "nodeSelector": {"no": "node"}}}
        spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": pod}
        self.create(_object("apps/v1", "Deployment", "kamaji", spec=spec))

    def stop(self) -> None:
        self.kubectl("scale", "deployment/kamaji", "--replicas=0", f"--namespace={NAMESPACE}")
        for kind, verb in ((kinds.MUTATING_WEBHOOKS, "mutate"), (kinds.VALIDATING_WEBHOOKS, "validate")):
            rule = {"apiGroups": [GROUP], "apiVersions": ["v1alpha1"], "operations": ["CREATE", "UPDATE"]}
            path = f"/{verb}-kamaji-clastix-io-v1alpha1-tenantcontrolplane"
            webhook = {
                "name": f"{verb[0]}tenantcontrolplane.kb.io",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "failurePolicy": "Fail",
                "clientConfig": {"service": {"name": "kamaji-webhook-service", "namespace": NAMESPACE, "path": path}},
                "rules": [rule | {"resources": ["tenantcontrolplanes", "datastores"]}],
            }
            metadata = {"name": f"kamaji-{verb}", "labels": {"app.kubernetes.io/name": "kamaji"}}
            self.create(
                {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "webhooks": [webhook]}
            )
        deployment = kinds.DEPLOYMENT.path(NAMESPACE, "kamaji")
        until(lambda: not at_path(self.client.get(deployment), "status.replicas"), "Kamaji has no pod", period=0.05)

    def webhooks(self) -> set[str]:
        both = "mutatingwebhookconfigurations,validatingwebhookconfigurations"
        return self.kubectl.names(both, "--selector=app.kubernetes.io/name=kamaji")

    def add_datastore(self, name: str, store: Store) -> None:
        """Its credentials are in a Secret. On PostgreSQL they are the superuser's, and there is no TLS."""
        spec, data = store.spec(), {}
        if store.uses_kine:
            admin = {"basicAuth": {"username": inline("postgres")}} if isinstance(store, Postgresql) else {}
            spec = merge(spec, {"tlsConfig": None}, admin)
        for path, value in DataStoreSpec.parse(spec).values().items():
            data[path], reference = value.content, {"name": name, "namespace": NAMESPACE, "keyPath": path}
            spec = merge(spec, nested(path, {"content": None, "secretReference": reference}))
        self.create(_object("v1", "Secret", name, data=data))
        metadata = {"name": name, "finalizers": [f"{GROUP}/TenantControlPlane"]}
        self.create({"apiVersion": API_VERSION, "kind": "DataStore", "metadata": metadata, "spec": spec})
        self.stores[name] = store

    def uninstall(self) -> None:
        """Leaves the cluster as it was before, wherever a test has stopped."""
        for name in self.webhooks():
            for kind in (kinds.MUTATING_WEBHOOKS, kinds.VALIDATING_WEBHOOKS):
                self.client.delete(kind.path(None, name))
        for kind in (kinds.TENANT_CONTROL_PLANE, kinds.SECRET):
            for live in self.client.items(kind, None, ""):
                if live["metadata"].get("finalizers"):
                    headers = {"Content-Type": "application/merge-patch+json"}
                    self.client.call("PATCH", path_of(live), {"metadata": {"finalizers": None}}, headers=headers)
        for ours in crds():
            self._replace_crd(ours)
        self.client.delete(kinds.NAMESPACE.path(None, NAMESPACE))

    def _replace_crd(self, crd: Document) -> None:
        def replaced() -> Document | None:
            # The server's own controllers write the status of a CRD that has just changed.
            with suppress(RefusedError):
                version = {"resourceVersion": at_path(self.client.metadata(path_of(crd)), "resourceVersion")}
                return self.client.call("PUT", path_of(crd), merge(crd, {"metadata": version}))
            return None

        until(replaced, "the CRD is replaced", period=0.05)


def _object(api_version: str, kind: str, name: str, **body: Any) -> Document:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, **body}


def _kamajis(ours: Document) -> Document:
    """Keeps the names and the subresources. Of the schema, only what a test can tell from ours is Kamaji's."""
    version = ours["spec"]["versions"][0]
    status = version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"]
    theirs = {name: {"x-kubernetes-preserve-unknown-fields": True} for name in status if name != "tenant"}
    schema = {"type": "object", "properties": {"spec": _ANYTHING, "status": {"type": "object", "properties": theirs}}}
    service = {"name": "kamaji-webhook-service", "namespace": NAMESPACE, "path": "/convert"}
    conversion = {
        "strategy": "Webhook",
        "webhook": {"clientConfig": {"service": service}, "conversionReviewVersions": ["v1"]},
    }
    annotations = {"cert-manager.io/inject-ca-from": f"{NAMESPACE}/kamaji-serving-cert"}
    spec = ours["spec"] | {"versions": [version | {"schema": {"openAPIV3Schema": schema}}], "conversion": conversion}
    return ours | {"metadata": {"name": ours["metadata"]["name"], "annotations": annotations}, "spec": spec}


@contextmanager
def installed_kamaji(handles: Handles) -> Iterator[Kamaji]:
    kamaji = Kamaji(handles)
    try:
        kamaji.install()
        yield kamaji
    finally:
        kamaji.uninstall()
