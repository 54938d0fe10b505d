from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.resources import resource
from planeyard_cli.client.rest import Json, call, path_to


def _wait_until_ready(store: Json) -> Json:
    store = call("GET", path_to("datastores", store["id"]), wait=60)
    if not store["status"]["ready"]:
        cause = store["status"]["conditions"][0]
        raise CommandError(Exit.FAILED, f"It is stored, and not ready: {cause['message']} ({cause['reason']})")
    return store


command = resource(
    "datastores",
    "Where tenants' objects are kept.",
    {
        "DRIVER": "spec.driver",
        "READY": "status.ready",
        "TENANTS": "status.tenants",
        "BYTES": "status.sizeBytes",
        "LIMIT": "status.limitBytes",
    },
    _wait_until_ready,
)
