from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import Calling, PathId, Using, answer, api_router
from planeyard_api.rest.problems import documented
from planeyard_core.operations.schemas import Operation, WaitQuery

router = api_router("/operations", "Operations")


@router.get("/{id}", response_model=Operation, responses=documented(404))
async def get_operation(
    operation_id: PathId, query: Annotated[WaitQuery, Query()], caller: Calling, services: Using
) -> Response:
    return answer(await services.operations.get(caller, operation_id, query))
