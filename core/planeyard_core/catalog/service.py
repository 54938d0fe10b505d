"""Seeds an installation from a catalog.

A catalog is compared with the one that was seeded before it, and only the difference is applied. So what the API has
set or deleted meanwhile stays as it is. Seeding never removes an entry.
"""

from collections import Counter
from collections.abc import Callable, Iterator

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from planeyard_core.catalog.schemas import Catalog
from planeyard_core.clusters.changes import require_free_name, save_settings
from planeyard_core.clusters.schemas import CatalogSettings, ClusterSettings
from planeyard_core.clusters.tables import CATALOG, ClusterRow
from planeyard_core.control_planes.creation import CREATIONS
from planeyard_core.control_planes.repository import mark_all_due
from planeyard_core.datastores.repository import apply_datastore, full_spec, named_datastore
from planeyard_core.datastores.schemas import DataStoreCreate
from planeyard_core.datastores.spec import patched
from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import patch_between, rebase
from planeyard_core.plans.repository import PLANS, plan_faults, plan_settings, save_plan
from planeyard_core.plans.schemas import PlanCreate, PlanSettings
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, advisory_lock, utc_now
from planeyard_core.platform.named import existing_or_new, living
from planeyard_core.platform.tables import WorkKind
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import project_settings, save_project
from planeyard_core.projects.schemas import ProjectCreate
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.versions.repository import add_version, locked_version, patch_version
from planeyard_core.versions.schemas import VersionCreate


def seed(database: Database, vault: Vault, catalog: Catalog) -> None:
    faults = list(_faults(catalog))
    with database.transaction() as session:
        advisory_lock(session, CREATIONS)
        advisory_lock(session, PLANS)
        cluster = _store_cluster(session, catalog)
        entries = _entries(catalog, has_backups=cluster.backup_url is not None)
        is_first = session.scalar(select(PlanRow.id).limit(1)) is None
        earlier = vault.open(CATALOG, cluster.id, cluster.sealed_catalog) if cluster.sealed_catalog else {}
        # The plans are checked with the cluster's defaults, so its settings come first.
        if not cluster.deleted_at:
            _store_settings(session, cluster, earlier.get("cluster", {}), entries["cluster"])
        for field, store in _STORERS.items():
            before = {entry["name"]: entry for entry in earlier.get(field, ())}
            for index, entry in enumerate(entries[field]):
                try:
                    if entry != (old := before.get(entry["name"], {})):
                        store(session, vault, old, entry)
                except InvalidError as error:
                    faults += (FieldError(f"{field}[{index}].{name}", message) for name, message in error.errors)
        if faults:
            raise InvalidError.of(faults)
        if is_first:
            _give_initial_pool(session, vault, catalog)
        cluster.sealed_catalog = vault.seal(CATALOG, cluster.id, entries)
    # A resource may have been waiting for something that is now available.
    with database.transaction() as session:
        mark_all_due(session)
        work.nudge(session, WorkKind.POOL)


def _store_cluster(session: Session, catalog: Catalog) -> ClusterRow:
    """The first cluster's row stays after its deletion, and goes on holding the catalog."""
    known = session.scalar(select(ClusterRow).filter_by(is_registered=False).with_for_update(key_share=True))
    cluster = known or ClusterRow(created_at=utc_now())
    if cluster.name != catalog.cluster and not cluster.deleted_at:
        require_free_name(session, catalog.cluster, "cluster")
        _rename_in_plans(session, cluster.name, catalog.cluster)
        cluster.name = catalog.cluster
    cluster.service_type, cluster.node_port_address = catalog.service_type, catalog.node_port_address
    cluster.first_node_port, cluster.last_node_port = catalog.node_port_range.first, catalog.node_port_range.last
    cluster.backup_url = catalog.backup_url or cluster.backup_url
    session.add(cluster)
    session.flush()
    session.execute(update(ClusterRow).values(backup_url=cluster.backup_url))
    if known is None:
        work.add_due(session, cluster.id, WorkKind.CLUSTER, cluster_id=cluster.id)
        work.nudge(session, WorkKind.DATASTORE)
    return cluster


def _rename_in_plans(session: Session, old: str | None, new: str) -> None:
    for plan in session.scalars(living(PlanRow)):
        plan.clusters = [new if name == old else name for name in plan.clusters]


def _store_settings(session: Session, cluster: ClusterRow, old: Document, new: Document) -> None:
    settings = rebase(cluster.settings, old, new)
    if "gateway" in old.keys() - new.keys():
        # What the API has added to the gateway, such as a port, is of no use without the rest.
        settings.pop("gateway", None)
    save_settings(session, cluster, ClusterSettings.parse(settings))


def _entries(catalog: Catalog, *, has_backups: bool) -> Document:
    """Returns the entries of each list, with only the fields that they name."""
    entries: Document = {
        "cluster": {name: value for name, value in catalog.document().items() if name in CatalogSettings.wire_names()},
        "versions": [version.document() for version in catalog.versions],
        "dataStores": [store.document() for store in catalog.data_stores],
        "plans": [plan.document() | {"files": plan.files.contents()} for plan in catalog.plans],
        "projects": [project.document() for project in catalog.projects],
    }
    for plan in (plan for plan in entries["plans"] if plan.get("default")):
        plan.setdefault("spec", {}).setdefault("audit", {"level": "Metadata"})
        if has_backups:
            # An empty schedule is a daily one.
            plan.setdefault("backupSchedule", {})
    return entries


def _store_version(session: Session, _: Vault, old: Document, new: Document) -> None:
    if row := locked_version(session, new["name"]):
        patch_version(session, row, patch_between(old, new) | {"name": None})
    else:
        add_version(session, VersionCreate.parse(new))


def _store_datastore(session: Session, vault: Vault, old: Document, new: Document) -> None:
    if (row := named_datastore(session, new["name"])) and (present := full_spec(row, vault)):
        new = new | {"spec": patched(present.document(), patch_between(old.get("spec", {}), new["spec"]))}
    apply_datastore(session, vault, DataStoreCreate.parse(new))


def _store_plan(session: Session, vault: Vault, old: Document, new: Document) -> None:
    if (row := existing_or_new(session, PlanRow, new["name"])).revision:
        new = rebase(plan_settings(session, row, vault) | {"name": row.name}, old, new)
    save_plan(session, vault, row, PlanCreate.parse(new))


def _give_initial_pool(session: Session, vault: Vault, catalog: Catalog) -> None:
    """This is not remembered as part of the catalog, so later seeds leave the size as it is."""
    for plan in catalog.plans:
        if plan.default and "warmPool" not in plan.document():
            row = existing_or_new(session, PlanRow, plan.name)
            settings = PlanSettings.parse(plan_settings(session, row, vault) | {"warmPool": catalog.initial_warm_pool})
            if not plan_faults(session, settings):
                save_plan(session, vault, row, settings)


def _store_project(session: Session, _: Vault, old: Document, new: Document) -> None:
    if (row := existing_or_new(session, ProjectRow, new["name"])).revision:
        new = rebase(project_settings(row) | {"name": row.name}, old, new)
    save_project(session, row, ProjectCreate.parse(new))


# The kinds are stored in this order, since each can name those before it.
_STORERS: dict[str, Callable[[Session, Vault, Document, Document], None]] = {
    "versions": _store_version,
    "dataStores": _store_datastore,
    "plans": _store_plan,
    "projects": _store_project,
}


def _faults(catalog: Catalog) -> Iterator[FieldError]:
    for field, entries in (
        ("dataStores", catalog.data_stores),
        ("plans", catalog.plans),
        ("projects", catalog.projects),
    ):
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
                yield FieldError(field, f"'{name}' is listed {count} times")
    if catalog.node_port_range.first > catalog.node_port_range.last:
        yield FieldError("nodePortRange.last", "cannot be below first")
    if catalog.service_type == "NodePort" and not catalog.node_port_address:
        yield FieldError("nodePortAddress", "is required when serviceType is NodePort")
    if sum(plan.default for plan in catalog.plans) > 1:
        yield FieldError("plans", "only one plan can be the default")
