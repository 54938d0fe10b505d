"""These forms start an operation on a tenant, such as a scale or a move."""

from collections.abc import Callable
from dataclasses import replace
from uuid import UUID

from planeyard_api.dashboard.choices import cluster_choices, datastore_choices
from planeyard_api.dashboard.common_fields import ACCEPT_NEW_ENDPOINT, ACCEPT_RESTART, choices_of
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target
from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.spec.rules.common import DEPLOYMENT, version_numbers
from planeyard_core.tenants.schemas import Action, ManagedBy, Relocation, Scale, Suspension, Tenant, Transfer

router = PageRouter("/tenants/{tenant_id:uuid}")


@router.form("/scale", Role.MEMBER)
def scale(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        _require_other(document, MemberField.REPLICAS, now)
        wanted = Scale.parse(at_path(document, DEPLOYMENT), DEPLOYMENT)
        return ctx.services.tenants.scale(ctx.caller, tenant_id, wanted, options)

    target = Target(ctx, tenant_id)
    plan, now = target.plan(), target.tenant.effective_spec.control_plane.deployment.replicas
    hint = f"It has {now}. The plan {plan.name} allows {plan.min_replicas} to {plan.max_replicas}."
    replicas = Field(MemberField.REPLICAS, "Replicas", Kind.NUMBER, now, hint, required=True)
    return target.form(Action.SCALE, "Scale", "The pods that stay are not restarted.", run, replicas)


@router.form("/upgrade", Role.MEMBER)
def upgrade(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        _require_other(document, MemberField.VERSION, now)
        return target.patch(document, options)

    target = Target(ctx, tenant_id)
    now = target.tenant.effective_spec.kubernetes.version
    choices = choices_of(sorted(target.state.versions, key=version_numbers, reverse=True))
    hint = f"It has {now}, and can take another patch or the next minor."
    version = Field(MemberField.VERSION, "Kubernetes version", Kind.CHOICE, None, hint, choices, required=True)
    intro = "New pods serve before the old ones stop. A minor cannot be taken back once it has run."
    return target.form(Action.UPGRADE, "Upgrade", intro, run, version)


@router.form("/move", Role.ADMIN)
def move(ctx: PageContext, tenant_id: UUID) -> Form:
    target = Target(ctx, tenant_id)
    others = {name: label for name, label in datastore_choices(ctx).items() if name in target.state.data_stores}
    hint = f"It is on {target.tenant.status.data_store}."
    store = Field("spec.dataStore", "Datastore", Kind.CHOICE, hint=hint, choices=others, required=True)
    intro = "Its pods stop while the objects are copied, so its API pauses. No write is lost."
    return target.form(Action.MOVE, "Move", intro, target.patch, store, ACCEPT_RESTART)


@router.form("/relocate", Role.ADMIN)
def relocate(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.maintenance.relocate(ctx.caller, tenant_id, Relocation.parse(document), options)

    target = Target(ctx, tenant_id)
    others = {name: label for name, label in cluster_choices(ctx).items() if name in target.state.clusters}
    hint = f"It is on {target.tenant.cluster}."
    cluster = Field("cluster", "Cluster", Kind.CHOICE, hint=hint, choices=others, required=True)
    intro = "It starts on another cluster that reaches its datastore. Nothing is copied, and its CA stays."
    return target.form(Action.RELOCATE, "Relocate", intro, run, cluster, ACCEPT_NEW_ENDPOINT)


@router.form("/transfer", Role.ADMIN)
def transfer(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.maintenance.transfer(ctx.caller, tenant_id, Transfer.parse(document), options)

    target = Target(ctx, tenant_id)
    tenant, plans = target.tenant, ctx.services.plans.list(ctx.caller, LARGEST_PAGE).items
    others = choices_of((plan.name for plan in plans if plan.name != tenant.plan), f"It stays on {tenant.plan}")
    intro = "Nothing restarts. Its backups go with it, and the credentials and join tokens of its project are revoked."
    if tenant.managed_by == ManagedBy.KUBERNETES:
        intro += " From then on it is changed here, and no longer with kubectl."
    return target.form(
        Action.TRANSFER,
        "Transfer",
        intro,
        run,
        Field("project", "Project", Kind.PROJECT, hint=f"It is in {tenant.project}.", required=True),
        Field("plan", "Plan", Kind.CHOICE, choices=others),
        Field("name", "Name", hint=f"Unless given, it stays {tenant.name}."),
    )


@router.form("/refresh", Role.MEMBER)
def refresh(ctx: PageContext, tenant_id: UUID) -> Form:
    target = Target(ctx, tenant_id)
    intro = "It takes its plan as that is today, and the newest defaults and images. Its pods may be replaced."
    form = _confirmation(ctx, target, Action.REFRESH, intro, ctx.services.maintenance.refresh)
    return replace(form, preview=lambda refreshed: [target.effect(refreshed)])


@router.form("/suspend", Role.ADMIN)
def suspend(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.maintenance.suspend(ctx.caller, tenant_id, Suspension.parse(document), options)

    reason = Field("reason", "Reason", hint="The customer sees this.")
    intro = "Its pods stop, and only an admin can start them again. Its data stays."
    return Target(ctx, tenant_id).form(Action.SUSPEND, "Suspend", intro, run, reason)


@router.form("/sleep", Role.MEMBER)
def sleep(ctx: PageContext, tenant_id: UUID) -> Form:
    intro = "Its API stops answering. Its data and its address stay, and pods on its nodes run on."
    return _confirmation(ctx, Target(ctx, tenant_id), Action.SLEEP, intro, ctx.services.maintenance.sleep)


@router.form("/wake", Role.MEMBER)
def wake(ctx: PageContext, tenant_id: UUID) -> Form:
    intro = "It starts again at the same address."
    return _confirmation(ctx, Target(ctx, tenant_id), Action.WAKE, intro, ctx.services.maintenance.wake)


@router.form("/resume", Role.ADMIN)
def resume(ctx: PageContext, tenant_id: UUID) -> Form:
    intro = "This lifts its suspension."
    return _confirmation(ctx, Target(ctx, tenant_id), Action.RESUME, intro, ctx.services.maintenance.resume)


def _confirmation(
    ctx: PageContext, target: Target, action: Action, intro: str, act: Callable[[Caller, UUID, WriteOptions], Tenant]
) -> Form:
    return target.form(
        action, action.capitalize(), intro, lambda _, options: act(ctx.caller, target.tenant.id, options)
    )


def _require_other(document: Document, path: str, present: object) -> None:
    """The same value would change nothing now, but would go into the tenant's spec, and no longer follow the plan."""
    if at_path(document, path) == present:
        raise InvalidError.at(path, f"is {present} already")
