"""Serves the baseline for reading a tenant: FastAPI and the same pool, with no key, no model and no second table."""

import os
from uuid import UUID

import uvicorn
from fastapi import FastAPI, Response
from pydantic_core import to_json
from sqlalchemy import select

from planeyard_core.platform.database import Database
from planeyard_core.tenants.tables import TenantRow

app = FastAPI()


@app.get("/tenants/{tenant_id}")
def read(tenant_id: UUID) -> Response:
    with app.state.database.engine.connect() as connection:
        row = connection.execute(select(TenantRow.__table__).filter_by(id=tenant_id)).one()
    return Response(to_json(row._asdict()), media_type="application/json")


if __name__ == "__main__":
    app.state.database = Database(os.environ["PLANEYARD_DATABASE_URL"], pool_size=20)
    uvicorn.run(app, port=int(os.environ["PLANEYARD_HTTP_PORT"]), log_level="warning")
