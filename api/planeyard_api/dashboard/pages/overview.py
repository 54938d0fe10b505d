from starlette.responses import Response

from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.events.schemas import EventHistoryQuery
from planeyard_core.models.requests import Role
from planeyard_core.rollouts.schemas import RolloutQuery, RolloutState

router = PageRouter()

_PAUSED = RolloutQuery.parse({"state": RolloutState.PAUSED})


@router.page("", Role.VIEWER, menu="Overview")
def overview(ctx: PageContext) -> Response:
    services, caller = ctx.services, ctx.caller
    return ctx.render(
        "overview",
        title="Overview",
        fleet=services.fleet.overview(caller),
        events=services.events.history(caller, EventHistoryQuery.parse({"pageSize": 6})).items,
        stores=services.datastores.list(caller, LARGEST_PAGE).items if caller.is_admin else [],
        plans=services.plans.list(caller, LARGEST_PAGE).items if caller.is_admin else [],
        webhooks=services.webhooks.list(caller, LARGEST_PAGE).items if caller.is_admin else [],
        clusters=services.clusters.list(caller, LARGEST_PAGE).items if caller.is_admin else [],
        paused=services.rollouts.list(caller, _PAUSED).items if caller.is_admin else [],
    )
