from typing import Annotated

from fastapi import Depends, Header, Query, Request, Response

from planeyard_api.rest.conventions import CallerDep, CreateOptions, PathId, ServicesDep, api_router, json_response
from planeyard_api.rest.problems import problem_responses
from planeyard_api.rest.strict_route import TextRoute
from planeyard_core.manifests.schemas import AppliedManifests, Format, ManifestOptions
from planeyard_core.models.text import Name
from planeyard_core.spec.security import PodSecurity

router = api_router("", "Manifests", TextRoute)

_CONTENT = {"application/yaml": {"schema": {"type": "string"}}, "application/json": {"schema": {"type": "object"}}}
_EXPORT = {kind: {"schema": {"type": "object"}} for kind in ("application/json", "application/yaml")}


async def _body(request: Request) -> bytes:
    return await request.body()


async def _manifest_options(
    project: Annotated[Name | None, Query(description="Tenants are matched by this and their name.")] = None,
    plan: Annotated[Name | None, Query(description="For every tenant given.")] = None,
    level: Annotated[PodSecurity | None, Query(alias="podSecurity", description="For every tenant given.")] = None,
    restart: Annotated[bool, Query(alias="acceptClientRestart", description="As in `PATCH /tenants/{id}`.")] = False,
) -> ManifestOptions:
    return ManifestOptions.parse(
        {"project": project, "plan": plan, "podSecurity": level, "acceptClientRestart": restart}
    )


@router.post(
    "/manifests",
    status_code=202,
    response_model=AppliedManifests,
    responses=problem_responses(409),
    openapi_extra={"requestBody": {"required": True, "content": _CONTENT}},
)
def apply_manifests(
    body: Annotated[bytes, Depends(_body)],
    manifest_options: Annotated[ManifestOptions, Depends(_manifest_options)],
    options: CreateOptions,
    caller: CallerDep,
    services: ServicesDep,
) -> Response:
    """Creates or updates a tenant for each TenantControlPlane, with the ConfigMaps and Secrets beside it."""
    return json_response(services.manifests.apply(caller, body, manifest_options, options), 202)


@router.get(
    "/tenants/{id}/manifest", response_class=Response, responses={200: {"content": _EXPORT}} | problem_responses(404)
)
def get_tenant_manifest(
    tenant_id: PathId,
    caller: CallerDep,
    services: ServicesDep,
    form: Annotated[Format | None, Query(alias="format", description="It wins over `Accept`.")] = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """The effective spec as a TenantControlPlane, and the tenant's ConfigMaps. YAML, unless JSON is asked for."""
    form = form or ("json" if "application/json" in accept and "yaml" not in accept else "yaml")
    return Response(services.manifests.export(caller, tenant_id, form), media_type=f"application/{form}")
