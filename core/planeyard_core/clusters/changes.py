"""Registers, edits and deletes a management cluster. The caller holds the lock that keeps creations out."""

from collections.abc import Iterator, Sequence
from uuid import uuid4

from sqlalchemy import Select, delete, func, or_, select, update
from sqlalchemy.orm import Session

from planeyard_core.clusters.kubeconfig import ClusterAccess, read_kubeconfig
from planeyard_core.clusters.repository import first_cluster, living_clusters
from planeyard_core.clusters.schemas import ClusterCreate, ClusterExposure, ClusterPatch, ClusterSettings, Isolation
from planeyard_core.clusters.tables import CLUSTER_ACCESS, ClusterRow
from planeyard_core.control_planes.creation import not_seeded
from planeyard_core.control_planes.names import shares_namespace
from planeyard_core.control_planes.repository import IS_KEPT, mark_control_planes_due
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow, ReservationRow
from planeyard_core.datastores.drivers import SINGLE_POD_DRIVERS, TenantLogin
from planeyard_core.datastores.paths import doubt_unchecked_paths
from planeyard_core.datastores.repository import available_datastores, public_spec
from planeyard_core.datastores.tables import DataStoreRow, PathRow
from planeyard_core.errors import AlreadyExistsError, FieldError, InvalidError, WrongStateError, not_available
from planeyard_core.events.repository import changed_fields, record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.named import living
from planeyard_core.platform.tables import WorkKind
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.workflows.relocations import count_leftovers, stages_of_leaving
from planeyard_core.workflows.schemas import Stage
from planeyard_core.workflows.tables import RelocationRow

_CATALOGS = "is set by the catalog for the first cluster"
_IS_BOUND_TO_CLUSTER = or_(
    ControlPlaneRow.tenant.has(managed_by=ManagedBy.KUBERNETES),
    ControlPlaneRow.resource_uid.is_not(None),
    ControlPlaneRow.datastore.has(DataStoreRow.spec["driver"].as_string().in_(SINGLE_POD_DRIVERS)),
)
_SKIPPED = (
    " A drain skips {} of them. Clone each that began as a resource onto another cluster, and delete it."
    " One whose data is on a volume of this cluster can only be deleted."
)


def register_cluster(session: Session, vault: Vault, request: ClusterCreate) -> ClusterRow:
    access = read_kubeconfig(request.kubeconfig)
    if (first := first_cluster(session)) is None:
        raise not_seeded()
    require_free_name(session, request.name, "name")
    row = ClusterRow(id=uuid4(), name=request.name, created_at=utc_now(), is_registered=True, revision=1)
    row.backup_url, row.settings = first.backup_url, {}
    given = request.document()
    settings = ClusterSettings.parse({name: given[name] for name in ClusterSettings.wire_names() if name in given})
    _set_exposure(row, request)
    _set_access(row, vault, access)
    _check(session, row, settings)
    row.settings = merge({}, settings.document())
    session.add(row)
    record(session, EventType.CLUSTER_CREATED, row.id, {"name": row.name})
    work.add_due(session, row.id, WorkKind.CLUSTER, cluster_id=row.id)
    work.nudge(session, WorkKind.DATASTORE)
    return row


def require_free_name(session: Session, name: str, field: str) -> None:
    if any(row.name == name for row in living_clusters(session)):
        message = f"There is a cluster named '{name}' already."
        raise AlreadyExistsError("NameTaken", message, [FieldError(field, "is taken")])


def patch_cluster(session: Session, vault: Vault, row: ClusterRow, patches: Sequence[ClusterPatch]) -> bool:
    """Returns whether anything has changed."""
    documents, fields = [patch.document() for patch in patches], []
    for name in ("kubeconfig", *ClusterExposure.wire_names()):
        if not row.is_registered and any(name in document for document in documents):
            raise InvalidError.at(
                name, "is PLANEYARD_KUBECONFIG for the first cluster" if name == "kubeconfig" else _CATALOGS
            )
    if texts := [document.pop("kubeconfig") for document in documents if "kubeconfig" in document]:
        if texts[-1] is None:
            raise InvalidError.at("kubeconfig", "cannot be removed; give another")
        _set_access(row, vault, read_kubeconfig(texts[-1]))
        _forget_checks(session, row)
        fields.append("kubeconfig")
    parts = [{name: one.pop(name) for name in ClusterExposure.wire_names() if name in one} for one in documents]
    before = _exposure_of(row)
    _set_exposure(row, ClusterExposure.parse(merge(before, *parts)) if any(parts) else None)
    ClusterSettings.refuse_unknown_removals(documents)
    settings = ClusterSettings.parse(merge(row.settings, *documents))
    return save_settings(session, row, settings, [*fields, *changed_fields(before, _exposure_of(row))])


def save_settings(session: Session, row: ClusterRow, settings: ClusterSettings, also: Sequence[str] = ()) -> bool:
    """Returns whether any has changed. `also` names the other fields that have."""
    if not (fields := [*changed_fields(row.settings, given := merge({}, settings.document())), *also]):
        return False
    _check(session, row, settings)
    row.settings, row.revision = given, row.revision + 1
    if "unisolated" in fields:
        # Nothing is checked while the mark is there, so an earlier result may no longer hold.
        row.isolation, row.isolation_remark, row.isolation_checked_at = Isolation.UNKNOWN, None, None
        row.dns_egress = []
    record(session, EventType.CLUSTER_UPDATED, row.id, {"name": row.name, "fields": fields})
    work.mark_due(session, [row.id])
    work.nudge(session, WorkKind.DATASTORE)
    return True


def cordon(session: Session, row: ClusterRow) -> None:
    save_settings(session, row, ClusterSettings.parse(row.settings | {"cordoned": True}))
    work.nudge(session, WorkKind.POOL)


def _exposure_of(row: ClusterRow) -> Document:
    return merge({}, {str(field.alias): getattr(row, name) for name, field in ClusterExposure.model_fields.items()})


def _set_exposure(row: ClusterRow, exposure: ClusterExposure | None) -> None:
    for name in ClusterExposure.model_fields if exposure else ():
        setattr(row, name, getattr(exposure, name))


def _set_access(row: ClusterRow, vault: Vault, access: ClusterAccess) -> None:
    row.sealed_access, row.server = vault.seal(CLUSTER_ACCESS, row.id, access), access.server


def _forget_checks(session: Session, row: ClusterRow) -> None:
    """Drops what was found with the former login. Placement goes on as before until the new one has been checked."""
    row.checked_at = None
    if row.setup_reason:
        row.setup_digest = row.setup_reason = row.setup_message = None
    doubt_unchecked_paths(session, row.id)


def _check(session: Session, row: ClusterRow, settings: ClusterSettings) -> None:
    if faults := [
        *_store_faults(session, row, settings),
        *(_exposure_faults(row, settings) if row.is_registered else ()),
    ]:
        raise InvalidError.of(faults)


def _exposure_faults(row: ClusterRow, settings: ClusterSettings) -> Iterator[FieldError]:
    if row.first_node_port > row.last_node_port:
        yield FieldError("lastNodePort", "cannot be below firstNodePort")
    if row.service_type == "NodePort" and not row.node_port_address:
        yield FieldError("nodePortAddress", "is required when serviceType is NodePort")
    if row.service_type == "ClusterIP" and not settings.gateway:
        yield FieldError(
            "serviceType", "cannot be ClusterIP without a gateway, since the workers could reach no tenant"
        )


def _store_faults(session: Session, row: ClusterRow, settings: ClusterSettings) -> Iterator[FieldError]:
    listed, stores = settings.data_stores, available_datastores(session)
    if row.is_registered and not listed:
        yield FieldError("dataStores", f"must name the datastores that it can reach, of: {', '.join(sorted(stores))}")
    for index, name in enumerate(listed):
        if name not in stores and name not in row.settings.get("dataStores", ()):
            yield not_available(f"dataStores[{index}]", name, stores)
    if listed:
        dropped = _living_on(row).join(ControlPlaneRow.datastore).where(DataStoreRow.name.not_in(listed))
        used = dropped.where(ControlPlaneRow.tenant.has(), ControlPlaneRow.admitted_at.is_not(None))
        for name in session.scalars(used.with_only_columns(DataStoreRow.name).distinct()):
            yield FieldError("dataStores", f"must keep '{name}', which tenants of this cluster are on")


def _living_on(row: ClusterRow) -> Select[ControlPlaneRow]:
    return select(ControlPlaneRow).filter_by(cluster_id=row.id, deleted_at=None)


def forget_cluster(session: Session, row: ClusterRow) -> None:
    """Marks the cluster deleted. Nothing is removed from it, so one that is lost can be deleted too."""
    if cause := _why_needed(session, row):
        raise WrongStateError("ClusterInUse", f"The cluster '{row.name}' {cause}")
    record(
        session, EventType.CLUSTER_DELETED, row.id, {"name": row.name, "leftovers": count_leftovers(session, row.id)}
    )
    row.deleted_at, row.sealed_access = utc_now(), None
    session.execute(
        update(RelocationRow).filter_by(other_cluster_id=row.id, cleared_at=None).values(cleared_at=utc_now())
    )
    session.execute(delete(ReservationRow).filter_by(cluster_id=row.id))
    paths = session.scalars(delete(PathRow).filter_by(cluster_id=row.id).returning(PathRow.id))
    work.forget(session, [row.id, *paths])
    mark_control_planes_due(session, ControlPlaneRow.cluster_id == row.id, ControlPlaneRow.erased_at.is_(None))
    work.nudge(session, WorkKind.POOL)


def _why_needed(session: Session, row: ClusterRow) -> str | None:
    def count(rows: Select[ControlPlaneRow]) -> int:
        return session.scalars(rows.with_only_columns(func.count(ControlPlaneRow.id))).one()

    with_tenants = _living_on(row).where(ControlPlaneRow.tenant.has(), ControlPlaneRow.phase != Phase.DELETING)
    if tenants := count(with_tenants):
        skipped = count(with_tenants.where(_IS_BOUND_TO_CLUSTER))
        return f"has {tenants} tenant(s). Drain it first.{_SKIPPED.format(skipped) if skipped else ''}"
    if len(living_clusters(session)) == 1:
        return "is the only one. Register another first."
    if plan := session.scalar(living(PlanRow).where(PlanRow.clusters.has_key(row.name)).limit(1)):
        return f"is in the `clusters` of the plan '{plan.name}'. Take it out of that plan first."
    if not row.is_registered:
        for store in available_datastores(session).values():
            values = public_spec(store).values().values()
            if store.managed_by == ManagedBy.KUBERNETES or any(value.secret_reference for value in values):
                return (
                    f"holds the resource or the Secrets of the datastore '{store.name}'. Give that its values inline."
                )
    if Stage.PREPARING in (leaving := stages_of_leaving(session, row.id)):
        return "is being left by a tenant that still has its old datastore login. Wait until that is past Preparing."
    if row.is_down:
        return None
    if count(_living_on(row)) or count_leftovers(session, row.id) or leaving:
        return "still runs control planes that are warm or on their way out. Cordon it, and wait until they have gone."
    for plane in session.scalars(select(ControlPlaneRow).filter_by(cluster_id=row.id).where(IS_KEPT)):
        able = public_spec(plane.datastore).driver.capabilities
        if shares_namespace(plane) or able.is_single_pod or able.tenant_login != TenantLogin.OWN:
            return f"has the deleted tenant {plane.id}, which could come back nowhere else. Purge that first."
    return None
