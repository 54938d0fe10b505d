from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import CallerDep, PathId, ServicesDep, api_router, json_response
from planeyard_api.rest.problems import problem_responses
from planeyard_core.inspections.schemas import Log, LogQuery, NodePage, NodeQuery

router = api_router("/tenants/{id}", "Logs and nodes")


@router.get("/logs", response_model=Log, responses=problem_responses(404, 409))
async def get_logs(
    tenant_id: PathId, query: Annotated[LogQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    """The newest lines of one component's log or of the audit log, from the pods that the tenant has now."""
    return json_response(await services.inspections.log(caller, tenant_id, query))


@router.get("/nodes", response_model=NodePage, responses=problem_responses(404, 409))
async def list_nodes(
    tenant_id: PathId, query: Annotated[NodeQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    """As the tenant's API server has them now."""
    return json_response(await services.inspections.nodes(caller, tenant_id, query))
