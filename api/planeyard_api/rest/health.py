from fastapi import APIRouter

from planeyard_api.rest.conventions import Using
from planeyard_api.rest.problems import documented

router = APIRouter(tags=["Health"])


@router.get("/healthz")
async def get_liveness() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", responses=documented(503))
def get_readiness(services: Using) -> dict[str, str]:
    """Ready means that PostgreSQL answers and is migrated. Requests are accepted while all else is down."""
    services.require_ready()
    return {"status": "ok"}
