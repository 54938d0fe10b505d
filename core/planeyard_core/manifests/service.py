"""Applies and exports manifests. An upload is one transaction: every tenant in it is stored, or none."""

import hashlib
from uuid import UUID, uuid4

from sqlalchemy.orm import Session

from planeyard_core.clusters.defaults import cluster_defaults
from planeyard_core.control_planes.creation import CREATIONS
from planeyard_core.control_planes.effective import files_of, pod_security_of, quota_of, spec_of
from planeyard_core.control_planes.reservations import release_names, reserve
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.repository import apply_datastore, datastore_view
from planeyard_core.errors import AlreadyExistsError, FieldError, ForbiddenError, InvalidError, RateLimitedError
from planeyard_core.impact.assessment import with_impact
from planeyard_core.manifests.reader import TenantManifest, Upload
from planeyard_core.manifests.schemas import (
    Action,
    AppliedManifest,
    AppliedManifests,
    Format,
    ManifestOptions,
    export_manifest,
    exported_spec,
)
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.plans.repository import chosen_plan, plan_settings
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.database import advisory_lock, try_advisory_lock
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import chosen_project, project_name
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files, files_used, is_provided
from planeyard_core.spec.merging.layers import REPLICAS, effective_spec, with_id_placeholder
from planeyard_core.spec.merging.named_lists import REMOVALS
from planeyard_core.spec.merging.switches import with_only_its_own_addons
from planeyard_core.spec.resource import DATASTORE_KIND, KIND
from planeyard_core.tenants.limits import allowance_of, require_provider
from planeyard_core.tenants.read_model import read_tenant
from planeyard_core.tenants.refresh import next_plan
from planeyard_core.tenants.repository import find_tenant, visible_tenants
from planeyard_core.tenants.schemas import ManagedBy, TenantCreate, TenantSettings
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import TenantWriter, require_editable
from planeyard_core.workflows.schemas import TransferOptions

# Every creation in the installation waits for an upload, so a member's uploads are kept small.
MAX_MEMBER_TENANTS = 10


class ManifestService(Service):
    def export(self, caller: Caller, tenant_id: UUID, form: Format) -> str:
        with self._acting(caller, Role.VIEWER) as session:
            row = find_tenant(session, tenant_id)
            tenant = read_tenant(session, self._vault, tenant_id, with_operation=False)
        return export_manifest(tenant, files_of(row.control_plane, self._vault), form)

    @with_impact
    def apply(self, caller: Caller, data: bytes, choices: ManifestOptions, options: WriteOptions) -> AppliedManifests:
        caller.require(Role.MEMBER)
        upload = Upload(data)
        if upload.datastores:
            caller.require(Role.ADMIN, "A DataStore")
        if len(upload.tenants) > MAX_MEMBER_TENANTS:
            caller.require(Role.ADMIN, f"An upload of more than {MAX_MEMBER_TENANTS} tenants")
        with self._acting(caller, Role.MEMBER, options) as session:
            if not (caller.is_admin or try_advisory_lock(session, f"upload/{caller.project_id}")):
                raise RateLimitedError("UploadInProgress", "The project can apply one upload at a time.", 1)
            return IdempotencyKeys(session, self._vault, caller, options).once(
                ["apply manifests", choices.document(), hashlib.sha256(data).hexdigest()],
                AppliedManifests,
                lambda: _Application(session, self._vault, choices).run(upload, dry_run=options.dry_run),
            )


class _Application:
    def __init__(self, session: Session, vault: Vault, choices: ManifestOptions) -> None:
        self._session = session
        self._vault = vault
        self._choices, self._is_annotated = choices, False
        self._writer = TenantWriter(session, vault)

    def run(self, upload: Upload, *, dry_run: bool) -> AppliedManifests:
        self._take_annotated_project(upload.tenants)
        existing = self._lock([manifest.request.name for manifest in upload.tenants])
        release_names(self._session, [row.id for row in existing.values()])
        items, warnings = [], list(upload.warnings)
        faults: list[FieldError] = []
        for store in upload.datastores:
            try:
                stored, action = apply_datastore(self._session, self._vault, store.request)
            except InvalidError as error:
                faults += map(store.locate, error.errors)
            else:
                view = datastore_view(self._session, stored)
                items.append(AppliedManifest(kind=DATASTORE_KIND, name=stored.name, action=action, data_store=view))
        for manifest in upload.tenants:
            try:
                row, action = self._apply(manifest, existing.get(manifest.request.name))
            except InvalidError as error:
                faults += [self._locate(manifest, fault) for fault in error.errors]
            except (AlreadyExistsError, ForbiddenError) as error:
                located = [manifest.locate(fault) for fault in error.errors]
                raise type(error)(error.reason, f"{manifest.path}: {error.message}", located) from None
            else:
                tenant = self._writer.view(row, dry_run=dry_run)
                items.append(AppliedManifest(kind=KIND, name=row.name, action=action, tenant=tenant))
                warnings += self._warnings(manifest, row)
        if faults:
            raise InvalidError.of(list(dict.fromkeys(faults)))
        return AppliedManifests(items=items, warnings=warnings)

    def _take_annotated_project(self, manifests: list[TenantManifest]) -> None:
        named = {manifest.request.project for manifest in manifests}
        if self._choices.project or not named:
            return
        if len(named) > 1:
            other = next(one for one in manifests if one.request.project != manifests[0].request.project)
            cause = f"must be the same as in {manifests[0].path}, since one upload is for one project"
            raise InvalidError.of([other.locate(FieldError("project", cause))])
        self._choices, self._is_annotated = self._choices.model_copy(update={"project": named.pop()}), True

    def _lock(self, names: list[str]) -> dict[str, TenantRow]:
        advisory_lock(self._session, CREATIONS)
        project = project_name(self._session, self._choices.project)
        rows = visible_tenants(self._session).where(
            TenantRow.managed_by == ManagedBy.API,
            TenantRow.name.in_(names),
            TenantRow.project.has(ProjectRow.name == project),
        )
        self._session.execute(rows.with_only_columns(TenantRow.id).with_for_update(of=ControlPlaneRow, key_share=True))
        found = {row.name: row for row in self._session.scalars(rows)}
        chosen_project(self._session, project)
        return found

    def _apply(self, manifest: TenantManifest, row: TenantRow | None) -> tuple[TenantRow, Action]:
        given = manifest.request.document() | self._choices.model_dump(mode="json", exclude_none=True)
        moving = TransferOptions(given.pop("acceptClientRestart"))
        files = Files.parse(manifest.files, "files").contents()
        # A member may send no Secret, even one that changes nothing, since success would confirm a guess at it.
        if files["secrets"]:
            require_provider(self._session, "files")
        if row is None:
            return self._writer.create(self._new(given | {"files": files})), "created"
        require_editable(row)
        plan = next_plan(self._session, row, given.get("plan"))
        changed = self._writer.edit(row, self._over(row, plan, given, files), OperationKind.UPDATE, moving, plan)
        reserve(self._session, row.control_plane)
        return row, "updated" if changed else "unchanged"

    def _new(self, given: Document) -> TenantCreate:
        if (plan := chosen_plan(self._session, given.get("plan"))) is None:
            return TenantCreate.parse(given)
        allowance = allowance_of(self._session, plan)
        given["spec"] = with_only_its_own_addons(
            given["spec"], allowance.addons_of(plan.spec) if allowance else plan.spec
        )
        if allowance:
            in_force = plan_settings(self._session, plan, self._vault)
            planned = effective_spec(cluster_defaults(self._session, plan.clusters), plan.spec, {}, anyone := uuid4())
            in_force["spec"] = with_id_placeholder(planned.document(), anyone)
            given = allowance.restated({}, given, in_force, None)
        return TenantCreate.parse(given)

    def _over(self, row: TenantRow, plan: PlanRow | None, given: Document, files: Document) -> TenantSettings:
        """Returns the tenant's settings with the manifest applied.

        The spec is replaced, and files that only the old one used go. A setting or a file that only repeats what is in
        force is not taken as the tenant's own.
        """
        plane = row.control_plane
        settings, in_force = self._writer.settings_of(row), files_of(plane, self._vault).contents()
        settings |= {name: given[name] for name in ("externalId", "deletionProtection") if name in given}
        settings["labels"] = row.labels | given["labels"]
        given = given | {"spec": with_id_placeholder(given["spec"], row.id)}
        if given["spec"] != exported_spec(spec_of(plane), row.spec, row.id):
            # Those who scale by other means leave the count out.
            count = None if plan and member_of(self._session) else at_path(row.spec, REPLICAS)
            # A manifest that was written for Kamaji knows nothing of the plan, so what was removed stays removed.
            lasting = merge({}, {REMOVALS: row.spec.get(REMOVALS)}, {} if count is None else nested(REPLICAS, count))
            settings["spec"] = merge(lasting, given["spec"])
            plan_spec = plan.spec if plan else plane.plan_spec
            if allowance := allowance_of(self._session, plan or row.plan):
                plan_spec = allowance.addons_of(plan_spec)
                own, wanted, holding = (
                    {"spec": with_id_placeholder(spec, row.id)}
                    for spec in (row.spec, settings["spec"], spec_of(plane).document())
                )
                settings["spec"] = allowance.restated(own, wanted, holding, allowance_of(self._session, row.plan)).get(
                    "spec", {}
                )
            settings["spec"] = with_only_its_own_addons(settings["spec"], plan_spec)
        kept = settings["spec"] if member_of(self._session) else given["spec"]
        used = [{use[:2] for use in files_used(TenantControlPlaneSpec.parse(spec))} for spec in (row.spec, kept)]
        for kind, name in used[0] - used[1]:
            if name not in files[group := "secrets" if kind == "Secret" else "configMaps"]:
                settings["files"][group].pop(name, None)
        for name, value in (("podSecurity", pod_security_of(plane)), ("storageQuota", quota_of(plane))):
            if given.get(name) not in (None, value):
                settings[name] = given[name]
        for group, members in files.items():
            settings["files"][group] |= {
                name: file for name, file in members.items() if file != in_force[group].get(name)
            }
        return TenantSettings.parse(settings)

    def _locate(self, manifest: TenantManifest, fault: FieldError) -> FieldError:
        is_option = (fault.field == "project" and not (self._is_annotated and self._choices.project)) or (
            fault.field == "plan" and self._choices.plan
        )
        return fault if is_option else manifest.locate(fault)

    def _warnings(self, manifest: TenantManifest, row: TenantRow) -> list[str]:
        plane = row.control_plane
        spec, files = spec_of(plane), files_of(plane, self._vault)
        return [
            f"{manifest.path}: the {kind} '{name}' is not among the tenant's files, and its pods will wait for it"
            for kind, name, optional in files_used(spec)
            if not (optional or files.has(kind, name) or is_provided(kind, name, plane.resource_name))
        ]
