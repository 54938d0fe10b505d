from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import Calling, IdOrName, Using, answer, api_router
from planeyard_api.rest.problems import documented
from planeyard_core.clusters.schemas import Cluster, ClusterPage
from planeyard_core.models.requests import PageQuery

router = api_router("/clusters", "Clusters")


@router.get("", response_model=ClusterPage)
def list_clusters(query: Annotated[PageQuery, Query()], caller: Calling, services: Using) -> Response:
    """There is one management cluster, which the catalog sets up."""
    return answer(services.clusters.list(caller, query))


@router.get("/{id}", response_model=Cluster, responses=documented(404))
def get_cluster(id_or_name: IdOrName, caller: Calling, services: Using) -> Response:
    return answer(services.clusters.get(caller, id_or_name))
