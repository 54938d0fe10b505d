from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    CallerDep,
    ChangeOptions,
    CreateOptions,
    IdOrName,
    ServicesDep,
    api_router,
    created_response,
    json_response,
    started_response,
)
from planeyard_api.rest.problems import problem_responses
from planeyard_core.clusters.schemas import Cluster, ClusterCreate, ClusterPage, ClusterPatch
from planeyard_core.models.requests import PageQuery
from planeyard_core.rollouts.schemas import ClusterDrain, Rollout

router = api_router("/clusters", "Clusters")


@router.post("", status_code=202, response_model=Cluster, responses=problem_responses(409))
def create_cluster(body: ClusterCreate, options: CreateOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """Answers at once. Its status then says whether it could be checked and set up."""
    cluster = services.clusters.create(caller, body, options)
    return created_response(cluster, 202, f"/clusters/{cluster.id}", options)


@router.get("", response_model=ClusterPage)
def list_clusters(query: Annotated[PageQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.clusters.list(caller, query))


@router.get("/{id}", response_model=Cluster, responses=problem_responses(404))
def get_cluster(id_or_name: IdOrName, caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.clusters.get(caller, id_or_name))


@router.patch("/{id}", response_model=Cluster, responses=problem_responses(404, 412))
def update_cluster(
    id_or_name: IdOrName, body: ClusterPatch, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """The gateway and the choice of ports are for new tenants. The other settings reach all."""
    return json_response(services.clusters.update(caller, id_or_name, [body], options))


@router.delete("/{id}", response_model=Cluster, responses=CHANGE_PROBLEMS)
def delete_cluster(id_or_name: IdOrName, options: ChangeOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """Refused while it has tenants. Nothing is removed from it, so one that is lost can be deleted too."""
    return json_response(services.clusters.delete(caller, id_or_name, options))


@router.post("/{id}/drain", status_code=202, response_model=Rollout, responses=problem_responses(404, 409))
def drain_cluster(
    id_or_name: IdOrName,
    options: CreateOptions,
    caller: CallerDep,
    services: ServicesDep,
    body: ClusterDrain | None = None,
) -> Response:
    """Cordons it, and starts a rollout that relocates its tenants."""
    return started_response(
        services.rollouts.drain_cluster(caller, id_or_name, body or ClusterDrain(), options), options
    )
