"""These pages search for tenants, and create one."""

from urllib.parse import urlencode

from starlette.responses import Response

from planeyard_api.dashboard.choices import (
    all_clusters,
    cluster_choices,
    datastore_choices,
    regions_of,
    version_choices,
)
from planeyard_api.dashboard.common_fields import LABELS_HINT, choices_of
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, Preview
from planeyard_api.dashboard.listing import Listing, filtered
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.fleet.schemas import TenantSearch
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.models.strict_yaml import write_yaml
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.projects.schemas import DEFAULT_PROJECT
from planeyard_core.tenants.schemas import FleetFilters, Tenant, TenantCreate

router = PageRouter("/tenants")


@router.page("", Role.VIEWER, menu="Tenants")
def search(ctx: PageContext) -> Response:
    services, caller = ctx.services, ctx.caller
    plans = services.plans.list(caller, LARGEST_PAGE).items
    clusters = all_clusters(ctx) if caller.is_admin else []
    return ctx.render(
        "tenants/search",
        title="Tenants",
        page=filtered(ctx, TenantSearch, services.fleet.search) or Listing[object](),
        phases=list(Phase),
        plans=[plan.name for plan in plans],
        versions=version_choices(ctx),
        clusters=[cluster.name for cluster in clusters],
        regions=regions_of(clusters) if caller.is_admin else sorted({one for plan in plans for one in plan.regions}),
        stores=list(datastore_choices(ctx)) if caller.is_admin else [],
        # A rollout cannot select by the other filters, so it would touch more tenants than the page lists.
        is_selector=bool(ctx.parameters) and ctx.parameters.keys() <= set(FleetFilters.wire_names()),
    )


@router.form("/new", Role.MEMBER)
def create(ctx: PageContext) -> Form:
    services, caller, backup_id = ctx.services, ctx.caller, ctx.parameters.get("fromBackup")
    origin = {"fromBackup": backup_id} if backup_id else {}

    def run(document: Document, options: WriteOptions) -> Tenant | Response:
        tenant = services.tenants.create(caller, TenantCreate.parse(document | origin), options)
        return (
            tenant
            if options.dry_run
            else redirect(f"/tenants/{tenant.id}", f"Accepted: create {tenant.name} in the project {tenant.project}.")
        )

    def preview(tenant: Tenant) -> list[Preview]:
        place = f"on the datastore {tenant.status.data_store} and the cluster {tenant.cluster}"
        title = f"Every check passes. It would run like this, {place}"
        return [Preview(title, write_yaml([tenant.effective_spec.document()]).splitlines(), is_diff=False)]

    title, intro = (
        ("Clone a tenant", "The clone gets the backup's objects and the original's settings, with its own CA.")
        if backup_id
        else ("New tenant", "A name and a plan are enough. The plan decides the rest.")
    )
    back = "/tenants?" + urlencode({name: ctx.parameters[name] for name in ("project",) if name in ctx.parameters})
    fields = _fields(ctx, is_clone=bool(backup_id))
    return Form(title, "Create the tenant", back.removesuffix("?"), run, fields, intro, preview=preview)


def _fields(ctx: PageContext, *, is_clone: bool) -> list[Field]:
    services, caller = ctx.services, ctx.caller
    plans = sorted(services.plans.list(caller, LARGEST_PAGE).items, key=lambda plan: not plan.default)
    source = "The original's" if is_clone else "The plan's"
    plan_choices = choices_of((), source if is_clone else "") | {
        plan.name: f"{plan.name}: {plan.description}" if plan.description else plan.name for plan in plans
    }
    versions = choices_of((version.name for version in services.versions.list(caller, LARGEST_PAGE).items), source)
    fields = [
        Field("name", "Name", hint="Lower-case letters, digits and hyphens.", required=True),
        Field("plan", "Plan", Kind.CHOICE, ctx.parameters.get("plan"), choices=plan_choices),
    ]
    choosable = {region for plan in plans if MemberField.REGION in plan.member_fields for region in plan.regions}
    if regions := regions_of(all_clusters(ctx)) if caller.is_admin else sorted(choosable):
        hint = "The plan must have a cluster there" + ("." if caller.is_admin else ", and let you choose.")
        fields.append(Field(MemberField.REGION, "Region", Kind.CHOICE, None, hint, choices_of(regions, "Any")))
    if caller.is_admin:
        clusters = choices_of((), "The one with the most room") | cluster_choices(ctx)
        project = ctx.parameters.get("project", DEFAULT_PROJECT)
        fields += [
            Field(
                "project", "Project", Kind.PROJECT, project, "The customer who owns it, and is billed.", required=True
            ),
            Field("cluster", "Cluster", Kind.CHOICE, choices=clusters, folded=True),
            Field("externalId", "External id", hint="Your own reference, such as an order number.", folded=True),
        ]
    tunable = [
        Field(MemberField.VERSION, "Kubernetes version", Kind.CHOICE, choices=versions, folded=True),
        Field(MemberField.REPLICAS, "Replicas", Kind.NUMBER, hint=f"Unless given, {source.lower()}.", folded=True),
    ]
    return [
        *fields,
        *(one for one in tunable if caller.is_admin or any(one.name in plan.member_fields for plan in plans)),
        Field("labels", "Labels", Kind.LABELS, hint=LABELS_HINT, folded=True),
        Field("spec", "Spec", Kind.YAML, hint="YAML, merged over the plan.", folded=True),
    ]
