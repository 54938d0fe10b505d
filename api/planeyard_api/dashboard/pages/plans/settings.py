"""These pages list, create, edit and delete plans."""

from dataclasses import replace
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.choices import all_clusters, cluster_choices, datastore_choices
from planeyard_api.dashboard.common_fields import folded, pod_security_field, schedule_fields, window_fields
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind, document_of
from planeyard_api.dashboard.forms import Form, Preview, deletion_form, refusal_of
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, patch_between
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.plans.schemas import Plan, PlanCreate, PlanPatch, PlanSettings

router = PageRouter("/plans")

_MEMBER_FIELDS = {
    MemberField.VERSION.value: "Kubernetes version",
    MemberField.REPLICAS.value: "Replicas",
    MemberField.REGION.value: "Region",
    MemberField.BACKUP_SCHEDULE.value: "Backup schedule",
    MemberField.MAINTENANCE_WINDOW.value: "Maintenance window",
    MemberField.AUTO_UPGRADE.value: "Automatic upgrades",
    MemberField.OIDC.value: "Sign-on",
    MemberField.AUDIT.value: "Auditing",
    MemberField.CORE_DNS.value: "CoreDNS",
    MemberField.KUBE_PROXY.value: "kube-proxy",
    MemberField.KONNECTIVITY.value: "konnectivity",
    MemberField.ADMISSION_CONTROLLERS.value: "Admission controllers",
    MemberField.KUBELET.value: "Kubelet settings",
    MemberField.CERT_SANS.value: "Further names in the certificate",
    MemberField.CLUSTER_DOMAIN.value: "Cluster domain",
    MemberField.SERVICE_CIDRS.value: "Service ranges",
    MemberField.POD_CIDRS.value: "Pod ranges",
    MemberField.DNS_SERVICE_IPS.value: "DNS addresses",
    MemberField.SOURCE_RANGES.value: "Load balancer's source ranges",
}
_POOL = Field(
    "warmPool",
    "Warm pool",
    Kind.NUMBER,
    hint="How many control planes run with no owner on each of its clusters, so that a new tenant works at once.",
)
_NEW = PlanSettings.parse(
    {"memberFields": [MemberField.VERSION, MemberField.REPLICAS], "spec": {"addons": {"coreDNS": {}, "kubeProxy": {}}}}
)


@router.page("", Role.VIEWER, menu="Plans")
def plans(ctx: PageContext) -> Response:
    return ctx.render(
        "plans",
        title="Plans",
        plans=ctx.services.plans.list(ctx.caller, LARGEST_PAGE).items,
        versions=ctx.services.versions.list(ctx.caller, LARGEST_PAGE).items,
        clusters=all_clusters(ctx) if ctx.caller.is_admin else [],
        member_fields=_MEMBER_FIELDS,
        plans_in_use=ctx.services.plans.in_use(ctx.caller) if ctx.caller.is_admin else {},
        versions_in_use=ctx.services.versions.in_use(ctx.caller) if ctx.caller.is_admin else {},
    )


@router.form("/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        plan = ctx.services.plans.create(ctx.caller, PlanCreate.parse(_tidied(document)), options)
        return redirect(card_of(plan), f"The plan {plan.name} is created.")

    fields = [Field("name", "Name", required=True), *_fields(ctx, _NEW)]
    return Form("New plan", "Create the plan", "/plans", run, fields)


@router.form("/{plan_id:uuid}/edit", Role.ADMIN)
def edit(ctx: PageContext, plan_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Plan:
        shown = document_of(fields, {one.name: one.initial_text for one in fields})
        return patch_plan(ctx, plan_id, patch_between(_tidied(shown), _tidied(document)), options)

    def settings(one: Plan) -> Document:
        names = set(PlanSettings.wire_names()) - {"files", "manifests"}
        return {name: value for name, value in one.document().items() if name in names}

    plan = read_plan(ctx, plan_id)
    fields = _fields(ctx, plan)
    return Form(
        f"Edit the plan {plan.name}",
        "Apply",
        card_of(plan),
        run,
        fields,
        "A running tenant takes the spec when it is refreshed, but the window and automatic upgrades at once.",
        f"The plan {plan.name} is saved.",
        preview=lambda edited: [Preview.between("Changes", settings(plan), settings(edited))],
        shows_impact=True,
        etag=plan.etag,
    )


@router.form("/{plan_id:uuid}/pool", Role.ADMIN)
def size_pool(ctx: PageContext, plan_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        patch_plan(ctx, plan_id, {"warmPool": document.get("warmPool")}, options)

    plan = read_plan(ctx, plan_id)
    fields, done = [replace(_POOL, label="Size", value=plan.warm_pool)], f"The plan {plan.name} is saved."
    return Form(f"The warm pool of {plan.name}", "Save", card_of(plan), run, fields, done=done)


@router.form("/{plan_id:uuid}/delete", Role.ADMIN)
def delete(ctx: PageContext, plan_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.plans.delete(ctx.caller, str(plan_id), options)

    return deletion_form("plan", read_plan(ctx, plan_id).name, "/plans", "Its usage stays.", run, refusal_of(run))


def read_plan(ctx: PageContext, plan_id: UUID) -> Plan:
    return ctx.services.plans.get(ctx.caller, str(plan_id))


def patch_plan(ctx: PageContext, plan_id: UUID, patch: Document, options: WriteOptions) -> Plan:
    return ctx.services.plans.update(ctx.caller, str(plan_id), [PlanPatch.parse(patch)], options)


def card_of(plan: Plan) -> str:
    return f"/plans#plan-{plan.name}"


def _tidied(document: Document) -> Document:
    """An empty input means none here, where the API would give a quota and a schedule their defaults."""
    schedule = document["backupSchedule"] if at_path(document, "backupSchedule.intervalSeconds") else None
    return {"storageQuota": None} | document | {"backupSchedule": schedule}


def _fields(ctx: PageContext, plan: Plan | PlanSettings) -> list[Field]:
    schedule = plan.backup_schedule if plan.backup_schedule and plan.backup_schedule.interval_seconds else None
    any_of, always = "If none is ticked, any.", "They can always set labels and deletion protection."
    return [
        Field("description", "Description", value=plan.description),
        Field("default", "Use it for tenants that name no plan", Kind.CHECK, plan.default),
        Field("private", "Offer it only to projects that list it", Kind.CHECK, plan.private),
        Field("minReplicas", "Fewest replicas", Kind.NUMBER, plan.min_replicas),
        Field("maxReplicas", "Most replicas", Kind.NUMBER, plan.max_replicas),
        Field("storageQuota", "Storage quota", value=plan.storage_quota, hint="Such as 2Gi. Empty is no limit."),
        *schedule_fields(schedule, {"": "Never"}),
        Field("memberFields", "What members may set", Kind.CHECKS, plan.member_fields, always, _MEMBER_FIELDS),
        Field("spec", "Spec", Kind.YAML, plan.spec.document(), "What its tenants start from."),
        *folded(
            replace(_POOL, value=plan.warm_pool),
            Field("dataStores", "Datastores", Kind.CHECKS, plan.data_stores, any_of, datastore_choices(ctx)),
            Field("clusters", "Clusters", Kind.CHECKS, plan.clusters, any_of, cluster_choices(ctx)),
            pod_security_field(plan.pod_security),
            Field("egressCidrs", "Private ranges that its pods may dial", Kind.WORDS, plan.egress_cidrs),
            Field("autoUpgrade", "Give its tenants the newest patch of their minor", Kind.CHECK, plan.auto_upgrade),
            *window_fields(plan.maintenance_window, "Without a window, rollouts may change its tenants at any time."),
        ),
    ]
