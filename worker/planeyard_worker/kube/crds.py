"""Our CRDs share their names with Kamaji's, so whose they are gets checked before any resource is touched."""

import time

from planeyard_core.errors import WrongStateError
from planeyard_core.manifests.crds import crd_name, crds, foreign_crd, is_ours
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.kinds import CRD, DATASTORE, GENERATOR, TENANT_CONTROL_PLANE, Kind


class Crds:
    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self._approved: dict[Kind, tuple[str, int]] = {}
        self._trusted_until: dict[Kind, float] = {}

    def is_installed(self, kind: Kind, *, afresh: bool = True) -> bool:
        """Says whether our CRD is installed, and raises if it is someone else's.

        Unless `afresh`, a yes from the last second stands, so that the creations of a burst share one.
        """
        now = time.monotonic()
        if afresh or now > self._trusted_until.get(kind, 0):
            self._trusted_until[kind] = 0
            if not self._look_up(kind):
                return False
            self._trusted_until[kind] = now + 1
        return True

    def _look_up(self, kind: Kind) -> bool:
        # The schema is large, so it is read only when it has changed. The server's cache tells that, since reading
        # even the metadata from etcd would make the server decode the schema.
        path = CRD.path(None, crd_name(kind.plural))
        metadata = self._client.metadata(path, cached=True)
        if metadata and (metadata["uid"], metadata["generation"]) == self._approved.get(kind):
            return True
        crd = metadata and self._client.get(path)
        if not crd:
            return False
        if not is_ours(crd):
            raise WrongStateError("CrdForeign", foreign_crd(crd["metadata"]["name"]))
        self._approved[kind] = crd["metadata"]["uid"], crd["metadata"]["generation"]
        return True

    def install(self) -> None:
        for kind in (TENANT_CONTROL_PLANE, DATASTORE, GENERATOR):
            self.is_installed(kind)
        for crd in crds():
            Applier(self._client, is_ours).apply(crd)
