"""Filters and columns for queries that have tenants joined with their control planes."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Integer,
    SQLColumnExpression,
    Text,
    cast,
    false,
    func,
    literal_column,
    select,
    type_coerce,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import InstrumentedAttribute

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.base import Document
from planeyard_core.plans.tables import PlanRow
from planeyard_core.projects.repository import newest_project_named
from planeyard_core.tenants.schemas import FleetFilters, ManagedBy
from planeyard_core.tenants.tables import TenantRow

_OF_PLAN = select(PlanRow).where(PlanRow.id == TenantRow.plan_id).correlate_except(PlanRow)
_OF_CLUSTER = select(ClusterRow.id).correlate(None)


def _version_in(spec: InstrumentedAttribute[Document]) -> ColumnElement[str]:
    return type_coerce(spec.op("#>>")(literal_column("'{kubernetes,version}'")), Text)


def numbers_of(version: SQLColumnExpression[str]) -> ColumnElement[Sequence[int]]:
    """Turns a version into an array, which sorts as versions do."""
    return cast(func.string_to_array(func.substr(version, literal_column("2")), literal_column("'.'")), ARRAY(Integer))


WANTED_VERSION = func.coalesce(*map(_version_in, (TenantRow.spec, ControlPlaneRow.plan_spec, ControlPlaneRow.defaults)))
# These three need the plan in the query too. Unlike its spec, these settings of a plan reach its tenants at once.
WINDOW = func.coalesce(TenantRow.maintenance_window, PlanRow.maintenance_window, type_=JSONB(none_as_null=True))
AUTO_UPGRADE = func.coalesce(TenantRow.auto_upgrade, PlanRow.auto_upgrade)
BEHIND_PLAN = (ControlPlaneRow.plan_edition != PlanRow.edition) | func.coalesce(
    (TenantRow.managed_by == literal_column(f"'{ManagedBy.API}'"))
    & _version_in(TenantRow.spec).is_(None)
    & (numbers_of(WANTED_VERSION) < numbers_of(_version_in(PlanRow.spec))),
    false(),
)


def fleet_filters(query: FleetFilters) -> Iterator[ColumnElement[bool]]:
    plane = ControlPlaneRow
    if query.project:
        yield TenantRow.project_id == newest_project_named(query.project)
    if query.plan:
        yield _OF_PLAN.where(PlanRow.name == query.plan).exists()
    if query.behind_plan is not None:
        yield _OF_PLAN.where(BEHIND_PLAN if query.behind_plan else ~BEHIND_PLAN).exists()
    if query.version:
        is_running = (plane.replicas > 0) & _is_version(plane.running_version, query.version)
        yield _is_version(WANTED_VERSION, query.version) | is_running
    if query.data_store:
        named = select(DataStoreRow.id).filter_by(name=query.data_store).correlate(None)
        yield plane.datastore_id.in_(named) & plane.admitted_at.is_not(None)
    if query.cluster:
        yield on_cluster_with(ClusterRow.name == query.cluster)
    if query.region:
        yield on_cluster_with(ClusterRow.settings.contains({"region": query.region}))


def on_cluster_with(which: ColumnElement[bool]) -> ColumnElement[bool]:
    return ControlPlaneRow.cluster_id.in_(_OF_CLUSTER.where(which))


def _is_version(column: SQLColumnExpression[Any], version: str) -> ColumnElement[bool]:
    return (column == version) | column.startswith(f"{version}.")
