from starlette.responses import Response

from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.models.requests import Role

router = PageRouter("/cluster")


@router.page("", Role.ADMIN, menu="Cluster")
def cluster(ctx: PageContext) -> Response:
    clusters = ctx.services.clusters.list(ctx.caller, LARGEST_PAGE).items
    return ctx.render("cluster", title="Management cluster", clusters=clusters)
