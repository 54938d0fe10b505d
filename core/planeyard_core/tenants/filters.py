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
    or_,
    select,
    true,
    type_coerce,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import InstrumentedAttribute, Session

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.base import Document
from planeyard_core.plans.tables import PlanRow
from planeyard_core.projects.repository import newest_project_named
from planeyard_core.tenants.schemas import FleetFilters
from planeyard_core.tenants.tables import SummaryRow, TenantRow

_OF_CLUSTER = select(ClusterRow.id).correlate(None)


def _version_in(spec: InstrumentedAttribute[Document]) -> ColumnElement[str]:
    return type_coerce(spec.op("#>>")(literal_column("'{kubernetes,version}'")), Text)


def numbers_of(version: SQLColumnExpression[str]) -> ColumnElement[Sequence[int]]:
    """Turns a version into an array, which sorts as versions do."""
    return cast(func.string_to_array(func.substr(version, literal_column("2")), literal_column("'.'")), ARRAY(Integer))


WANTED_VERSION = func.coalesce(*map(_version_in, (TenantRow.spec, ControlPlaneRow.plan_spec, ControlPlaneRow.defaults)))
# These two need the plan in the query too. Unlike its spec, these settings of a plan reach its tenants at once.
WINDOW = func.coalesce(TenantRow.maintenance_window, PlanRow.maintenance_window, type_=JSONB(none_as_null=True))
AUTO_UPGRADE = func.coalesce(TenantRow.auto_upgrade, PlanRow.auto_upgrade)
_PLANS_VERSION = numbers_of(_version_in(PlanRow.spec))


def _is_older(
    edition: SQLColumnExpression[int] | int, version: SQLColumnExpression[Any] | Sequence[int] | None
) -> ColumnElement[bool]:
    """Compares a tenant's summary with its plan. It can be NULL in place of false."""
    has_older_version = false() if version is None else SummaryRow.followed_version < version
    return (SummaryRow.plan_edition < edition) | has_older_version


IS_BEHIND = func.coalesce(_is_older(PlanRow.edition, _PLANS_VERSION), false())


def _is_behind_any_plan(session: Session) -> ColumnElement[bool]:
    # With a join in place of these values, PostgreSQL would read every tenant to find the few that are behind.
    plans = session.execute(select(PlanRow.id, PlanRow.edition, _PLANS_VERSION))
    return or_(false(), *((SummaryRow.plan_id == one) & _is_older(edition, version) for one, edition, version in plans))


def fleet_filters(session: Session, query: FleetFilters) -> Iterator[ColumnElement[bool]]:
    if query.project:
        yield TenantRow.project_id == newest_project_named(query.project)
    if others := list(summary_filters(session, query.model_copy(update={"project": None}))):
        yield TenantRow.id.in_(select(SummaryRow.id).where(*others).correlate(None))


def summary_filters(session: Session, query: FleetFilters) -> Iterator[ColumnElement[bool]]:
    """Yields the same filters, for a query of the summaries alone."""
    summary = SummaryRow
    if query.project:
        yield summary.project_id == newest_project_named(query.project)
    if query.plan:
        yield summary.plan_id.in_(select(PlanRow.id).filter_by(name=query.plan).correlate(None))
    if query.behind_plan is not None:
        is_behind = _is_behind_any_plan(session)
        yield is_behind if query.behind_plan else is_behind.is_not(true())
    if query.version:
        is_running = summary.has_pods & _is_version(summary.running_version, query.version)
        yield _is_version(summary.wanted_version, query.version) | is_running
    if query.data_store:
        yield summary.datastore_id.in_(select(DataStoreRow.id).filter_by(name=query.data_store).correlate(None))
    if query.cluster:
        yield summary.cluster_id.in_(_OF_CLUSTER.where(ClusterRow.name == query.cluster))
    if query.region:
        yield summary.cluster_id.in_(_OF_CLUSTER.where(ClusterRow.settings.contains({"region": query.region})))


def on_cluster_with(which: ColumnElement[bool]) -> ColumnElement[bool]:
    return ControlPlaneRow.cluster_id.in_(_OF_CLUSTER.where(which))


def _is_version(column: SQLColumnExpression[Any], version: str) -> ColumnElement[bool]:
    return (column == version) | column.startswith(f"{version}.")
