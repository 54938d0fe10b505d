from fastapi import APIRouter, Response
from prometheus_client import generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from planeyard_api.rest.conventions import CallerDep, ServicesDep
from planeyard_api.rest.problems import problem_responses
from planeyard_core.models.requests import Role

router = APIRouter(tags=["Health"])


@router.get("/healthz")
async def get_liveness() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", responses=problem_responses(503))
def get_readiness(services: ServicesDep) -> dict[str, str]:
    """Ready means that PostgreSQL answers and is migrated. Requests are accepted while all else is down."""
    services.require_ready()
    return {"status": "ok"}


@router.get("/metrics", include_in_schema=False)
def get_metrics(caller: CallerDep) -> Response:
    caller.require(Role.ADMIN)
    return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
