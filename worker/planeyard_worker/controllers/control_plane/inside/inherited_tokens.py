"""A clone's long-lived service-account tokens were signed by its original, and are of no use in the clone.

They are emptied before anyone gets a credential for the clone, and its controller manager fills them again.
"""

from planeyard_core.models.base import Document
from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.kinds import SECRET


def empty_inherited_tokens(current: Pass, client: KubeClient) -> KubeError | None:
    inside, ours = Applier(client), str(current.plane.id)
    query = {"fieldSelector": "type=kubernetes.io/service-account-token", "limit": "100", "continue": ""}
    try:
        while True:
            page = client.call("GET", SECRET.path(), query=query)
            for item in page["items"] or ():
                secret: Document = item | {"kind": SECRET.name}
                # The annotation lets the next pass continue where one that ran out of time has stopped.
                if secret.get("immutable"):
                    inside.delete(secret)
                elif secret["metadata"]["annotations"].get(TENANT_LABEL) != ours:
                    inside.patch(secret, {"metadata": {"annotations": {TENANT_LABEL: ours}}, "data": {"token": None}})
            query["continue"] = page["metadata"].get("continue", "")
            if not query["continue"]:
                break
    except KubeError as error:
        return error
    current.note(inheritance=None)
    return None
