"""Exports the installation's state as metrics.

They are read from PostgreSQL, so they work while the workers are down.
"""

from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.backups.repository import is_backup_overdue
from planeyard_core.clusters.repository import living_clusters
from planeyard_core.clusters.views import cluster_health
from planeyard_core.control_planes.cluster_choice import places_taken
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.repository import living_datastores
from planeyard_core.errors import UnavailableError
from planeyard_core.fleet.repository import has_problem
from planeyard_core.fleet.schemas import Problem
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform import work
from planeyard_core.platform.database import Database
from planeyard_core.platform.named import living
from planeyard_core.pools.members import ready_members
from planeyard_core.pools.tables import PoolRow
from planeyard_core.rollouts.schemas import RolloutState
from planeyard_core.rollouts.tables import RolloutRow
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.webhooks.tables import WebhookRow


class Gauges(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def describe(self) -> list[GaugeMetricFamily]:
        """Describes nothing. Without this method, registering the collector would read the database."""
        return []

    def collect(self) -> Iterator[Metric]:
        try:
            with self._database.transaction() as session:
                gauges = [*_read(session), *_read_pools(session)]
        except UnavailableError:
            gauges = []
        yield GaugeMetricFamily("planeyard_database_up", "Whether PostgreSQL answers.", float(bool(gauges)))
        yield from gauges


def _read(session: Session) -> Iterator[GaugeMetricFamily]:
    tenants = select(func.count(TenantRow.id)).join(TenantRow.control_plane)
    backlogs, alive = work.backlogs(session), tenants.where(TenantRow.deleted_at.is_(None))
    yield _by("kind", "queue_depth", "Work that is due.", {kind.value: one.size for kind, one in backlogs.items()})
    ages = {kind.value: one.age.total_seconds() for kind, one in backlogs.items()}
    yield _by("kind", "queue_age_seconds", "How long the oldest has been due.", ages)
    counts = {
        phase: count
        for count, phase in session.execute(alive.add_columns(ControlPlaneRow.phase).group_by(ControlPlaneRow.phase))
    }
    yield _by("phase", "tenants", "Tenants.", {phase.value: counts.get(phase, 0) for phase in Phase})
    stuck = session.scalars(tenants.where(has_problem(Problem.STUCK))).one()
    yield GaugeMetricFamily(
        "planeyard_stuck_operations", "Tenants with an operation that is over 2 minutes old.", stuck
    )
    if expiry := session.scalar(
        select(func.min(ControlPlaneRow.first_expiry)).where(ControlPlaneRow.phase != Phase.DELETING)
    ):
        meaning = "When the first certificate of any tenant expires."
        yield GaugeMetricFamily("planeyard_certificate_expiry_timestamp_seconds", meaning, expiry.timestamp())
    overdue = session.scalars(alive.where(is_backup_overdue())).one()
    yield GaugeMetricFamily("planeyard_backups_overdue", "Tenants whose scheduled backup is an hour late.", overdue)
    held = session.scalars(alive.where(ControlPlaneRow.held_until.is_not(None))).one()
    yield GaugeMetricFamily("planeyard_tenants_held_back", "Tenants whose writes their datastore refuses.", held)
    stores = session.scalars(living_datastores()).all()
    yield _by("datastore", "datastore_ready", "Whether a worker could use it.", {one.name: one.ready for one in stores})
    used = {store.name: store.used_bytes for store in stores if store.used_bytes is not None}
    yield _by("datastore", "datastore_used_bytes", "What its data takes, old versions included.", used)
    limits = {store.name: store.limit_bytes for store in stores if store.limit_bytes is not None}
    yield _by("datastore", "datastore_limit_bytes", "What its data may take.", limits)
    clusters = living_clusters(session)
    ready = {cluster.name: cluster_health(cluster).holds for cluster in clusters}
    yield _by("cluster", "cluster_ready", "Whether a dispatcher could use it within the last minute.", ready)
    places = places_taken(session)
    on_clusters = {cluster.name: places[cluster.id].tenants for cluster in clusters}
    yield _by("cluster", "cluster_tenants", "The tenants on it.", on_clusters)
    rollouts = dict(session.execute(select(RolloutRow.state, func.count()).group_by(RolloutRow.state)).all())
    open_ones = {state.value: rollouts.get(state, 0) for state in RolloutState if state.is_open}
    yield _by("state", "rollouts", "Rollouts that have not ended.", open_ones)
    failing = {one.name: bool(one.failing_since and not one.paused) for one in session.scalars(select(WebhookRow))}
    yield _by("webhook", "webhook_failing", "Whether its last attempt failed.", failing)


def _read_pools(session: Session) -> Iterator[Metric]:
    pools = session.execute(living(PlanRow).add_columns(PoolRow).outerjoin(PoolRow)).all()
    yield _by("plan", "warm_pool_size", "The plan's warmPool.", {plan.name: plan.warm_pool for plan, _ in pools})
    ready = {plan.name: len(ready_members(session, plan)) if plan.warm_pool else 0 for plan, _ in pools}
    yield _by("plan", "warm_pool_ready", "Warm control planes that could be claimed now.", ready)
    hits = CounterMetricFamily("planeyard_warm_pool_hits", "Creations that were served warm.", labels=["plan"])
    misses = CounterMetricFamily("planeyard_warm_pool_misses", "Those that started cold.", labels=["plan", "cause"])
    for plan, pool in pools:
        hits.add_metric([plan.name], pool.hits if pool else 0)
        misses.add_metric([plan.name, "empty"], pool.empty_misses if pool else 0)
        misses.add_metric([plan.name, "different"], pool.different_misses if pool else 0)
    yield from (hits, misses)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"planeyard_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], float(value))
    return gauge
