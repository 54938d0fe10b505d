"""Serves the management clusters, and their state as last seen. The API never asks a cluster itself."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from planeyard_core.clusters.changes import forget_cluster, patch_cluster, register_cluster
from planeyard_core.clusters.repository import LIVING_CLUSTERS, find_cluster, wake_cluster
from planeyard_core.clusters.schemas import Cluster, ClusterCreate, ClusterOutline, ClusterPage, ClusterPatch
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.clusters.views import cluster_etag, cluster_outline, cluster_view
from planeyard_core.control_planes.cluster_choice import places_taken
from planeyard_core.control_planes.creation import CREATIONS
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.requests import Caller, PageQuery, Role, WriteOptions
from planeyard_core.plans.repository import PLANS
from planeyard_core.platform import work
from planeyard_core.platform.database import advisory_lock
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.paging import fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.platform.tables import WorkKind


class ClusterService(Service):
    @with_impact
    def create(self, caller: Caller, request: ClusterCreate, options: WriteOptions) -> Cluster:
        def add() -> Cluster:
            advisory_lock(session, CREATIONS)
            return cluster_view(session, register_cluster(session, self._vault, request))

        with self._acting(caller, Role.ADMIN, options) as session:
            keys = IdempotencyKeys(session, self._vault, caller, options)
            return keys.once(["create cluster", request.document()], Cluster, add)

    def list(self, caller: Caller, query: PageQuery) -> ClusterPage:
        with self._acting(caller, Role.ADMIN) as session:
            page, token = fetch_page(session, LIVING_CLUSTERS.order_by(None), ClusterRow.position, query, "clusters")
            taken = places_taken(session)
            return ClusterPage(items=[cluster_view(session, row, taken) for row in page], next_page_token=token)

    def outlines(self, caller: Caller) -> Sequence[ClusterOutline]:
        with self._acting(caller, Role.ADMIN) as session:
            return [cluster_outline(row) for row in session.scalars(LIVING_CLUSTERS)]

    def get(self, caller: Caller, id_or_name: str) -> Cluster:
        with self._acting(caller, Role.ADMIN) as session:
            return cluster_view(session, find_cluster(session, id_or_name))

    @with_impact
    def update(
        self, caller: Caller, id_or_name: str, patches: Sequence[ClusterPatch], options: WriteOptions
    ) -> Cluster:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = lock_for_cluster_change(session, id_or_name, options)
            has_changed = patch_cluster(session, self._vault, row, patches)
            cluster = cluster_view(session, row)
        if has_changed and not options.dry_run:
            # This is done without the cluster's lock, and as no caller's work, so that it goes ahead of nobody's.
            with self._database.transaction() as session:
                wake_cluster(session, cluster.id)
                work.nudge(session, WorkKind.POOL)
        return cluster

    @with_impact
    def delete(self, caller: Caller, id_or_name: str, options: WriteOptions) -> Cluster:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = lock_for_cluster_change(session, id_or_name, options)
            advisory_lock(session, PLANS)
            cluster = cluster_view(session, row)
            forget_cluster(session, row)
            return cluster


def lock_for_cluster_change(session: Session, id_or_name: str, options: WriteOptions) -> ClusterRow:
    """No tenant is placed meanwhile, so none lands on a cluster that has just been cordoned or deleted."""
    advisory_lock(session, CREATIONS)
    row = find_cluster(session, id_or_name, lock=True)
    options.require_etag(cluster_etag(row), "cluster")
    return row
