"""Our CRD shares its name with Kamaji's, so whose it is gets checked before any resource is touched."""

from planeyard_core.errors import WrongStateError
from planeyard_core.models.crd import CRD_NAME, FOREIGN_CRD, is_ours, tenant_crd
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.kinds import CRD

_PATH = CRD.path(None, CRD_NAME)


class Crds:
    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self._approved: tuple[str, int] | None = None

    def are_installed(self) -> bool:
        """Raises if they are someone else's. The schema is large, so it is read only when it has changed."""
        metadata = self._client.metadata(_PATH)
        if metadata and (metadata["uid"], metadata["generation"]) == self._approved:
            return True
        crd = metadata and self._client.get(_PATH)
        if not crd:
            return False
        if not is_ours(crd):
            raise WrongStateError("CrdForeign", FOREIGN_CRD)
        self._approved = crd["metadata"]["uid"], crd["metadata"]["generation"]
        return True

    def install(self) -> None:
        self.are_installed()
        Applier(self._client, lambda: None, is_ours).apply(tenant_crd())
