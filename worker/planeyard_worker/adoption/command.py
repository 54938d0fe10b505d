"""Runs an adoption. Each stage finds by itself what is left to do, so it can be cut off and run again.

The tenants get their rows while the CRD is still Kamaji's. So none is ever taken for a new tenant, and no client
changes a resource in between.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from uuid import UUID

import yaml

from planeyard_core.adoption.found import Found
from planeyard_core.adoption.repository import adoptions, is_behind, known_control_plane
from planeyard_core.adoption.tenants import adopt_tenant
from planeyard_core.clusters.repository import living_clusters
from planeyard_core.control_planes.creation import not_seeded
from planeyard_core.control_planes.repository import mark_all_due
from planeyard_core.errors import AlreadyExistsError, InvalidError, PlaneyardError, WrongStateError
from planeyard_core.generators.repository import mark_generators_due
from planeyard_core.manifests.crds import crd_name
from planeyard_core.manifests.resources import causes_of
from planeyard_core.models.base import Document
from planeyard_core.operations.schemas import OperationState
from planeyard_core.platform.database import Database, Session
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.resource import PLURAL
from planeyard_worker.adoption.advice import advice_on
from planeyard_worker.adoption.datastores import DataStores
from planeyard_worker.adoption.examining import Examination
from planeyard_worker.adoption.operator import remove_webhooks, running_kamaji, take_over_crd
from planeyard_worker.adoption.report import Line, ObstacleError, name_of, obstacle
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.clusters import Clusters
from planeyard_worker.kube.errors import KubeError, RefusedError, UnreachableError
from planeyard_worker.kube.events import Event, record_event
from planeyard_worker.kube.kamaji import remove_kamaji_finalizers

_AT_ONCE = 4
_PATIENCE_SECONDS, _LOOK_EVERY_SECONDS = 60, 0.1
_OBSTACLES = (ObstacleError, DataStoreError, InvalidError, AlreadyExistsError, WrongStateError, RefusedError)
_MALFORMED = (LookupError, TypeError, ValueError, yaml.YAMLError)


class Adoption:
    def __init__(self, kubeconfig: Path | None, database: Database, vault: Vault, *, dry_run: bool) -> None:
        self._database, self._vault, self._dry_run = database, vault, dry_run
        self._clusters = Clusters(kubeconfig, database, vault)
        self._client = self._clusters.first.client
        self._from_kamaji: dict[UUID, Document] = {}
        with database.transaction() as session:
            self._rows = living_clusters(session)
        if not self._rows:
            raise not_seeded()

    def run(self) -> Iterator[Line]:
        client, database, dry_run = self._client, self._database, self._dry_run
        self._clusters.first.identity.require()
        if signs := running_kamaji(client):
            message = f"Kamaji still runs: {'; '.join(signs)}. Scale it to 0, and wait until its lease has run out."
            if not dry_run:
                raise WrongStateError("KamajiRunning", message)
            yield Line("Kamaji", "has to be stopped", [message])
        yield from take_over_crd(client, database, kinds.DATASTORE, dry_run=dry_run)
        stores = DataStores(client, database, self._vault)
        if not dry_run:
            stores.await_workers()
        yield from stores.lines(dry_run=dry_run)
        yield from self._adopt_tenants(stores)
        yield from remove_webhooks(client, database, dry_run=dry_run)
        for kind in (kinds.GENERATOR, kinds.TENANT_CONTROL_PLANE):
            yield from take_over_crd(client, database, kind, dry_run=dry_run)
        if not dry_run:
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                list(pool.map(self._free, self._from_kamaji.values()))
            with database.transaction() as session:
                mark_all_due(session)
                mark_generators_due(session)
            yield from self._await_passes()

    def _adopt_tenants(self, stores: DataStores) -> Iterator[Line]:
        examinations: list[Examination] = []
        for row in self._rows:
            try:
                client = self._clusters.guarded_client(row, lambda: None)
                examinations += [Examination(client, row.id, resource, stores) for resource in _all_resources(client)]
            except KubeError as error:
                yield obstacle(f"cluster {row.name}", f"It cannot be read: {error}")
        # After a relocation both clusters may have a tenant's resource, and the later one is the tenant.
        examinations.sort(key=lambda one: -one.recorded.generation if one.recorded else 0)
        with ThreadPoolExecutor(_AT_ONCE) as pool, self._transactions(stores, pool, examinations) as (outcomes, begin):
            seen: set[UUID | None] = set()
            for examination, outcome in zip(examinations, outcomes, strict=True):
                if isinstance(outcome, Found) and outcome.tenant_id in seen - {None}:
                    outcome = obstacle(_subject(examination), "It has been relocated since. Delete this namespace.")
                if isinstance(outcome, Found):
                    seen.add(outcome.tenant_id)
                line = self._store(begin, examination, outcome) if isinstance(outcome, Found) else outcome
                if line and line.is_obstacle and not self._dry_run:
                    event = Event("NotAdopted", line.notes[0], warning=True)
                    record_event(examination.client, examination.resource["metadata"], event)
                if line:
                    yield line

    @contextmanager
    def _transactions(
        self, stores: DataStores, pool: ThreadPoolExecutor, examinations: list[Examination]
    ) -> Iterator[tuple[Iterable[Found | Line | None], Callable[[], AbstractContextManager[Session]]]]:
        """Each tenant has a transaction. A dry run has one for all, so that it finds what two of them both claim."""
        outcomes = pool.map(self._examine, examinations)
        if not self._dry_run:
            yield outcomes, self._database.transaction
            return
        examined = list(outcomes)
        with self._database.transaction(dry_run=True) as session:
            stores.try_rows(session, self._vault)

            @contextmanager
            def savepoint() -> Iterator[Session]:
                with session.begin_nested():
                    yield session

            yield examined, savepoint

    def _examine(self, examination: Examination) -> Found | Line | None:
        """Returns None for a resource that needs nothing, and is not worth a line."""
        subject, metadata = _subject(examination), examination.resource["metadata"]
        try:
            recorded = examination.recorded
            with self._database.transaction() as session:
                plane = known_control_plane(session, examination.tenant_id, metadata["uid"])
                has_changed = plane and plane.tenant and recorded and is_behind(session, plane.tenant, recorded)
            if plane and plane.tenant and plane.admitted_at:
                is_outdated = plane.is_behind_cluster or has_changed
                if not (is_outdated or (not plane.deleted_at and examination.is_gone(plane))):
                    if plane.kamaji_pods and not plane.deleted_at:
                        self._from_kamaji[plane.id] = examination.resource
                        return Line(subject, "has been adopted")
                    return None
            if examination.is_nobodys:
                return None if plane else Line(subject, "is no tenant's", ["Delete its namespace and its storage."])
            return examination.found() if examination.has_storage else None
        except (*_OBSTACLES, UnreachableError) as error:
            return obstacle(subject, causes_of(error) if isinstance(error, PlaneyardError) else str(error))
        except _MALFORMED as error:
            return obstacle(
                subject, f"One of its objects is not as Kamaji or Planeyard writes it ({type(error).__name__})"
            )

    def _store(
        self, begin: Callable[[], AbstractContextManager[Session]], examination: Examination, found: Found
    ) -> Line:
        try:
            with begin() as session:
                row = adopt_tenant(session, self._vault, found)
                advice = list(advice_on(session, row)) if found.kamaji_pods else []
        except (InvalidError, AlreadyExistsError, WrongStateError) as error:
            return obstacle(_subject(examination), causes_of(error))
        if found.kamaji_pods:
            self._from_kamaji[row.id] = found.resource
        outcome = f"{'mended' if found.tenant_id else 'adopted'} into the project {row.project.name}"
        return Line(
            _subject(examination), f"would be {outcome}" if self._dry_run else outcome, [*examination.notes, *advice]
        )

    def _free(self, resource: Document) -> None:
        cluster = Applier(self._client)
        # A pass may write the resource's status at any moment, so it is read again for each try.
        for tries_left in reversed(range(5)):
            try:
                remove_kamaji_finalizers(cluster, resource)
            except RefusedError as error:
                if error.status not in (404, 409) or not tries_left:
                    raise
                resource = cluster.get(kinds.path_of(resource)) or {"metadata": {}}
            else:
                return

    def _await_passes(self) -> Iterator[Line]:
        """Waits for as long as adoptions keep ending."""
        waiting, deadline = set(self._from_kamaji), time.monotonic() + _PATIENCE_SECONDS
        unfinished: dict[UUID, str] = {}
        while waiting and time.monotonic() < deadline:
            time.sleep(_LOOK_EVERY_SECONDS)
            with self._database.autocommit() as session:
                found = adoptions(session, self._from_kamaji)
            unfinished = {
                one: stage for one, state, stage in found if state != OperationState.SUCCEEDED and stage != "Paused"
            }
            still = {one for one, state, _ in found if one in unfinished and not state.ended}
            if still != waiting:
                waiting, deadline = still, time.monotonic() + _PATIENCE_SECONDS
        for tenant_id, stage in unfinished.items():
            note = f"It is at {stage}. See `planeyard tenants get {tenant_id}`, and check that the workers run."
            yield Line(f"tenant {name_of(self._from_kamaji[tenant_id])}", "is not ready", [note], is_obstacle=True)


def _all_resources(client: KubeClient) -> list[Document]:
    is_served = client.metadata(kinds.CRD.path(None, crd_name(PLURAL)))
    return list(client.all_items(kinds.TENANT_CONTROL_PLANE)) if is_served else []


def _subject(examination: Examination) -> str:
    return f"tenant {name_of(examination.resource)}"
