"""These forms change a tenant. Each leads back to the tenant's page, which shows the operation's stages."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from uuid import UUID

from planeyard_api.dashboard.choices import cluster_choices, datastore_choices
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.fields import Field, Kind, choices_of, window_fields
from planeyard_api.dashboard.forms import Form, Preview
from planeyard_api.dashboard.pages.tenants.search import LABELS_HINT
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.errors import ForbiddenError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.rollouts.windows import MaintenanceWindow
from planeyard_core.spec.rules.changes import version_faults
from planeyard_core.spec.rules.common import DEPLOYMENT
from planeyard_core.tenants.schemas import ManagedBy, Relocation, Scale, Suspension, Tenant, TenantPatch, Transfer

router = PageRouter("/tenants/{tenant_id:uuid}")

ACCEPT_RESTART = Field(
    "acceptClientRestart",
    "Go ahead even if kubelets and other watchers will need a restart",
    Kind.CHECK,
    hint="Otherwise the operation fails in that case, and leaves the tenant as it was.",
)
ACCEPT_NEW_ENDPOINT = Field(
    "acceptNewEndpoint",
    "Go ahead even if the endpoint cannot move",
    Kind.CHECK,
    hint="Kubeconfigs and nodes then have to be given the new one.",
)


def tenant_form(
    tenant: Tenant, verb: str, intro: str, run: Callable[[Document, WriteOptions], Tenant], *fields: Field
) -> Form:
    return Form(f"{verb} {tenant.name}", verb, f"/tenants/{tenant.id}", run, fields, intro, shows_impact=True)


def _patch(ctx: PageContext, tenant_id: UUID, document: Document, options: WriteOptions) -> Tenant:
    return ctx.services.tenants.update(ctx.caller, tenant_id, [TenantPatch.parse(document)], options)


def _effect(before: Tenant, after: Tenant) -> Preview:
    return Preview.between("What runs", before.effective_spec.document(), after.effective_spec.document())


@router.form("/scale", Role.MEMBER)
def scale(ctx: PageContext, tenant_id: UUID) -> Form:
    tenant = ctx.tenant(tenant_id)
    plan, now = (
        ctx.services.plans.get(ctx.caller, tenant.plan),
        tenant.effective_spec.control_plane.deployment.replicas,
    )

    def run(document: Document, options: WriteOptions) -> Tenant:
        wanted = Scale.parse(at_path(document, DEPLOYMENT), DEPLOYMENT)
        return ctx.services.tenants.scale(ctx.caller, tenant_id, wanted, options)

    hint = f"From {plan.min_replicas} to {plan.max_replicas} on the plan {plan.name}."
    replicas = Field(MemberField.REPLICAS, "Replicas", Kind.NUMBER, now, hint, required=True)
    return tenant_form(tenant, "Scale", "The pods that stay are not restarted.", run, replicas)


@router.form("/upgrade", Role.MEMBER)
def upgrade(ctx: PageContext, tenant_id: UUID) -> Form:
    tenant = ctx.tenant(tenant_id)
    available = [version.name for version in ctx.services.versions.list(ctx.caller, LARGEST_PAGE).items]
    wanted, running = tenant.effective_spec.kubernetes.version, tenant.status.version
    reachable = choices_of([wanted, *(name for name in available if not any(version_faults(name, available, running)))])
    hint = "Another patch, or the next minor." if len(reachable) > 1 else "No other version is on offer for it."
    version = Field(MemberField.VERSION, "Kubernetes version", Kind.CHOICE, wanted, hint, reachable, required=True)
    intro = "New pods serve before the old ones stop. A minor cannot be taken back once it has run."
    return tenant_form(tenant, "Upgrade", intro, partial(_patch, ctx, tenant_id), version)


@router.form("/move", Role.ADMIN)
def move(ctx: PageContext, tenant_id: UUID) -> Form:
    tenant = ctx.tenant(tenant_id)
    others = datastore_choices(ctx, but=tenant.status.data_store)
    hint = f"It is on {tenant.status.data_store}." + ("" if others else " There is no other yet.")
    target = Field("spec.dataStore", "Datastore", Kind.CHOICE, hint=hint, choices=others, required=True)
    intro = "Its pods stop while the objects are copied, so its API pauses. No write is lost."
    return tenant_form(tenant, "Move", intro, partial(_patch, ctx, tenant_id), target, ACCEPT_RESTART)


@router.form("/relocate", Role.ADMIN)
def relocate(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.maintenance.relocate(ctx.caller, tenant_id, Relocation.parse(document), options)

    tenant = ctx.tenant(tenant_id)
    others = cluster_choices(ctx, but=tenant.cluster)
    hint = f"It is on {tenant.cluster}." + ("" if others else " There is no other yet.")
    target = Field("cluster", "Cluster", Kind.CHOICE, hint=hint, choices=others, required=True)
    intro = "It starts on another cluster that reaches its datastore. Nothing is copied, and its CA stays."
    return tenant_form(tenant, "Relocate", intro, run, target, ACCEPT_NEW_ENDPOINT)


@router.form("/transfer", Role.ADMIN)
def transfer(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.maintenance.transfer(ctx.caller, tenant_id, Transfer.parse(document), options)

    tenant = ctx.tenant(tenant_id)
    plans = {plan.name: plan.name for plan in ctx.services.plans.list(ctx.caller, LARGEST_PAGE).items}
    intro = "Nothing restarts. Its backups go with it, and the credentials and join tokens of its project are revoked."
    if tenant.managed_by == ManagedBy.KUBERNETES:
        intro += " From then on it is changed here, and no longer with kubectl."
    return tenant_form(
        tenant,
        "Transfer",
        intro,
        run,
        Field("project", "Project", hint=f"It is in {tenant.project}.", required=True),
        Field("plan", "Plan", Kind.CHOICE, hint=f"Unless chosen, it stays on {tenant.plan}.", choices=plans),
        Field("name", "Name", hint=f"Unless given, it stays {tenant.name}."),
    )


@router.form("/maintenance", Role.MEMBER)
def maintenance(ctx: PageContext, tenant_id: UUID) -> Form:
    """A tenant shows the values in force. Only one that is edited is sent, so the other goes on following the plan."""
    tenant = ctx.tenant(tenant_id)
    plan = ctx.services.plans.get(ctx.caller, tenant.plan)
    settable = list(MemberField) if ctx.caller.is_admin else plan.member_fields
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
        return ctx.services.tenants.update(ctx.caller, tenant_id, list(map(TenantPatch.parse, patches)), options)

    intro = "Rollouts and automatic upgrades wait for the window, unless they are urgent. What you ask for never waits."
    return replace(tenant_form(tenant, "Maintenance of", intro, run, *fields), button="Apply", etag=tenant.etag)


@router.form("/spec", Role.MEMBER)
def edit_spec(ctx: PageContext, tenant_id: UUID) -> Form:
    tenant = ctx.tenant(tenant_id)

    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.tenants.replace_spec(ctx.caller, tenant_id, document.get("spec", {}), options)

    def preview(edited: Tenant) -> list[Preview]:
        return [
            Preview.between("Its own spec", tenant.spec.document(), edited.spec.document()),
            _effect(tenant, edited),
        ]

    spec = Field("spec", "Spec", Kind.YAML, tenant.spec.document())
    form = tenant_form(
        tenant, "Edit", f"This is merged over the plan {tenant.plan}, which decides the rest.", run, spec
    )
    return replace(form, button="Apply", preview=preview, etag=tenant.etag)


@router.form("/settings", Role.MEMBER)
def settings(ctx: PageContext, tenant_id: UUID) -> Form:
    tenant = ctx.tenant(tenant_id)
    plans = choices_of(plan.name for plan in ctx.services.plans.list(ctx.caller, LARGEST_PAGE).items)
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
        ]

    def current_settings(one: Tenant) -> Document:
        return one.model_dump(
            mode="json", include={"plan", "labels", "deletion_protection", "external_id", "storage_quota"}
        )

    def preview(edited: Tenant) -> list[Preview]:
        return [
            Preview.between("Its settings", current_settings(tenant), current_settings(edited)),
            _effect(tenant, edited),
        ]

    form = tenant_form(tenant, "Settings of", "", partial(_patch, ctx, tenant_id), *fields)
    return replace(form, button="Apply", preview=preview, etag=tenant.etag, is_patch=True)


@router.form("/refresh", Role.MEMBER)
def refresh(ctx: PageContext, tenant_id: UUID) -> Form:
    tenant = ctx.tenant(tenant_id)
    run = partial(ctx.services.maintenance.refresh, ctx.caller, tenant_id)
    intro = "It takes its plan as that is today, and the newest defaults and images. Its pods may be replaced."
    form = tenant_form(tenant, "Refresh", intro, lambda _, options: run(options))
    return replace(form, preview=lambda refreshed: [_effect(tenant, refreshed)])


@router.form("/suspend", Role.ADMIN)
def suspend(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.maintenance.suspend(ctx.caller, tenant_id, Suspension.parse(document), options)

    reason = Field("reason", "Reason", hint="The customer sees this.")
    intro = "Its pods stop, and only an admin can start them again. Its data stays."
    return tenant_form(ctx.tenant(tenant_id), "Suspend", intro, run, reason)


@router.form("/sleep", Role.MEMBER)
def sleep(ctx: PageContext, tenant_id: UUID) -> Form:
    intro = "Its API stops answering. Its data and its address stay, and pods on its nodes run on."
    return _confirmation(ctx, tenant_id, "Sleep", intro, ctx.services.maintenance.sleep)


@router.form("/wake", Role.MEMBER)
def wake(ctx: PageContext, tenant_id: UUID) -> Form:
    return _confirmation(ctx, tenant_id, "Wake", "It starts again at the same address.", ctx.services.maintenance.wake)


@router.form("/resume", Role.ADMIN)
def resume(ctx: PageContext, tenant_id: UUID) -> Form:
    return _confirmation(ctx, tenant_id, "Resume", "This lifts its suspension.", ctx.services.maintenance.resume)


def _confirmation(
    ctx: PageContext, tenant_id: UUID, verb: str, intro: str, act: Callable[[Caller, UUID, WriteOptions], Tenant]
) -> Form:
    tenant = ctx.tenant(tenant_id)
    return tenant_form(tenant, verb, intro, lambda _, options: act(ctx.caller, tenant_id, options))
