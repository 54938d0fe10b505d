"""These pages manage the plans and the Kubernetes versions that tenants can choose."""

from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.choices import all_clusters
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.fields import Field, Kind, window_fields
from planeyard_api.dashboard.forms import Form, deletion_form, yaml_editor
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.errors import AlreadyExistsError, NotFoundError
from planeyard_core.models.base import Document
from planeyard_core.models.requests import PageQuery, Role, WriteOptions
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.plans.schemas import Plan, PlanCreate, PlanPatch, PlanSettings
from planeyard_core.versions.schemas import VersionCreate

router = PageRouter("/plans")

_BACK = "/plans"
_POOL_HINT = "How many control planes run with no owner on each of its clusters, so that a new tenant works at once."


@router.page("", Role.VIEWER, menu="Plans")
def plans(ctx: PageContext) -> Response:
    page = ctx.services.plans.list(ctx.caller, ctx.query(PageQuery))
    versions = ctx.services.versions.list(ctx.caller, LARGEST_PAGE).items
    clusters = all_clusters(ctx) if ctx.caller.is_admin else []
    return ctx.render("plans", title="Plans", page=page, versions=versions, clusters=clusters)


@router.form("/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.plans.create(ctx.caller, PlanCreate.parse(document), options)

    usual = [MemberField.VERSION, MemberField.REPLICAS]
    fields = [
        Field("name", "Name", required=True),
        Field("description", "Description"),
        Field("spec", "Spec", Kind.YAML, {"addons": {"coreDNS": {}, "kubeProxy": {}}}, "What its tenants start from."),
        Field("default", "Use it for tenants that name no plan", Kind.CHECK),
        Field("private", "Offer it only to projects that list it", Kind.CHECK),
        Field("memberFields", "What members may set", Kind.WORDS, usual, folded=True),
        Field("maxReplicas", "Most replicas", Kind.NUMBER, folded=True),
        Field("warmPool", "Warm pool", Kind.NUMBER, hint=_POOL_HINT, folded=True),
        Field("storageQuota", "Storage quota", hint="Unless given, 2Gi.", folded=True),
        Field("dataStores", "Datastores", Kind.WORDS, hint="Unless given, any.", folded=True),
        Field("clusters", "Clusters", Kind.WORDS, hint="Where its tenants may go. Unless given, any.", folded=True),
        Field("autoUpgrade", "Give its tenants the newest patch of their minor by themselves", Kind.CHECK, folded=True),
        *window_fields(None, "Without a window, rollouts may change its tenants at any time.", folded=True),
    ]
    return Form("New plan", "Create the plan", _BACK, run, fields)


@router.form("/{plan_id:uuid}/edit", Role.ADMIN)
def edit(ctx: PageContext, plan_id: UUID) -> Form:
    def settings(plan: Plan) -> Document:
        # Its Secrets cannot be shown, so its files are left as they are. Its manifests have forms of their own.
        return {
            name: value
            for name, value in plan.document().items()
            if name in PlanSettings.wire_names() and name not in ("files", "manifests")
        }

    def update(patch: Document, options: WriteOptions) -> Plan:
        return ctx.services.plans.update(ctx.caller, str(plan_id), [PlanPatch.parse(patch)], options)

    plan = ctx.services.plans.get(ctx.caller, str(plan_id))
    intro = "A running tenant takes the spec when it is refreshed, but maintenanceWindow and autoUpgrade at once."
    return yaml_editor(plan.name, _BACK, intro, plan, settings, update, etag=plan.etag)


@router.form("/{plan_id:uuid}/pool", Role.ADMIN)
def size_pool(ctx: PageContext, plan_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        patch = PlanPatch.parse({"warmPool": document.get("warmPool")})
        ctx.services.plans.update(ctx.caller, str(plan_id), [patch], options)

    plan = ctx.services.plans.get(ctx.caller, str(plan_id))
    fields = [Field("warmPool", "Size", Kind.NUMBER, plan.warm_pool, _POOL_HINT)]
    return Form(f"The warm pool of {plan.name}", "Save", _BACK, run, fields)


@router.form("/{plan_id:uuid}/manifests/new", Role.ADMIN)
def add_manifest(ctx: PageContext, plan_id: UUID) -> Form:
    return _manifest_form(ctx, ctx.services.plans.get(ctx.caller, str(plan_id)), None)


@router.form("/{plan_id:uuid}/manifests/{name}/edit", Role.ADMIN)
def edit_manifest(ctx: PageContext, plan_id: UUID, name: str) -> Form:
    return _manifest_form(ctx, _plan_with(ctx, plan_id, name), name)


@router.form("/{plan_id:uuid}/manifests/{name}/remove", Role.ADMIN)
def remove_manifest(ctx: PageContext, plan_id: UUID, name: str) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.plans.update(ctx.caller, str(plan_id), [PlanPatch.parse({"manifests": {name: None}})], options)

    title, intro = (
        f"Remove {name} from {_plan_with(ctx, plan_id, name).name}",
        "A refresh of a tenant then prunes its objects.",
    )
    return Form(title, "Remove", _BACK, run, intro=intro, is_dangerous=True)


def _plan_with(ctx: PageContext, plan_id: UUID, manifest: str) -> Plan:
    if manifest not in (plan := ctx.services.plans.get(ctx.caller, str(plan_id))).manifests:
        raise NotFoundError("ManifestNotFound", f"The plan {plan.name} has no such manifest.")
    return plan


def _manifest_form(ctx: PageContext, plan: Plan, name: str | None) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        if (chosen := name or document.pop("name")) in plan.manifests and name is None:
            raise AlreadyExistsError.about("name", "NameTaken", "is that of another manifest of the plan")
        patch = PlanPatch.parse({"manifests": {chosen: document}})
        ctx.services.plans.update(ctx.caller, str(plan.id), [patch], options)

    present = plan.manifests.get(name or "")
    modes = {"heal": "Put back what is changed or deleted", "once": "Install it once, and leave it to the owner"}
    hint = "Kubernetes objects in YAML. Text in them can hold values such as ${planeyard.podCidr}."
    fields = [
        *([] if name else [Field("name", "Name", required=True)]),
        Field("mode", "Mode", Kind.CHOICE, present and present.mode, choices=modes),
        Field("content", "Objects", Kind.MULTILINE, present and present.content, hint, required=True),
    ]
    intro = "New tenants get it at once, and the others with a refresh or a rollout. Their admins can read it."
    return Form(f"{name or 'A new manifest'} of {plan.name}", "Save", _BACK, run, fields, intro, etag=plan.etag)


@router.form("/{plan_id:uuid}/delete", Role.ADMIN)
def delete(ctx: PageContext, plan_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.plans.delete(ctx.caller, str(plan_id), options)

    name = ctx.services.plans.get(ctx.caller, str(plan_id)).name
    return deletion_form("plan", name, _BACK, "Only a plan that no tenant is on can be deleted.", run)


@router.form("/versions/new", Role.ADMIN)
def add_version(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.versions.create(ctx.caller, VersionCreate.parse(document), options)

    fields = [
        Field("name", "Version", hint="Such as v1.37.3.", required=True),
        Field("endOfLife", "End of life", hint="Such as 2027-10-28. Unless given, upstream's date.", folded=True),
        Field("haproxyImage", "HAProxy's image", folded=True),
        Field("kineImage", "kine's image", folded=True),
        Field("coreDnsTag", "CoreDNS's tag", folded=True),
        Field("konnectivityTag", "konnectivity's tag", folded=True),
    ]
    return Form("Offer a version", "Offer it", _BACK, run, fields, "The cluster must be able to pull its images.")


@router.form("/versions/{name}/withdraw", Role.ADMIN)
def withdraw_version(ctx: PageContext, name: str) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.versions.delete(ctx.caller, name, options)

    title = f"Withdraw {ctx.services.versions.get(ctx.caller, name).name}"
    return Form(title, "Withdraw", _BACK, run, intro="Tenants that run it keep it.", is_dangerous=True)
