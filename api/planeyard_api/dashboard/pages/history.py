"""Events and usage."""

from starlette.responses import Response

from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.visit import Visit, download
from planeyard_core.events.schemas import EventHistoryQuery, EventType
from planeyard_core.models.requests import Role
from planeyard_core.usage.schemas import UsageFilters, UsageQuery

router = PageRouter()

_PATTERNS = sorted({*EventType, *(f"{kind.partition('.')[0]}.*" for kind in EventType)})


@router.page("/events", Role.VIEWER, menu="Events")
def events(visit: Visit) -> Response:
    page = visit.services.events.history(visit.caller, visit.query(EventHistoryQuery))
    return visit.render("events", title="Events", page=page, patterns=_PATTERNS)


@router.page("/usage", Role.VIEWER, menu="Usage")
def usage(visit: Visit) -> Response:
    return visit.render("usage", title="Usage", page=visit.services.usage.list(visit.caller, visit.query(UsageQuery)))


@router.page("/usage/csv", Role.VIEWER)
def usage_file(visit: Visit) -> Response:
    return download(visit.services.usage.export(visit.caller, visit.query(UsageFilters)), "usage.csv", "text/csv")
