"""These pages list operations and events."""

from starlette.responses import Response

from planeyard_api.dashboard.choices import EVENT_PATTERNS
from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.listing import listing
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.events.schemas import EventHistoryQuery
from planeyard_core.models.requests import Role
from planeyard_core.operations.schemas import OperationKind, OperationQuery, OperationState

router = PageRouter()


@router.page("/operations", Role.VIEWER, menu="Operations")
def operations(ctx: PageContext) -> Response:
    page = listing(ctx, OperationQuery, ctx.services.operations.list, ctx.services.operations.count)
    return ctx.render(
        "operations", title="Operations", page=page, kinds=sorted(OperationKind), states=list(OperationState)
    )


@router.page("/events", Role.VIEWER, menu="Events")
def events(ctx: PageContext) -> Response:
    page = listing(ctx, EventHistoryQuery, ctx.services.events.history, ctx.services.events.count)
    return ctx.render("events", title="Events", page=page, patterns=EVENT_PATTERNS)
