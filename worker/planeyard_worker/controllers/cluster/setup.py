"""Checks the login of a registered cluster, and installs the CRDs there. The chart does that for the first cluster."""

import hashlib
from collections.abc import Iterator
from importlib.metadata import version
from itertools import product

from planeyard_core.clusters.repository import get_cluster
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.errors import WrongStateError
from planeyard_core.platform import work
from planeyard_core.platform.schema_version import revisions
from planeyard_core.platform.tables import WorkKind
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.crds import Crds
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.runtime.lease import Lease

_REVIEW = kinds.Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews")
# Each release has CRDs of its own.
_RELEASE = f"{version('planeyard')} {revisions()[-1]}"
_MANAGED = (kinds.NAMESPACE, kinds.POD, kinds.TENANT_CONTROL_PLANE, *kinds.RENDERED)


def set_up(lease: Lease, row: ClusterRow, cluster: KubeClient, known: Crds) -> bool:
    """Returns whether the cluster can be used. It raises if the cluster does not answer, which says nothing new."""
    digest, fault = hashlib.sha256(_RELEASE.encode() + (row.sealed_access or b"")).hexdigest(), None
    try:
        if digest == row.setup_digest and not row.setup_reason and known.is_installed(kinds.TENANT_CONTROL_PLANE):
            return True
        if lacking := list(_lacking_rights(cluster)):
            fault = "ClusterRefused", f"Its login may not {', '.join(lacking[:8])}."
        else:
            Crds(cluster).install()
    except RefusedError as error:
        fault = "ClusterRefused", f"The CRDs were not installed: {error}"
    except WrongStateError as error:
        fault = error.reason, error.message
    with lease.transaction() as session:
        stored = get_cluster(session, row.id)
        # The outcome says nothing of a kubeconfig that has been given meanwhile.
        if stored.sealed_access != row.sealed_access:
            return False
        stored.setup_reason, stored.setup_message = fault or (None, None)
        if fault is None:
            stored.setup_digest = digest
            work.nudge(session, WorkKind.POOL)
    return fault is None


def _lacking_rights(cluster: KubeClient) -> Iterator[str]:
    for kind, verb in product(_MANAGED, ("create", "delete", "watch")):
        attributes = {"verb": verb, "group": kind.api_version.rpartition("/")[0], "resource": kind.plural}
        if not cluster.call("POST", _REVIEW.path(), {"spec": {"resourceAttributes": attributes}})["status"]["allowed"]:
            yield f"{verb} {kind.plural}"
