from typing import Annotated, Literal

from fastapi import Header, Query, Response

from planeyard_api.rest.conventions import CallerDep, ServicesDep, api_router, json_response
from planeyard_core.usage.schemas import UsageFilters, UsagePage, UsageQuery, UsageTotals

router = api_router("/usage", "Usage")

_CSV = "text/csv"


class _Parameters(UsageQuery):
    format: Literal["json", "csv"] | None = None
    """It wins over `Accept`. CSV has every record, and no pages."""


@router.get("", response_model=UsagePage, responses={200: {"content": {_CSV: {"schema": {"type": "string"}}}}})
def list_usage(
    query: Annotated[_Parameters, Query()],
    caller: CallerDep,
    services: ServicesDep,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Seconds ready, asleep and unavailable, for each tenant and plan. Deleted tenants are included."""
    if (query.format or ("csv" if _CSV in accept else "json")) == "csv":
        return Response(services.usage.export(caller, query).csv, media_type=_CSV)
    return json_response(services.usage.list(caller, query))


@router.get("/totals", response_model=UsageTotals)
def get_usage_totals(filters: Annotated[UsageFilters, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    """The sums over all records of the period, and those of each day. The period can have 1,000 days."""
    return json_response(services.usage.totals(caller, filters))
