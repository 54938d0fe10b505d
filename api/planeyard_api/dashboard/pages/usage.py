"""These pages show usage, and download it."""

from datetime import datetime, time

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext, download
from planeyard_api.dashboard.listing import Listing, filtered
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.models.requests import Caller, Role
from planeyard_core.usage.schemas import UsageFilters, UsagePage, UsageQuery, UsageTotals

router = PageRouter("/usage")


@router.page("", Role.VIEWER, menu="Usage")
def usage(ctx: PageContext) -> Response:
    def ask(caller: Caller, query: UsageQuery) -> tuple[UsageTotals, UsagePage]:
        return ctx.services.usage.totals(caller, query), ctx.services.usage.list(caller, query)

    totals, page = filtered(ctx, UsageQuery, ask) or (None, Listing[object]())
    return ctx.render("usage", title="Usage", totals=totals, page=page)


@router.page("/csv", Role.VIEWER)
def usage_file(ctx: PageContext) -> Response:
    def ask(caller: Caller, filters: UsageFilters) -> Response:
        start, end, text = ctx.services.usage.export(caller, filters)
        whose = [
            caller.project or filters.project or "all-projects",
            *([filters.tenant_id] if filters.tenant_id else []),
        ]
        return download(
            text, "-".join(map(str, ["usage", *whose, _dated(start), "to", _dated(end)])) + ".csv", "text/csv"
        )

    return filtered(ctx, UsageFilters, ask) or ctx.render("usage", title="Usage", totals=None, page=Listing[object]())


def _dated(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d}" if moment.time() == time.min else f"{moment:%Y-%m-%dT%H%M}Z"
