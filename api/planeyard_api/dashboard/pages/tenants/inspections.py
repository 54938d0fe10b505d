"""These pages show a tenant's logs and nodes. Each view waits for a worker, so neither reloads by itself."""

from collections.abc import Callable, Coroutine
from typing import Any
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext, Query
from planeyard_api.dashboard.listing import filtered
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target
from planeyard_core.errors import UnavailableError, WrongStateError
from planeyard_core.inspections.schemas import AUDIT, OWNERS_COMPONENTS, LogQuery, NodeQuery
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Caller, Role
from planeyard_core.spec import reserved
from planeyard_core.spec.rules.pod import added_containers
from planeyard_core.tenants.schemas import Tenant

router = PageRouter("/tenants/{tenant_id:uuid}")
_SINCE = {"300": "5 minutes", "3600": "1 hour", "86400": "1 day"}


@router.page("/logs", Role.VIEWER)
def logs(ctx: PageContext, tenant_id: UUID) -> Response:
    tenant = ctx.tenant(tenant_id)
    components = [name for name in OWNERS_COMPONENTS if name != AUDIT]
    if ctx.caller.is_admin:
        sidecars = added_containers(tenant.effective_spec.control_plane.deployment).values()
        components += dict.fromkeys(
            [reserved.KINE, reserved.KONNECTIVITY, reserved.PROXY, *(one["name"] for one in sidecars)]
        )
    return _log_page(ctx, tenant, "Logs", components, {})


@router.page("/audit-log", Role.MEMBER)
def audit_log(ctx: PageContext, tenant_id: UUID) -> Response:
    return _log_page(ctx, ctx.tenant(tenant_id), "Audit log", [], {"component": AUDIT})


def _log_page(ctx: PageContext, tenant: Tenant, title: str, components: list[str], fixed: Document) -> Response:
    found = _asked(ctx, tenant, LogQuery, ctx.services.inspections.log, **fixed)
    return ctx.render("tenants/logs", title=title, tenant=tenant, components=components, since=_SINCE, **found)


@router.page("/nodes", Role.VIEWER)
def nodes(ctx: PageContext, tenant_id: UUID) -> Response:
    target = Target(ctx, tenant_id)
    found = _asked(ctx, target.tenant, NodeQuery, ctx.services.inspections.nodes)
    return ctx.render("tenants/nodes", title="Nodes", tenant=target.tenant, state=target.state, **found)


def _asked(
    ctx: PageContext,
    tenant: Tenant,
    model: type[Query],
    ask: Callable[[Caller, UUID, Query], Coroutine[Any, Any, object]],
    **fixed: object,
) -> Document:
    """A tenant that sleeps or is down has nothing to show, and the page says so in place of its list."""
    try:
        found = filtered(ctx, model, lambda caller, query: ctx.run_async(ask(caller, tenant.id, query)), **fixed)
        return {"found": found, "problem": None}
    except (WrongStateError, UnavailableError) as error:
        return {"found": None, "problem": error.message}
