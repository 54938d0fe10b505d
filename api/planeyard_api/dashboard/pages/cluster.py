from starlette.responses import Response

from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.visit import EVERYTHING, Visit
from planeyard_core.models.requests import Role

router = PageRouter("/cluster")


@router.page("", Role.ADMIN, menu="Cluster")
def cluster(visit: Visit) -> Response:
    clusters = visit.services.clusters.list(visit.caller, EVERYTHING).items
    return visit.render("cluster", title="Management cluster", clusters=clusters)
