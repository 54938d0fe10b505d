from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import CallerDep, PathId, ServicesDep, api_router, json_response
from planeyard_api.rest.problems import problem_responses
from planeyard_core.operations.schemas import Operation, OperationPage, OperationQuery, WaitQuery

router = api_router("/operations", "Operations")


@router.get("", response_model=OperationPage)
def list_operations(query: Annotated[OperationQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    """The newest first."""
    return json_response(services.operations.list(caller, query))


@router.get("/{id}", response_model=Operation, responses=problem_responses(404))
async def get_operation(
    operation_id: PathId, query: Annotated[WaitQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(await services.operations.get(caller, operation_id, query))
