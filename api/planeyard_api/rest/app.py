from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from pydantic.alias_generators import to_camel
from starlette.types import Lifespan

from planeyard_api.rest import routes
from planeyard_api.rest.authentication import DOCS_ASSETS, RequireApiKey
from planeyard_api.rest.openapi import finish_openapi
from planeyard_api.rest.problems import add_error_handlers
from planeyard_core.discovery import modules_in
from planeyard_core.services import Services

# Routes are tried in turn, so those that are called most come first. The OpenAPI document has the same order.
# A new module need not be listed: it follows these.
_ORDER = (
    "tenants.lifecycle",
    "operations",
    "events",
    "tenants.maintenance",
    "tenants.manifests",
    "tenants.credentials",
    "tenants.join_tokens",
    "tenants.backups",
    "datastores",
    "clusters",
    "versions",
    "projects",
    "api_keys",
    "plans",
    "webhooks",
    "usage",
)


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
    app.add_middleware(RequireApiKey)
    add_error_handlers(app)
    for module in modules_in(routes, first=_ORDER):
        app.include_router(module.router)
    finish_openapi(app.openapi())
    return app
