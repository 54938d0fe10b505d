"""The forms that change a tenant. Each leads back to its page, where the operation's stages show."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from uuid import UUID

from planeyard_api.dashboard.fields import Field, Kind, named
from planeyard_api.dashboard.forms import Form, Preview
from planeyard_api.dashboard.pages.tenants.search import LABELS_HINT
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.visit import EVERYTHING, Visit
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.spec.rules.changes import version_faults
from planeyard_core.spec.rules.common import DEPLOYMENT
from planeyard_core.tenants.schemas import Scale, Suspension, Tenant, TenantPatch

router = PageRouter("/tenants/{tenant_id:uuid}")

ACCEPT_RESTART = Field(
    "acceptClientRestart",
    "Go ahead even if kubelets and other watchers will need a restart",
    Kind.CHECK,
    hint="Otherwise the operation fails in that case, and leaves the tenant as it was.",
)


def tenant_form(
    tenant: Tenant, verb: str, intro: str, run: Callable[[Document, WriteOptions], object], *fields: Field
) -> Form:
    return Form(f"{verb} {tenant.name}", verb, f"/tenants/{tenant.id}", run, fields, intro)


def _patch(visit: Visit, tenant_id: UUID, document: Document, options: WriteOptions) -> Tenant:
    return visit.services.tenants.update(visit.caller, tenant_id, [TenantPatch.parse(document)], options)


def _effect(before: Tenant, after: Tenant) -> Preview:
    return Preview.between("What runs", before.effective_spec.document(), after.effective_spec.document())


@router.form("/scale", Role.MEMBER)
def scale(visit: Visit, tenant_id: UUID) -> Form:
    tenant = visit.tenant(tenant_id)
    plan, now = (
        visit.services.plans.get(visit.caller, tenant.plan),
        tenant.effective_spec.control_plane.deployment.replicas,
    )

    def run(document: Document, options: WriteOptions) -> None:
        wanted = Scale.parse(at_path(document, DEPLOYMENT), DEPLOYMENT)
        visit.services.tenants.scale(visit.caller, tenant_id, wanted, options)

    hint = f"From {plan.min_replicas} to {plan.max_replicas} on the plan {plan.name}."
    replicas = Field(MemberField.REPLICAS, "Replicas", Kind.NUMBER, now, hint, required=True)
    return tenant_form(tenant, "Scale", "The pods that stay are not restarted.", run, replicas)


@router.form("/upgrade", Role.MEMBER)
def upgrade(visit: Visit, tenant_id: UUID) -> Form:
    tenant = visit.tenant(tenant_id)
    offered = [version.name for version in visit.services.versions.list(visit.caller, EVERYTHING).items]
    wanted, running = tenant.effective_spec.kubernetes.version, tenant.status.version
    reachable = named([wanted, *(name for name in offered if not any(version_faults(name, offered, running)))])
    hint = "Another patch, or the next minor." if len(reachable) > 1 else "No other version is on offer for it."
    version = Field(MemberField.VERSION, "Kubernetes version", Kind.CHOICE, wanted, hint, reachable, required=True)
    intro = "New pods serve before the old ones stop. A minor cannot be taken back once it has run."
    return tenant_form(tenant, "Upgrade", intro, partial(_patch, visit, tenant_id), version)


@router.form("/move", Role.ADMIN)
def move(visit: Visit, tenant_id: UUID) -> Form:
    tenant = visit.tenant(tenant_id)
    stores = visit.services.datastores.list(visit.caller, EVERYTHING).items
    others = {s.name: f"{s.name} ({s.spec.driver})" for s in stores if s.spec and s.name != tenant.status.data_store}
    hint = f"It is on {tenant.status.data_store}." + ("" if others else " There is no other yet.")
    target = Field("spec.dataStore", "Datastore", Kind.CHOICE, hint=hint, choices=others, required=True)
    intro = "Its pods stop while the objects are copied, so its API pauses. No write is lost."
    return tenant_form(tenant, "Move", intro, partial(_patch, visit, tenant_id), target, ACCEPT_RESTART)


@router.form("/spec", Role.MEMBER)
def edit_spec(visit: Visit, tenant_id: UUID) -> Form:
    tenant = visit.tenant(tenant_id)

    def run(document: Document, options: WriteOptions) -> Tenant:
        return visit.services.tenants.replace_spec(visit.caller, tenant_id, document.get("spec", {}), options)

    def preview(document: Document, options: WriteOptions) -> list[Preview]:
        edited = run(document, options)
        return [
            Preview.between("Its own spec", tenant.spec.document(), edited.spec.document()),
            _effect(tenant, edited),
        ]

    spec = Field("spec", "Spec", Kind.YAML, tenant.spec.document())
    form = tenant_form(
        tenant, "Edit", f"This is merged over the plan {tenant.plan}, which decides the rest.", run, spec
    )
    return replace(form, button="Apply", preview=preview, must_review=True, etag=tenant.etag)


@router.form("/settings", Role.MEMBER)
def settings(visit: Visit, tenant_id: UUID) -> Form:
    tenant = visit.tenant(tenant_id)
    plans = named(plan.name for plan in visit.services.plans.list(visit.caller, EVERYTHING).items)
    fields = [
        Field("plan", "Plan", Kind.CHOICE, tenant.plan, "Another plan may restart its pods.", plans, required=True),
        Field("labels", "Labels", Kind.LABELS, tenant.labels, LABELS_HINT),
        Field("deletionProtection", "Protect it from deletion", Kind.CHECK, tenant.deletion_protection),
    ]
    if visit.caller.is_admin:
        fields += [
            Field("externalId", "External id", value=tenant.external_id),
            Field(
                "storageQuota", "Storage quota", value=tenant.storage_quota, hint="Such as 2Gi. Empty is the plan's."
            ),
        ]

    def in_force(one: Tenant) -> Document:
        return one.model_dump(
            mode="json", include={"plan", "labels", "deletion_protection", "external_id", "storage_quota"}
        )

    def preview(document: Document, options: WriteOptions) -> list[Preview]:
        edited = _patch(visit, tenant_id, document, options)
        return [Preview.between("Its settings", in_force(tenant), in_force(edited)), _effect(tenant, edited)]

    # Another plan brings its own quota and spec, so the visitor has to see the outcome first.
    form = tenant_form(tenant, "Settings of", "", partial(_patch, visit, tenant_id), *fields)
    return replace(form, button="Apply", preview=preview, must_review=True, etag=tenant.etag, is_patch=True)


@router.form("/refresh", Role.MEMBER)
def refresh(visit: Visit, tenant_id: UUID) -> Form:
    tenant = visit.tenant(tenant_id)
    run = partial(visit.services.maintenance.refresh, visit.caller, tenant_id)
    intro = "It takes its plan as that is today, and the newest defaults and images. Its pods may be replaced."
    form = tenant_form(tenant, "Refresh", intro, lambda _, options: run(options))
    return replace(form, preview=lambda _, options: [_effect(tenant, run(options))])


@router.form("/suspend", Role.ADMIN)
def suspend(visit: Visit, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        visit.services.maintenance.suspend(visit.caller, tenant_id, Suspension.parse(document), options)

    reason = Field("reason", "Reason", hint="The customer sees this.")
    intro = "Its pods stop, and only an admin can start them again. Its data stays."
    return tenant_form(visit.tenant(tenant_id), "Suspend", intro, run, reason)


@router.form("/sleep", Role.MEMBER)
def sleep(visit: Visit, tenant_id: UUID) -> Form:
    intro = "Its API stops answering. Its data and its address stay, and pods on its nodes run on."
    return _confirmation(visit, tenant_id, "Sleep", intro, visit.services.maintenance.sleep)


@router.form("/wake", Role.MEMBER)
def wake(visit: Visit, tenant_id: UUID) -> Form:
    return _confirmation(
        visit, tenant_id, "Wake", "It starts again at the same address.", visit.services.maintenance.wake
    )


@router.form("/resume", Role.ADMIN)
def resume(visit: Visit, tenant_id: UUID) -> Form:
    return _confirmation(visit, tenant_id, "Resume", "This lifts its suspension.", visit.services.maintenance.resume)


@router.form("/rotate", Role.MEMBER)
def rotate(visit: Visit, tenant_id: UUID) -> Form:
    intro = "Its certificates are issued again from the same CAs, and its pods replaced. Kubeconfigs keep working."
    return _confirmation(visit, tenant_id, "Rotate", intro, visit.services.maintenance.rotate)


def _confirmation(
    visit: Visit, tenant_id: UUID, verb: str, intro: str, act: Callable[[Caller, UUID, WriteOptions], Tenant]
) -> Form:
    tenant = visit.tenant(tenant_id)
    return tenant_form(tenant, verb, intro, lambda _, options: act(visit.caller, tenant_id, options))
