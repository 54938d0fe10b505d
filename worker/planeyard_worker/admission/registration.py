"""Tells the management cluster where the admission webhook is. The cluster goes on without it if it does not answer."""

from contextlib import suppress
from urllib.parse import urlsplit

from planeyard_core.admission.tables import AdmissionKeys
from planeyard_core.clusters.repository import first_cluster
from planeyard_core.errors import WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.spec.resource import DATASTORE_PLURAL, GENERATOR_PLURAL, GROUP, PLURAL, TENANT_LABEL, VERSION
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.runtime.context import Context

CONFIGURATION = "planeyard"


def register_webhook(context: Context, url: str, keys: AdmissionKeys) -> None:
    with context.database.autocommit() as session:
        row = first_cluster(session)
    home = context.clusters.first
    if row and not row.deleted_at:
        # While the CRD is Kamaji's, its resources are not ours to refuse.
        with suppress(WrongStateError):
            if home.crds.is_installed(kinds.TENANT_CONTROL_PLANE):
                Applier(home.identity.guarded_client(lambda: None, row.uid)).apply(_configuration(url, keys))


def _configuration(url: str, keys: AdmissionKeys) -> Document:
    resources = [PLURAL, f"{PLURAL}/scale", DATASTORE_PLURAL, GENERATOR_PLURAL]
    webhook = {
        "name": "resources.planeyard.io",
        "admissionReviewVersions": ["v1"],
        "clientConfig": _destination(url, f"/{keys.token}") | {"caBundle": encode(keys.ca.certificate)},
        "rules": [
            {"apiGroups": [GROUP], "apiVersions": [VERSION], "operations": ["CREATE", "UPDATE"], "resources": resources}
        ],
        # The resource of a tenant of the API is only a copy of its rows, which have been checked.
        "objectSelector": {"matchExpressions": [{"key": TENANT_LABEL, "operator": "DoesNotExist"}]},
        "failurePolicy": "Ignore",
        "sideEffects": "None",
        "timeoutSeconds": 8,
    }
    kind = kinds.VALIDATING_WEBHOOKS
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": {"name": CONFIGURATION},
        "webhooks": [webhook],
    }


def _destination(url: str, path: str) -> Document:
    """An API server does not use the cluster's DNS, so a Service has to be named as one."""
    address = urlsplit(url)
    match str(address.hostname).split("."):
        case [name, namespace, "svc"]:
            return {"service": {"name": name, "namespace": namespace, "port": address.port or 443, "path": path}}
    return {"url": f"https://{address.netloc}{path}"}
