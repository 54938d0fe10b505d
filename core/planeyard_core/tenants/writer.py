"""Creates and edits a tenant and its control plane, whether the change comes from a call, a manifest or a resource.

Nothing here commits. A refusal leaves the rows half changed, so its transaction must be rolled back.
"""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy.orm import Session

from planeyard_core.backups.clones import clone_faults, over_original
from planeyard_core.backups.repository import check_schedule, usable_backup
from planeyard_core.clusters.isolation import refuse_if_not_isolated
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.cluster_choice import (
    allowed_clusters,
    expose_on,
    ranked_clusters,
    reach_faults,
    regions_of,
    take_place,
)
from planeyard_core.control_planes.creation import CREATIONS, Offer, admit
from planeyard_core.control_planes.effective import files_of, own_files, pod_security_of, quota_of, spec_of
from planeyard_core.control_planes.names import store_with_names
from planeyard_core.control_planes.overrides import has_its_overrides
from planeyard_core.control_planes.repository import schedule_passes
from planeyard_core.control_planes.reservations import node_port_faults, reserve
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.control_planes.status import enter_phase, set_conditions
from planeyard_core.datastores.repository import available_datastores, lock_datastore, public_spec
from planeyard_core.datastores.rules import storage_faults
from planeyard_core.errors import FieldError, InvalidError, WrongStateError, not_available
from planeyard_core.events.repository import changed_fields, record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import READY, ConditionState
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.operations.repository import add_operation, add_warnings
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.pki.identity import Identity
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform import work
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.pools.claims import claim
from planeyard_core.projects.repository import project_name
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files, file_faults, pull_secret_faults
from planeyard_core.spec.merging.layers import REPLICAS, VERSION_FIELD
from planeyard_core.spec.merging.named_lists import REMOVALS, removal_faults
from planeyard_core.spec.rules import spec_faults
from planeyard_core.spec.rules.changes import change_faults, version_faults
from planeyard_core.tenants.creation import new_claiming_row, new_tenant_row
from planeyard_core.tenants.handover import hand_over
from planeyard_core.tenants.limits import allowance_of, enforce_limits, placement_faults, require_allowed
from planeyard_core.tenants.read_model import read_tenant
from planeyard_core.tenants.refresh import require_plan_to_take, take_newest_layers, take_plan
from planeyard_core.tenants.repository import require_living
from planeyard_core.tenants.schemas import ManagedBy, Tenant, TenantCreate, TenantSettings
from planeyard_core.tenants.tables import FILES, TenantRow
from planeyard_core.usage.repository import meter, start_metering
from planeyard_core.versions.lifetime import version_warnings
from planeyard_core.versions.repository import available_versions, pin_images
from planeyard_core.workflows.repository import end_workflow, require_no_workflow, yields_to_suspension
from planeyard_core.workflows.schemas import TransferOptions
from planeyard_core.workflows.transfers import start_transfer

_QUEUED = ConditionState(False, "Queued", "Accepted. A worker has yet to take it up.")


class TenantWriter:
    def __init__(self, session: Session, vault: Vault) -> None:
        self._session = session
        self._vault = vault
        # Checking a spec leaves here what its operation is to warn of.
        self._warnings: list[str] = []

    def create(self, request: TenantCreate, *, may_claim: bool = False) -> TenantRow:
        """With `may_claim`, the tenant gets a control plane from its plan's warm pool, if one suits it."""
        advisory_lock(self._session, CREATIONS, shared=True)
        if request.from_backup:
            return self._clone(request, request.from_backup)
        row, offer, faults = new_tenant_row(self._session, self._vault, request)
        require_allowed(self._session, row.plan, {}, request.asked(), row.plan)
        self._assign(row, request)
        clusters = self._choose_clusters(
            row, offer, request, [*faults, *removal_faults(row.spec, row.control_plane.plan_spec)]
        )
        if may_claim and (plane := claim(self._session, self._vault, row, clusters)):
            return self._add_warm(new_claiming_row(row, plane), request)
        self._take_place(row, clusters)
        self._add(row, Identity.generate(row.created_at))
        return row

    def admit(self, row: TenantRow, settings: TenantSettings, identity: Identity) -> None:
        """Gives the row of a resource its first valid spec."""
        self._assign(row, settings)
        self._check(row, None)
        plane = row.control_plane
        take_place(self._session, ranked_clusters(self._session, plane, row.plan, [plane.cluster], may_wait=True))
        self._admit(row, identity)
        add_warnings(self._session, row, self._warnings)
        meter(self._session, row)
        touch(row)

    def take_settings(self, row: TenantRow, settings: TenantSettings) -> None:
        """Gives the row of a control plane that runs already its settings, and checks them."""
        self._assign(row, settings)
        self._check(row, None)

    def settings_of(self, row: TenantRow) -> Document:
        return {
            "externalId": row.external_id,
            "labels": row.labels,
            "deletionProtection": row.deletion_protection,
            "spec": row.spec,
            "files": own_files(row, self._vault).contents(),
            "podSecurity": row.pod_security,
            "storageQuota": row.storage_quota,
            "backupSchedule": row.backup_schedule,
            "maintenanceWindow": row.maintenance_window,
            "autoUpgrade": row.auto_upgrade,
        }

    def edit(
        self,
        row: TenantRow,
        settings: TenantSettings,
        kind: OperationKind,
        moving: TransferOptions | None = None,
        new_plan: PlanRow | None = None,
    ) -> bool:
        """Applies the settings, and returns whether any changed.

        An operation starts only if the cluster has work to do.
        """
        plane = row.control_plane
        before, old_spec, old_effect = self.settings_of(row), spec_of(plane), self._effect(row)
        require_allowed(self._session, new_plan or row.plan, before, settings.stored(), row.plan)
        fields = [*changed_fields(before, settings.stored()), *(["plan"] if new_plan else [])]
        if not fields:
            return False
        self._assign(row, settings)
        if new_plan:
            take_plan(row, new_plan, self._vault)
        if faults := list(removal_faults(row.spec, plane.plan_spec, before["spec"].get(REMOVALS, ()))):
            raise InvalidError.of(faults)
        touch(row)
        record_about(self._session, row, EventType.TENANT_UPDATED, {"fields": fields, "plan": row.plan.name})
        if row.backup_schedule != before["backupSchedule"]:
            check_schedule(row)
            work.mark_due(self._session, [row.id])
        if self._effect(row) != old_effect:
            require_no_workflow(self._session, row)
            self._check(row, old_spec, *(placement_faults(row) if new_plan else ()))
            enforce_limits(self._session, row, has_new_plan=bool(new_plan))
            if (target := spec_of(plane).data_store) != old_spec.data_store:
                lock_datastore(self._session, available_datastores(self._session).get(str(target), plane.datastore).id)
            reserve(self._session, plane)
            # A node port that is no longer named stays the tenant's.
            if self._effect(row) != old_effect:
                self._start(row, old_spec, kind, before["spec"].get("dataStore"), moving or TransferOptions())
        return True

    def scale(self, row: TenantRow, replicas: int, kind: OperationKind = OperationKind.SCALE) -> None:
        settings = merge(self.settings_of(row), nested(f"spec.{REPLICAS}", replicas))
        self.edit(row, TenantSettings.parse(settings), kind)

    def upgrade(self, row: TenantRow, version: str) -> None:
        """Changes the version in the layer that it comes from, so that a tenant goes on following its plan."""
        plane, old_spec = row.control_plane, spec_of(row.control_plane)
        layers = ((row, "spec"), (plane, "plan_spec"), (plane, "defaults"))
        holder, layer = next(one for one in layers if at_path(getattr(*one), VERSION_FIELD) or one[1] == "defaults")
        setattr(holder, layer, merge(getattr(holder, layer), nested(VERSION_FIELD, version)))
        self._check(row, old_spec)
        pin_images(self._session, plane)
        touch(row)
        queue(self._session, row, OperationKind.UPGRADE, self._warnings, version)

    def refresh(self, row: TenantRow) -> None:
        plane = row.control_plane
        require_plan_to_take(row)
        old_spec = spec_of(plane)
        take_newest_layers(row, self._vault)
        self._check(row, old_spec)
        enforce_limits(self._session, row)
        reserve(self._session, plane)
        pin_images(self._session, plane)
        touch(row)
        queue(self._session, row, OperationKind.REFRESH, self._warnings)

    def view(self, row: TenantRow, *, dry_run: bool) -> Tenant:
        return read_tenant(self._session, self._vault, row.id, with_operation=not dry_run)

    def _clone(self, request: TenantCreate, backup_id: UUID) -> TenantRow:
        project = project_name(self._session, request.project)
        backup, original = usable_backup(self._session, self._vault, backup_id, project, "fromBackup")
        request = request.model_copy(update={"plan": request.plan or original.plan})
        row, offer, faults = new_tenant_row(self._session, self._vault, request)
        require_allowed(self._session, row.plan, {}, request.asked(), row.plan)
        request = over_original(request, original, str(backup.version), allowance_of(self._session, row.plan))
        row.control_plane.inheritance = Inheritance.AWAITED
        self._assign(row, request)
        faults += clone_faults(spec_of(row.control_plane), original, str(backup.version))
        # Unless it asks for another place, a clone's data stays in the region that it is from.
        home = backup.tenant.control_plane.cluster.region
        if not (request.cluster or request.region) and home in regions_of(row.plan, offer.clusters):
            request = request.model_copy(update={"region": home})
        self._take_place(row, self._choose_clusters(row, offer, request, faults))
        self._add(row, Identity.generate(row.created_at).also_reading(original.encryption_keys))
        # A clone has no clients yet, so any revision will do.
        options = TransferOptions(accept_client_restart=True)
        start_transfer(
            self._session,
            self._vault,
            row,
            row.control_plane.datastore,
            options,
            field="spec.dataStore",
            chosen_before=None,
            backup_id=backup.id,
        )
        return row

    def _choose_clusters(
        self, row: TenantRow, offer: Offer, request: TenantCreate, faults: Sequence[FieldError]
    ) -> list[ClusterRow]:
        """Returns the clusters that could take the new tenant, having put it on the best and checked its spec there."""
        plane = row.control_plane
        if faults:
            self._check(row, None, *faults)
        allowed = allowed_clusters(offer.clusters, row.plan, request.cluster, request.region)
        # With no other to turn to, a cluster that is down is waited for.
        may_wait = bool(request.cluster) or len(offer.clusters) == 1
        clusters = ranked_clusters(self._session, plane, row.plan, allowed, may_wait=may_wait)
        self._put_on(row, clusters[0])
        return clusters

    def _take_place(self, row: TenantRow, clusters: Sequence[ClusterRow]) -> None:
        if (cluster := take_place(self._session, clusters)) is not row.control_plane.cluster:
            self._put_on(row, cluster)

    def _put_on(self, row: TenantRow, cluster: ClusterRow) -> None:
        if row.control_plane.cluster is not cluster:
            expose_on(row.control_plane, cluster)
        self._check(row, None)
        refuse_if_not_isolated(cluster)

    def _add(self, row: TenantRow, identity: Identity) -> None:
        # With these in place the rows are complete when they are inserted, and need no update.
        row.wanted_replicas = spec_of(row.control_plane).control_plane.deployment.replicas
        set_conditions(self._session, row.control_plane, {READY: _QUEUED}, row.updated_at)
        self._admit(row, identity)
        launch(self._session, row, self._warnings)

    def _add_warm(self, row: TenantRow, settings: TenantSettings) -> TenantRow:
        self._assign(row, settings)
        self._session.add(row)
        store_with_names(self._session, row.control_plane)
        check_schedule(row)
        enforce_limits(self._session, row, is_new=True)
        hand_over(self._session, row, self._warnings)
        return row

    def _start(
        self,
        row: TenantRow,
        old: TenantControlPlaneSpec,
        kind: OperationKind,
        store_before: str | None,
        moving: TransferOptions,
    ) -> None:
        plane = row.control_plane
        spec = spec_of(plane)
        if spec.kubernetes.version != old.kubernetes.version:
            kind = OperationKind.UPGRADE
            pin_images(self._session, plane)
        stays = spec.data_store in (old.data_store, plane.datastore.name)
        if stays and (spec.data_store_overrides == old.data_store_overrides or has_its_overrides(plane)):
            targets = {OperationKind.SCALE: str(row.wanted_replicas), OperationKind.UPGRADE: spec.kubernetes.version}
            queue(self._session, row, kind, self._warnings, targets.get(kind))
            return
        target = plane.datastore if stays else available_datastores(self._session)[str(spec.data_store)]
        queue(self._session, row, OperationKind.MOVE, self._warnings, target.name)
        start_transfer(
            self._session, self._vault, row, target, moving, field="spec.dataStore", chosen_before=store_before
        )

    def _effect(self, row: TenantRow) -> object:
        plane = row.control_plane
        files = files_of(plane, self._vault).contents()
        return row.plan.id, spec_of(plane).document(), files, pod_security_of(plane), quota_of(plane)

    def _assign(self, row: TenantRow, settings: TenantSettings) -> None:
        row.external_id, row.labels = settings.external_id, settings.labels
        row.deletion_protection, row.pod_security = settings.deletion_protection, settings.pod_security
        row.spec, row.storage_quota = settings.spec.document(), settings.storage_quota
        row.backup_schedule = settings.backup_schedule.document() if settings.backup_schedule else None
        row.maintenance_window = settings.maintenance_window.document() if settings.maintenance_window else None
        row.auto_upgrade = settings.auto_upgrade
        if (contents := settings.files.contents()) != own_files(row, self._vault).contents():
            row.sealed_files = self._vault.seal(FILES, row.id, Files.parse(contents)) if settings.files else None

    def _check(self, row: TenantRow, old: TenantControlPlaneSpec | None, *known: FieldError) -> None:
        plane = row.control_plane
        spec, faults = spec_of(plane), list(known)
        if old is None or spec.kubernetes.version != old.kubernetes.version:
            version, offered = spec.kubernetes.version, available_versions(self._session)
            faults += version_faults(version, offered, plane.running_version)
            self._warnings = version_warnings(version, offered.get(version), utc_now().date())
        else:
            self._warnings = []
        if old is not None:
            faults += change_faults(old, spec)
            faults += storage_faults(spec, public_spec(plane.datastore).driver)
        is_named_anew = spec.data_store and spec.data_store != (old and old.data_store)
        if is_named_anew and spec.data_store not in (stores := available_datastores(self._session)):
            faults.append(not_available("spec.dataStore", spec.data_store, stores))
        faults += spec_faults(spec, pod_security_of(plane))
        faults += [*node_port_faults(plane, spec), *reach_faults(plane.cluster, spec)]
        files = files_of(plane, self._vault)
        faults += [*file_faults(files, plane.resource_name), *pull_secret_faults(files, spec)]
        if faults:
            raise InvalidError.of(faults)

    def _admit(self, row: TenantRow, identity: Identity) -> None:
        admit(self._session, self._vault, row.control_plane, row.plan, identity)
        check_schedule(row)
        enforce_limits(self._session, row, is_new=True)


def require_editable(row: TenantRow) -> None:
    if row.managed_by == ManagedBy.KUBERNETES:
        place = f"{row.control_plane.resource_name} in the namespace {row.control_plane.namespace}"
        message = f"This tenant is the TenantControlPlane {place}. Change or delete it with kubectl."
        raise WrongStateError("ManagedByKubernetes", message)
    require_living(row)


def touch(row: TenantRow) -> None:
    row.revision += 1
    row.updated_at = utc_now()


def launch(session: Session, row: TenantRow, warnings: Sequence[str] = ()) -> None:
    """Starts the creation of a new tenant, which has no work, operation or usage yet."""
    record_about(session, row, EventType.TENANT_CREATED, {"plan": row.plan.name})
    add_operation(session, row, OperationKind.CREATE, warnings)
    set_conditions(session, row.control_plane, {READY: _QUEUED}, row.updated_at)
    start_metering(session, row)
    schedule_passes(session, row.control_plane)


def queue(
    session: Session, row: TenantRow, kind: OperationKind, warnings: Sequence[str] = (), target: str | None = None
) -> None:
    plane = row.control_plane
    if kind.removes:
        if plane.workflow_id:
            end_workflow(session, row, None, for_deletion=True)
        phase = Phase.DELETING
    else:
        if kind == OperationKind.SUSPEND and yields_to_suspension(session, row):
            end_workflow(session, row, None)
        require_no_workflow(session, row)
        phase = Phase.UPDATING if plane.first_ready_at else Phase.PROVISIONING
    add_operation(session, row, kind, warnings, target)
    set_conditions(session, plane, {READY: _QUEUED}, row.updated_at)
    enter_phase(session, plane, phase, _QUEUED)
    work.mark_due(session, [row.id])
