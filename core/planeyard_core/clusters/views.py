"""Shows a management cluster to a caller."""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from planeyard_core.clusters.isolation import is_marked_unisolated, isolation_message
from planeyard_core.clusters.schemas import Cluster, ClusterOutline, ClusterSettings, ClusterStatus, DataStorePath
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.cluster_choice import Places, places_taken
from planeyard_core.control_planes.reservations import count_node_ports
from planeyard_core.datastores.paths import path_states
from planeyard_core.events.schemas import EventType
from planeyard_core.events.tables import EventRow
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.requests import etag_of
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import WorkRow
from planeyard_core.workflows.relocations import count_leftovers

_TRUSTED_FOR = timedelta(minutes=1)
_AWAITS_CHECK = ConditionState(False, "NotChecked", "No dispatcher has checked it yet.")


def cluster_etag(row: ClusterRow) -> str:
    return etag_of(row.id, row.revision)


def cluster_view(session: Session, row: ClusterRow, taken: Mapping[UUID, Places] | None = None) -> Cluster:
    """A list passes `taken`, so that the tenants are counted once for all its clusters."""
    session.flush()
    health = _AWAITS_CHECK if row.checked_at is None and _has_new_login(session, row) else cluster_health(row)
    places = (places_taken(session) if taken is None else taken)[row.id]
    is_its = WorkRow.cluster_id == row.id
    backlogs = work.backlogs(session, is_its if row.is_registered else is_its | WorkRow.cluster_id.is_(None)).values()
    status = ClusterStatus(
        ready=health.holds,
        reason=health.reason,
        message=health.message,
        checked_at=row.checked_at,
        version=row.version,
        nodes=row.nodes,
        ready_nodes=row.ready_nodes,
        tenants=places.tenants,
        warm=places.warm,
        leftovers=count_leftovers(session, row.id),
        reserved_node_ports=count_node_ports(session, row.id),
        due_work=sum(backlog.size for backlog in backlogs),
        longest_wait_seconds=int(max((backlog.age.total_seconds() for backlog in backlogs), default=0)),
        isolation=row.isolation,
        isolation_message=isolation_message(row),
        own_cidrs=row.own_cidrs,
        data_stores=[
            DataStorePath(name=name, reachable=state.holds, reason=state.reason, message=state.message)
            for name, state in path_states(session, row).items()
        ],
    )
    given = dict(ClusterSettings.parse(row.settings))
    given |= {"unisolated": is_marked_unisolated(row), "cordoned": row.is_cordoned, "registered": row.is_registered}
    same = {name: getattr(row, name) for name in Cluster.model_fields.keys() - {*given, "etag", "status", "impact"}}
    return Cluster(**same, **given, etag=cluster_etag(row), status=status)


def cluster_outline(row: ClusterRow) -> ClusterOutline:
    return ClusterOutline(name=row.name, region=row.region, cordoned=row.is_cordoned, ready=cluster_health(row).holds)


def _has_new_login(session: Session, row: ClusterRow) -> bool:
    """Says whether it is too early to suspect the dispatcher. Only its event has the time of a new kubeconfig."""
    since = utc_now() - _TRUSTED_FOR
    edits = select(EventRow).filter_by(tenant_id=None, type=EventType.CLUSTER_UPDATED, subject=str(row.id))
    replaced = edits.where(EventRow.created_at > since, EventRow.data.contains({"fields": ["kubeconfig"]}))
    return row.created_at > since or bool(session.scalar(select(exists(replaced))))


def cluster_health(row: ClusterRow) -> ConditionState:
    if row.checked_at is None or utc_now() - row.checked_at > _TRUSTED_FOR:
        return ConditionState(
            False, "NotChecked", "No dispatcher has checked it in the last minute. See that one runs."
        )
    if row.fault_reason:
        return ConditionState(False, row.fault_reason, row.fault_message or "")
    if row.setup_reason:
        return ConditionState(False, row.setup_reason, row.setup_message or "")
    if not row.is_set_up:
        return ConditionState(False, "SettingUp", "A worker has yet to check its login and install the CRDs.")
    return ConditionState(True, "Ready", "Its API answers, and it has a node that is Ready.")
