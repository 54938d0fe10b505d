"""These forms edit a tenant's spec and its settings."""

from dataclasses import replace
from uuid import UUID

from planeyard_api.dashboard.common_fields import (
    LABELS_HINT,
    choices_of,
    pod_security_field,
    schedule_fields,
    window_fields,
)
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.formatting import schedule
from planeyard_api.dashboard.forms import Form, Preview
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target
from planeyard_core.backups.schemas import BackupSchedule
from planeyard_core.errors import ForbiddenError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.rollouts.windows import MaintenanceWindow
from planeyard_core.tenants.schemas import Action, Tenant

router = PageRouter("/tenants/{tenant_id:uuid}")

_SETTINGS = {"plan", "labels", "deletion_protection", "external_id", "storage_quota", "pod_security"}


@router.form("/maintenance", Role.MEMBER)
def maintenance(ctx: PageContext, tenant_id: UUID) -> Form:
    """A tenant shows the values in force. Only one that is edited is sent, so the other goes on following the plan."""
    target = Target(ctx, tenant_id)
    tenant, plan, settable = target.tenant, target.plan(), target.settable()
    fields: list[Field] = []
    if MemberField.AUTO_UPGRADE in settable:
        choices = {
            "": f"As it is now: {'on' if tenant.auto_upgrade else 'off'}",
            "on": "On",
            "off": "Off",
            "plan": f"Follow the plan: {'on' if plan.auto_upgrade else 'off'}",
        }
        hint = "It gets the newest patch of its minor by itself."
        fields.append(Field(MemberField.AUTO_UPGRADE, "Automatic upgrades", Kind.CHOICE, None, hint, choices))
    if MemberField.MAINTENANCE_WINDOW in settable:
        fields += window_fields(tenant.maintenance_window, "Empty all four to follow the plan.")
    if not fields:
        raise ForbiddenError("FieldNotAllowed", f"On the plan {plan.name}, only the provider sets these.")

    def run(document: Document, options: WriteOptions) -> Tenant:
        patches: list[Document] = []
        if choice := document.get("autoUpgrade"):
            patches.append({"autoUpgrade": {"on": True, "off": False, "plan": None}.get(choice, choice)})
        typed, shown = document.get("maintenanceWindow"), tenant.maintenance_window
        wanted = MaintenanceWindow.parse(typed, "maintenanceWindow").model_dump() if typed else None
        if MemberField.MAINTENANCE_WINDOW in settable and wanted != (shown and shown.model_dump()):
            patches.append({"maintenanceWindow": wanted})
        return target.patch_in_turn(patches, options)

    intro = "Rollouts and automatic upgrades wait for the window, unless they are urgent. What you ask for never waits."
    return target.editor(Action.EDIT_SETTINGS, "Maintenance", intro, run, *fields)


@router.form("/backup-schedule", Role.MEMBER)
def backup_schedule(ctx: PageContext, tenant_id: UUID) -> Form:
    """The schedule in force is not sent back, so that a tenant which follows its plan goes on doing so."""

    def run(document: Document, options: WriteOptions) -> Tenant:
        if at_path(document, "backupSchedule.intervalSeconds") is None:
            return target.patch({"backupSchedule": None}, options)
        wanted = BackupSchedule.parse(document["backupSchedule"], "backupSchedule").model_dump()
        is_same = shown and wanted == shown.model_dump()
        return target.patch({} if is_same else {"backupSchedule": wanted}, options)

    target = Target(ctx, tenant_id)
    shown = target.tenant.backup_schedule
    fields = schedule_fields(shown, {"": "Follow the plan", "0": "Never"})
    return target.editor(Action.SCHEDULE_BACKUPS, "Backup schedule", f"Now: {schedule(shown).lower()}.", run, *fields)


@router.form("/spec", Role.MEMBER)
def edit_spec(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.tenants.replace_spec(ctx.caller, tenant_id, document.get("spec", {}), options)

    def preview(edited: Tenant) -> list[Preview]:
        return [Preview.between("Its own spec", own, edited.spec.document()), target.effect(edited)]

    target = Target(ctx, tenant_id)
    own, intro = (
        target.tenant.spec.document(),
        f"This is merged over the plan {target.tenant.plan}, which decides the rest.",
    )
    form = target.editor(Action.EDIT_SPEC, "Spec", intro, run, Field("spec", "Spec", Kind.YAML, own))
    return replace(form, preview=preview)


@router.form("/settings", Role.MEMBER)
def settings(ctx: PageContext, tenant_id: UUID) -> Form:
    def preview(edited: Tenant) -> list[Preview]:
        before, after = (one.model_dump(mode="json", include=_SETTINGS) for one in (tenant, edited))
        return [Preview.between("Its settings", before, after), target.effect(edited)]

    target = Target(ctx, tenant_id)
    tenant, plans = (
        target.tenant,
        choices_of(plan.name for plan in ctx.services.plans.list(ctx.caller, LARGEST_PAGE).items),
    )
    fields = [
        Field("plan", "Plan", Kind.CHOICE, tenant.plan, "Another plan may restart its pods.", plans, required=True),
        Field("labels", "Labels", Kind.LABELS, tenant.labels, LABELS_HINT),
        Field("deletionProtection", "Protect it from deletion", Kind.CHECK, tenant.deletion_protection),
    ]
    if ctx.caller.is_admin:
        fields += [
            Field("externalId", "External id", value=tenant.external_id),
            Field(
                "storageQuota", "Storage quota", value=tenant.storage_quota, hint="Such as 2Gi. Empty is the plan's."
            ),
            pod_security_field(tenant.pod_security, "Follow the plan"),
        ]
    form = target.editor(Action.EDIT_SETTINGS, "Settings", "", target.patch, *fields)
    return replace(form, preview=preview, is_patch=True)
