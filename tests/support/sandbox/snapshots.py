from tests.support.clients.rest import Json
from tests.support.sandbox.handles import Handles

_KINDS = "tcp,deployments,services,configmaps,secrets,networkpolicies,poddisruptionbudgets,ingresses"


def objects(installation: Handles, tenant: Json) -> dict[tuple[str, str], list[object]]:
    """All that Planeyard decides about a tenant's objects on the management cluster."""
    return {
        (item["kind"], item["metadata"]["name"]): [
            item["metadata"].get("labels"),
            {k: v for k, v in item["metadata"].get("annotations", {}).items() if not k.startswith("deployment.")},
            item.get("spec") or item["data"],
        ]
        for item in installation.beside(tenant).items(_KINDS)
    }
