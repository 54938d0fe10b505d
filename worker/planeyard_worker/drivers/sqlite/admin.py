"""A tenant on SQLite: a folder on a volume of its own pod.

A claim dies with its namespace, so the volume behind one of ours is set to be retained, and is labelled so that it
can be found again.
"""

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.spec import SqliteSettings
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_worker.drivers import errors
from planeyard_worker.drivers.admin import Admin, TenantStorage
from planeyard_worker.drivers.sqlite.rendering import claim_name, render_claim, render_eraser
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.kinds import path_of
from planeyard_worker.render.blueprint import Blueprint, tenant_of, tenant_selector

_FORMER_POLICY = "planeyard.io/reclaim-policy"
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


class SqliteAdmin(Admin):
    def __init__(self, access: StoreAccess) -> None:
        super().__init__(access)
        self._settings = settings = access.sqlite or SqliteSettings()
        self._makes_claims = not (settings.ephemeral or settings.existing_claim)

    def check(self) -> None:
        """Does nothing, since there is no server."""

    def check_cluster(self, cluster: Applier) -> None:
        if not self._makes_claims:
            return
        wanted, classes = (
            self._settings.storage_class_name,
            cluster.items(kinds.STORAGE_CLASS, None, ""),
        )
        marks = (found["metadata"].get("annotations", {}).get(_DEFAULT_CLASS) for found in classes.values())
        if wanted not in classes if wanted else "true" not in marks:
            lacks = f"the StorageClass {wanted}" if wanted else "a default StorageClass"
            message = f"The management cluster lacks {lacks}. Make it, or set spec.sqlite.storageClassName."
            raise errors.DataStoreError("StorageClassMissing", message)

    def occupied(self, storage: TenantStorage) -> list[str]:
        """Finds nothing, since a folder's name always includes the tenant's id."""
        return []

    def provision(self, storage: TenantStorage) -> None:
        if self._settings.ephemeral:
            return
        cluster, tenant = _place_of(storage)
        claim = _claim(cluster, tenant)
        if claim is None and not self._makes_claims:
            message = f"Create the PersistentVolumeClaim {claim_name(tenant)} in the namespace {tenant.namespace}."
            raise errors.DataStoreError("ClaimMissing", message)
        if claim is None:
            volume = next(iter(_volumes(cluster, tenant)), None)
            if volume is None and storage.has_served:
                raise errors.missing(storage.name)
            if volume and at_path(volume, "spec.claimRef.uid"):
                cluster.patch(volume, {"spec": {"claimRef": {"uid": None, "resourceVersion": None}}})
            # The claim is never applied again, since most of it cannot be changed.
            cluster.apply_over(render_claim(tenant, volume), None)
        elif self._makes_claims and (name := claim["spec"].get("volumeName")):
            _retain(cluster, tenant, name)

    def verify(self, storage: TenantStorage) -> None:
        """Does nothing, since there is no login."""

    def try_as_tenant(self, storage: TenantStorage) -> None:
        """Does nothing, since there is no server and no login."""

    def measure(self, storage: TenantStorage) -> int | None:
        if storage.api is None:
            return None
        try:
            with storage.api() as tenant:
                size = tenant.metric("apiserver_storage_size_bytes")
        except KubeError:
            return None
        return None if size is None else min(int(size), 2**62)

    def erase(self, storage: TenantStorage) -> None:
        if self._settings.ephemeral:
            return
        cluster, tenant = _place_of(storage)
        claim, eraser = _claim(cluster, tenant), render_eraser(tenant)
        pod = cluster.get(path_of(eraser))
        is_usable = claim and at_path(claim, "status.phase") == "Bound" and "deletionTimestamp" not in claim["metadata"]
        # A pod erases the data, since not every volume is wiped when its claim goes.
        if storage.provisioned and is_usable and at_path(pod, "status.phase") != "Succeeded":
            if pod is None:
                cluster.apply_over(eraser, None)
            message = f"Waiting for the pod {eraser['metadata']['name']} to empty the volume."
            raise errors.DataStoreError("ErasingVolume", message)
        for volume in _volumes(cluster, tenant):
            policy = volume["metadata"].get("annotations", {}).get(_FORMER_POLICY, "Retain")
            marks = {"labels": {TENANT_LABEL: None}, "annotations": {_FORMER_POLICY: None}}
            cluster.patch(volume, {"metadata": marks, "spec": {"persistentVolumeReclaimPolicy": policy}})
        for live in (claim if self._makes_claims else None, pod):
            if live:
                cluster.delete(live)


def _place_of(storage: TenantStorage) -> tuple[Applier, Blueprint]:
    assert storage.cluster is not None
    assert storage.blueprint is not None
    return storage.cluster, storage.blueprint


def _claim(cluster: Applier, tenant: Blueprint) -> Document | None:
    return cluster.get(kinds.VOLUME_CLAIM.path(tenant.namespace, claim_name(tenant)))


def _volumes(cluster: Applier, tenant: Blueprint) -> list[Document]:
    return list(cluster.items(kinds.VOLUME, None, tenant_selector(tenant.tenant_id)).values())


def _retain(cluster: Applier, tenant: Blueprint, name: str) -> None:
    volume = cluster.get(kinds.VOLUME.path(None, name))
    if volume and tenant_of(volume) is None:
        former = volume["spec"]["persistentVolumeReclaimPolicy"]
        marks = {"labels": {TENANT_LABEL: str(tenant.tenant_id)}, "annotations": {_FORMER_POLICY: former}}
        cluster.patch(volume, {"metadata": marks, "spec": {"persistentVolumeReclaimPolicy": "Retain"}})
