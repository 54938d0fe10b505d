"""The management cluster as a dispatcher last saw it. The API never asks the cluster itself."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.errors import InvalidError, NotFoundError
from planeyard_core.models.base import clip
from planeyard_core.models.cluster import Cluster, ClusterPage, ClusterStatus
from planeyard_core.models.conditions import Verdict
from planeyard_core.models.requests import Caller, PageQuery, Role
from planeyard_core.services.base import Service
from planeyard_core.services.reservations import NODE_PORT
from planeyard_core.store import work
from planeyard_core.store.database import utc_now
from planeyard_core.store.tables import ClusterRow, ReservationRow, TenantRow

_TRUSTED_FOR = timedelta(minutes=1)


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


def cluster_views(session: Session) -> list[Cluster]:
    return [_view(session, row) for row in session.scalars(select(ClusterRow))]


def _view(session: Session, row: ClusterRow) -> Cluster:
    health, backlogs = _health(row), work.backlogs(session).values()
    tenants = select(func.count(TenantRow.id)).filter_by(cluster_id=row.id, deleted_at=None)
    ports = select(func.count(ReservationRow.value)).filter_by(cluster_id=row.id, kind=NODE_PORT, yields=False)
    status = ClusterStatus(
        ready=health.holds,
        reason=health.reason,
        message=health.message,
        checked_at=row.checked_at,
        version=row.version,
        nodes=row.nodes,
        ready_nodes=row.ready_nodes,
        tenants=session.scalars(tenants).one(),
        reserved_node_ports=session.scalars(ports).one(),
        due_work=sum(backlog.size for backlog in backlogs),
        longest_wait_seconds=int(max((backlog.age.total_seconds() for backlog in backlogs), default=0)),
    )
    same = {name: getattr(row, name) for name in Cluster.model_fields if name != "status"}
    return Cluster(**same, status=status)


def _health(row: ClusterRow) -> Verdict:
    if row.checked_at is None or utc_now() - row.checked_at > _TRUSTED_FOR:
        return Verdict(False, "NotChecked", "No dispatcher has checked it in the last minute. See that one runs.")
    if row.fault_reason:
        return Verdict(False, row.fault_reason, row.fault_message or "")
    return Verdict(True, "Ready", "Its API answers, and it has a node that is Ready.")
