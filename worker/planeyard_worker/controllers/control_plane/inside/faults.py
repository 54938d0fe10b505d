"""Says why a request to a tenant's API server has failed, and who can mend that. Members read these texts.

Admission names itself whenever it refuses. A webhook that hangs does not, since the server waits longer for it than a
worker waits for the server. So after a timeout the tenant is asked whether it has any webhook.
"""

import re
from http import HTTPStatus

import structlog

from planeyard_worker.controllers.control_plane.inside.connection import TenantApi, connect
from planeyard_worker.controllers.control_plane.state import Pass, Webhooks
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import KubeError, RefusedError, TimedOutError

log = structlog.get_logger(__name__)

# These are kube-apiserver's own words. Its status code tells nothing, since a webhook or a policy may choose any.
_BY_ADMISSION = re.compile(
    r"""admission webhook "|failed calling webhook "|conversion webhook for |[Pp]olicy '.*' denied request"""
)
_FOR_PROVIDER = "The provider should look at its control plane and its datastore."
_AFTER_TIMEOUT = {
    Webhooks.SOME: "It answers reads, and it has admission webhooks, so its owner should check that none hangs.",
    Webhooks.NONE: f"It has no admission webhooks. {_FOR_PROVIDER}",
    Webhooks.UNKNOWN: f"A simple read, which passes no admission, has failed too. {_FOR_PROVIDER}",
}


def explain(current: Pass, api: TenantApi, error: KubeError) -> str:
    """Gathers the evidence that `describe` needs, at most once in a pass."""
    inside = current.observed.inside
    if isinstance(error, TimedOutError) and inside.webhooks is None:
        inside.webhooks = _look_for_webhooks(current, api)
    if isinstance(error, RefusedError) and _is_servers_own(error):
        log.info("a tenant's API server has failed a request", status=error.status, cause=str(error))
    return describe(error, inside.webhooks)


def describe(error: KubeError, webhooks: Webhooks | None) -> str:
    if isinstance(error, TimedOutError):
        return f"Its API server has not answered in time. {_AFTER_TIMEOUT[webhooks or Webhooks.UNKNOWN]}"
    if not isinstance(error, RefusedError):
        return f"Its API server gave no usable answer: {error}."
    if _is_servers_own(error):
        # The server's text can name the datastore, so it goes only into the log.
        return f"Its API server has failed with HTTP {error.status}. {_FOR_PROVIDER}"
    if _BY_ADMISSION.search(str(error)):
        return f"Its owner has to mend a webhook or a policy inside it: {error}"
    if error.status == HTTPStatus.TOO_MANY_REQUESTS:
        return "Its API server gets more requests than it can take. Its owner should look for a client that floods it."
    return f"Cause: {error}"


def _is_servers_own(error: RefusedError) -> bool:
    return error.status >= HTTPStatus.INTERNAL_SERVER_ERROR and not _BY_ADMISSION.search(str(error))


def _look_for_webhooks(current: Pass, api: TenantApi) -> Webhooks:
    """It takes a new client, since the time of the one that has failed may be spent."""
    try:
        with connect(current, api) as client:
            # This reads from the datastore and not from the cache, so that a slow datastore is not overlooked.
            of_kinds = (client.all_metadata(kind, 1) for kind in (kinds.VALIDATING_WEBHOOKS, kinds.MUTATING_WEBHOOKS))
            return Webhooks.SOME if any(next(found, None) for found in of_kinds) else Webhooks.NONE
    except KubeError:
        return Webhooks.UNKNOWN
