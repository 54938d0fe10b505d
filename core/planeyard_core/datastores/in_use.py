"""Says why a datastore cannot be deleted yet, and what frees it."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.clusters.repository import living_clusters
from planeyard_core.control_planes.overrides import stores_by_resource
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.overriding import count_overriding
from planeyard_core.datastores.repository import public_spec
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.named import living
from planeyard_core.tenants.schemas import ManagedBy


def why_in_use(session: Session, row: DataStoreRow) -> str | None:
    if row.tenants:
        return f"The datastore '{row.name}' has {row.tenants} tenant(s). {_way_to_empty(session, row)}"
    if overriding := count_overriding(session, row.id):
        remedy = "Change that in each first, since a drain does not."
        return f"{overriding} tenant(s) name the datastore '{row.name}' in dataStoreOverrides. {remedy}"
    for plan in session.scalars(living(PlanRow).order_by(PlanRow.name)):
        overrides = stores_by_resource(plan.spec.get("dataStoreOverrides", ())).values()
        if row.name in (plan.spec.get("dataStore"), *plan.data_stores, *overrides):
            return f"The plan '{plan.name}' names the datastore '{row.name}'. Take it out of that plan first."
    for cluster in living_clusters(session):
        if cluster.settings.get("dataStores") == [row.name]:
            return f"It is the only datastore of the cluster '{cluster.name}'. Give that cluster another first."
    return None


def _way_to_empty(session: Session, row: DataStoreRow) -> str:
    driver = public_spec(row).driver
    if not driver.capabilities.can_copy:
        return f"A datastore on {driver} cannot be drained. Cordon it, and delete them first."
    on_it = select(func.count(ControlPlaneRow.id)).filter_by(datastore_id=row.id, deleted_at=None)
    is_applied = ControlPlaneRow.tenant.has(managed_by=ManagedBy.KUBERNETES)
    if applied := session.scalar(on_it.where(is_applied, ControlPlaneRow.admitted_at.is_not(None))):
        return f"Drain it first. A drain skips the {applied} applied with kubectl, so change spec.dataStore in those."
    return "Drain it first."
