"""These pages list operations, events and usage."""

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext, download
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.events.schemas import EventHistoryQuery, EventType
from planeyard_core.models.requests import Role
from planeyard_core.operations.schemas import OperationKind, OperationQuery, OperationState
from planeyard_core.usage.schemas import UsageFilters, UsageQuery

router = PageRouter()

_PATTERNS = sorted({*EventType, *(f"{kind.partition('.')[0]}.*" for kind in EventType)})


@router.page("/operations", Role.VIEWER, menu="Operations")
def operations(ctx: PageContext) -> Response:
    page = ctx.services.operations.list(ctx.caller, ctx.query(OperationQuery))
    return ctx.render(
        "operations", title="Operations", page=page, kinds=sorted(OperationKind), states=list(OperationState)
    )


@router.page("/events", Role.VIEWER, menu="Events")
def events(ctx: PageContext) -> Response:
    page = ctx.services.events.history(ctx.caller, ctx.query(EventHistoryQuery))
    return ctx.render("events", title="Events", page=page, patterns=_PATTERNS)


@router.page("/usage", Role.VIEWER, menu="Usage")
def usage(ctx: PageContext) -> Response:
    return ctx.render("usage", title="Usage", page=ctx.services.usage.list(ctx.caller, ctx.query(UsageQuery)))


@router.page("/usage/csv", Role.VIEWER)
def usage_file(ctx: PageContext) -> Response:
    return download(ctx.services.usage.export(ctx.caller, ctx.query(UsageFilters)), "usage.csv", "text/csv")
