"""Shows the management cluster as a dispatcher last saw it. The API never asks the cluster itself."""

from planeyard_core.clusters.repository import cluster_views
from planeyard_core.clusters.schemas import Cluster, ClusterPage
from planeyard_core.errors import InvalidError, NotFoundError
from planeyard_core.models.base import clip
from planeyard_core.models.requests import Caller, PageQuery, Role
from planeyard_core.platform.service import Service


class ClusterService(Service):
    def list(self, caller: Caller, query: PageQuery) -> ClusterPage:
        with self._acting(caller, Role.ADMIN) as session:
            if query.page_token:
                raise InvalidError.at("pageToken", "is not a token that this API gave out")
            return ClusterPage(items=cluster_views(session), next_page_token=None)

    def get(self, caller: Caller, id_or_name: str) -> Cluster:
        for cluster in self.list(caller, PageQuery()).items:
            if id_or_name in (str(cluster.id), cluster.name):
                return cluster
        raise NotFoundError("ClusterNotFound", f"There is no cluster {clip(id_or_name)!a}.")
