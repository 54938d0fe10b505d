from starlette.responses import Response

from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.visit import EVERYTHING, Visit
from planeyard_core.events.schemas import EventHistoryQuery
from planeyard_core.models.requests import Role

router = PageRouter()


@router.page("", Role.VIEWER, menu="Overview")
def overview(visit: Visit) -> Response:
    services, caller = visit.services, visit.caller
    return visit.render(
        "overview",
        title="Overview",
        fleet=services.fleet.overview(caller),
        events=services.events.history(caller, EventHistoryQuery.parse({"pageSize": 6})).items,
        stores=services.datastores.list(caller, EVERYTHING).items if caller.is_admin else [],
        webhooks=services.webhooks.list(caller, EVERYTHING).items if caller.is_admin else [],
        clusters=services.clusters.list(caller, EVERYTHING).items if caller.is_admin else [],
    )
