from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from pydantic.alias_generators import to_camel
from starlette.types import Lifespan

from planeyard_api.rest import (
    api_keys,
    backups,
    clusters,
    credentials,
    datastores,
    events,
    health,
    join_tokens,
    manifests,
    operations,
    plans,
    projects,
    tenants,
    upkeep,
    usage,
    versions,
    webhooks,
)
from planeyard_api.rest.authentication import DOCS_ASSETS, RequireApiKey
from planeyard_api.rest.openapi import finish_openapi
from planeyard_api.rest.problems import answer_errors_with_problems
from planeyard_core.services import Services


def create_app(services: Services, lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="Planeyard",
        summary="Kubernetes control planes as a service",
        version=version("planeyard"),
        lifespan=lifespan,
        static_url=DOCS_ASSETS,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        # Without this the page asks a public validator about our schema.
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: to_camel(route.name),
    )
    app.state.services = services
    app.add_middleware(RequireApiKey, api_keys=services.api_keys)
    answer_errors_with_problems(app)
    # Routes are tried in turn, so those that are called most come first.
    for feature in (
        tenants,
        operations,
        events,
        upkeep,
        manifests,
        credentials,
        join_tokens,
        backups,
        datastores,
        clusters,
        versions,
        projects,
        api_keys,
        plans,
        webhooks,
        usage,
        health,
    ):
        app.include_router(feature.router)
    finish_openapi(app.openapi())
    return app
