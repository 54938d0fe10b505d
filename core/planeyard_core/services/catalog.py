"""Stores what an installation offers. Seeding adds and updates by name, and never removes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.catalog import Catalog
from planeyard_core.services.datastore_rows import apply_datastore
from planeyard_core.services.named import existing_or_new
from planeyard_core.services.plan_rows import PLANS, save_plan
from planeyard_core.services.project_rows import save_project
from planeyard_core.services.tenant_writer import CREATIONS
from planeyard_core.services.version_rows import apply_version
from planeyard_core.store import work
from planeyard_core.store.database import Database, take_turns
from planeyard_core.store.tables import ClusterRow, PlanRow, ProjectRow
from planeyard_core.store.vault import Vault


def seed(database: Database, vault: Vault, catalog: Catalog) -> None:
    faults = list(_faults(catalog))
    with database.transaction() as session:
        take_turns(session, CREATIONS)
        take_turns(session, PLANS)
        cluster = session.scalar(select(ClusterRow)) or ClusterRow()
        cluster.name = catalog.cluster
        cluster.service_type, cluster.node_port_address = catalog.service_type, catalog.node_port_address
        cluster.first_node_port, cluster.last_node_port = catalog.node_port_range.first, catalog.node_port_range.last
        cluster.backup_url = catalog.backup_url or cluster.backup_url
        session.add(cluster)
        for version in catalog.versions:
            apply_version(session, version)
        for index, store in enumerate(catalog.data_stores):
            with _collecting(faults, f"dataStores[{index}]"):
                apply_datastore(session, vault, store)
        for index, plan in enumerate(catalog.plans):
            with _collecting(faults, f"plans[{index}]"):
                save_plan(session, vault, existing_or_new(session, PlanRow, plan.name), plan)
        for index, project in enumerate(catalog.projects):
            row = existing_or_new(session, ProjectRow, project.name)
            # A name alone takes nothing from a project that exists.
            if not row.revision or project.model_fields_set != {"name"}:
                with _collecting(faults, f"projects[{index}]"):
                    save_project(session, row, project)
        if faults:
            raise InvalidError.of(faults)
    # A resource may have been waiting for what is now on offer.
    with database.transaction() as session:
        work.mark_all_due(session)


@contextmanager
def _collecting(faults: list[FieldError], place: str) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        faults += (FieldError(f"{place}.{field}", message) for field, message in error.errors)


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
