from starlette.responses import Response

from planeyard_api.dashboard.routing import Pages
from planeyard_api.dashboard.visit import EVERYTHING, Visit
from planeyard_core.models.requests import Role

pages = Pages("/cluster")


@pages.page("", Role.ADMIN)
def cluster(visit: Visit) -> Response:
    clusters = visit.services.clusters.list(visit.caller, EVERYTHING).items
    return visit.render("cluster", title="Management cluster", clusters=clusters)
