"""Lists one page of a tenant's nodes."""

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import InvalidError
from planeyard_core.inspections.schemas import Node, NodePage, NodeQuery
from planeyard_core.models.base import Document, clip
from planeyard_core.models.merge import at_path
from planeyard_core.pki.identity import Keys
from planeyard_worker.kube import kinds
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.errors import RefusedError, UnreachableError
from planeyard_worker.render.blueprint import service_name
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.runtime.lease import Lease

# A whole node can have tens of kilobytes, and a tenant's answer is capped.
_LARGEST_PAGE = 100


def list_nodes(lease: Lease, plane: ControlPlaneRow, keys: Keys, query: NodeQuery) -> NodePage:
    if not (plane.service_url and (admin := keys.leaves.get(LeafName.SUPER_ADMIN))):
        raise UnreachableError("it has not started yet")
    name = plane.server_name or service_name(plane.namespace, plane.resource_name)
    paging = {"limit": str(min(query.page_size, _LARGEST_PAGE)), "continue": query.page_token}
    with tenant_client(plane.service_url, name, keys.identity.ca_bundle, admin.pair) as client:
        try:
            page = client.with_lease(lease.renew).call("GET", kinds.NODE.path(), query=paging)
        except RefusedError as error:
            if query.page_token and error.status in (400, 410):
                raise InvalidError.at("pageToken", "is not one of this list, or has expired; start again") from None
            raise
    try:
        return NodePage(items=list(map(_view, page["items"])), next_page_token=page["metadata"].get("continue") or None)
    except (LookupError, TypeError, AttributeError, ValueError):
        # With an APIService, the tenant's admin can have any JSON answer in place of Kubernetes.
        raise UnreachableError("its answer has an unexpected form") from None


def _view(node: Document) -> Node:
    status = node.get("status", {})
    ready: Document = next((one for one in status.get("conditions", ()) if one["type"] == "Ready"), {})
    is_ready, about = ready.get("status") == "True", status.get("nodeInfo", {})
    return Node(
        name=node["metadata"]["name"],
        ready=is_ready,
        message=None if is_ready else clip(ready.get("message") or "Its kubelet has not reported.", 500),
        cordoned=bool(at_path(node, "spec.unschedulable")),
        version=clip(about.get("kubeletVersion", "")) or None,
        os_image=clip(about.get("osImage", "")) or None,
        container_runtime=clip(about.get("containerRuntimeVersion", "")) or None,
        addresses=[clip(one["address"]) for one in status.get("addresses", ()) if one["type"].endswith("IP")][:8],
        created_at=node["metadata"]["creationTimestamp"],
    )
