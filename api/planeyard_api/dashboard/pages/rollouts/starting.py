"""These forms start a rollout, or a drain, which is one. Each leads to the rollout's page."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.choices import (
    all_clusters,
    cluster_choices,
    datastore_choices,
    regions_of,
    version_choices,
)
from planeyard_api.dashboard.common_fields import (
    ACCEPT_NEW_ENDPOINT,
    ACCEPT_RESTART,
    LABELS_HINT,
    choices_of,
    yes_or_no,
)
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.rollouts.schemas import ClusterDrain, DataStoreDrain, Pace, Rollout, RolloutCreate
from planeyard_core.tenants.schemas import FleetFilters

router = PageRouter()

_USUAL = Pace()
_ACCEPT_NEW_ENDPOINT = replace(ACCEPT_NEW_ENDPOINT, hint="Otherwise a tenant whose endpoint cannot move is skipped.")
_URGENT = Field("urgent", "Urgent: wait for no maintenance window", Kind.CHECK)


@router.form("/rollouts/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def start(document: Document, options: WriteOptions) -> Rollout:
        kind, _, target = document["change"].partition("=")
        change = {kind: target or True} | {one.name: document.pop(one.name) for one in accepted}
        request = RolloutCreate.parse({"selector": {}} | document | {"change": change})
        return ctx.services.rollouts.create(ctx.caller, request, options)

    plans = [plan.name for plan in ctx.services.plans.list(ctx.caller, LARGEST_PAGE).items]
    versions = ctx.services.versions.list(ctx.caller, LARGEST_PAGE).items
    stores = datastore_choices(ctx)
    # A rollout has just one change, so one list offers them all.
    changes = {
        "": "Choose one",
        **{f"version={version.name}": f"Upgrade to {version.name}" for version in versions},
        "refresh": "Refresh: take the plan as it is today",
        **{f"plan={name}": f"Change to the plan {name}" for name in plans},
        **{f"dataStore={name}": f"Move to the datastore {label}" for name, label in stores.items()},
        "leave=dataStore": "Move to any other datastore",
        **{f"cluster={name}": f"Relocate to the cluster {label}" for name, label in cluster_choices(ctx).items()},
        "leave=cluster": "Relocate to any other cluster of the region",
    }
    accepted = [replace(one, folded=True) for one in (_ACCEPT_NEW_ENDPOINT, ACCEPT_RESTART)]
    rehearse = "Rehearse: try each tenant's change on a throwaway clone first"
    fields = [
        Field("change", "Change", Kind.CHOICE, choices=changes, required=True),
        Field("rehearse", rehearse, Kind.CHECK, hint="For a version, a refresh or a plan."),
        _URGENT,
        *_selector_fields(ctx, plans, stores),
        *_pace_fields(),
        replace(accepted[0], heading="Relocations and moves"),
        accepted[1],
    ]
    intro = "One change goes to many tenants, in waves. You see whom it would touch before it starts."
    return _form("New rollout", "Start the rollout", "/rollouts", start, fields, intro)


@router.form("/clusters/{cluster_id:uuid}/drain", Role.ADMIN)
def drain_cluster(ctx: PageContext, cluster_id: UUID) -> Form:
    def start(document: Document, options: WriteOptions) -> Rollout:
        return ctx.services.rollouts.drain_cluster(ctx.caller, str(cluster_id), ClusterDrain.parse(document), options)

    name = ctx.services.clusters.get(ctx.caller, str(cluster_id)).name
    targets = choices_of((), "The best of each tenant's plan, in the same region") | cluster_choices(ctx, but=name)
    fields = [
        Field("cluster", "To the cluster", Kind.CHOICE, choices=targets),
        _ACCEPT_NEW_ENDPOINT,
        # An empty check box would say no, and so keep the tenants of a lost cluster waiting for their windows.
        replace(_URGENT, kind=Kind.YES_OR_NO, choices=yes_or_no("Only if the cluster is down")),
        *_pace_fields(),
    ]
    intro = (
        "It is cordoned, and a rollout relocates its tenants. "
        "If it is down, they go in one wave that no failure pauses, unless you set the pace."
    )
    return _form(f"Drain the cluster {name}", "Drain the cluster", f"/clusters/{cluster_id}", start, fields, intro)


@router.form("/datastores/{store_id:uuid}/drain", Role.ADMIN)
def drain_datastore(ctx: PageContext, store_id: UUID) -> Form:
    def start(document: Document, options: WriteOptions) -> Rollout:
        return ctx.services.rollouts.drain_datastore(ctx.caller, str(store_id), DataStoreDrain.parse(document), options)

    name = ctx.run_async(ctx.services.datastores.get(ctx.caller, str(store_id), WaitQuery())).name
    targets = choices_of((), "The best of each tenant's plan") | datastore_choices(ctx, but=name)
    target = Field("dataStore", "To the datastore", Kind.CHOICE, choices=targets)
    intro = "It is cordoned, and a rollout moves its tenants. Each one's API pauses while its objects are copied."
    fields = [target, ACCEPT_RESTART, _URGENT, *_pace_fields()]
    return _form(f"Drain the datastore {name}", "Drain the datastore", "/datastores", start, fields, intro)


def _form(
    title: str,
    button: str,
    back: str,
    start: Callable[[Document, WriteOptions], Rollout],
    fields: list[Field],
    intro: str,
) -> Form:
    def run(document: Document, options: WriteOptions) -> Rollout | Response:
        rollout = start(document, options)
        return rollout if options.dry_run else redirect(f"/rollouts/{rollout.id}", "The rollout is started.")

    return Form(title, button, back, run, fields, intro, shows_impact=True)


def _selector_fields(ctx: PageContext, plans: Iterable[str], stores: Iterable[str]) -> list[Field]:
    """They start from the query's parameters, which is how the list of tenants hands over its filters."""

    def choice(name: str, label: str, names: Iterable[str]) -> Field:
        # A value that is not on offer must not turn into "Any", which would select more tenants.
        given = ctx.parameters.get(name)
        choices = choices_of([*names, *([given] if given else [])], "Any")
        return Field(f"selector.{name}", label, Kind.CHOICE, given, choices=choices)

    clusters = all_clusters(ctx)
    behind = Field("selector.behindPlan", "Behind their plan", Kind.YES_OR_NO, choices=yes_or_no("Either"))
    if given := ctx.parameters.get("behindPlan"):
        behind = replace(behind, value=FleetFilters.parse({"behindPlan": given}).behind_plan)
    hint = "A tenant must match all that is given. If nothing is, every tenant matches."
    return [
        replace(choice("version", "Version", version_choices(ctx)), heading="Which tenants", hint=hint),
        choice("plan", "Plan", plans),
        choice("cluster", "Cluster", (cluster.name for cluster in clusters)),
        choice("region", "Region", regions_of(clusters)),
        choice("dataStore", "Datastore", stores),
        behind,
        Field("selector.project", "Project", Kind.PROJECT, ctx.parameters.get("project")),
        Field("selector.labels", "Labels", Kind.LABELS, hint=LABELS_HINT),
        Field("selector.clusterLabels", "Labels of their cluster", Kind.LABELS, folded=True, heading="Which tenants"),
        Field("selector.tenantIds", "Ids", Kind.WORDS, hint="With spaces between them.", folded=True),
    ]


def _pace_fields() -> list[Field]:
    """They start empty, so that the service's defaults apply, which differ for a cluster that is down."""
    waves = " ".join(map(str, _USUAL.waves))
    fields = [
        Field(name, label, kind, hint=f"{hint} Unless given, {usual}.", folded=True)
        for name, label, kind, hint, usual in (
            ("waves", "Waves", Kind.WORDS, "The first is the canary, and the last is repeated.", waves),
            ("maxFailures", "Most failures", Kind.NUMBER, "One more pauses it.", _USUAL.max_failures),
            ("maxParallel", "Most tenants at once", Kind.NUMBER, "Changed or watched.", _USUAL.max_parallel),
            ("soakSeconds", "Seconds to soak", Kind.NUMBER, "How long each must stay healthy.", _USUAL.soak_seconds),
        )
    ]
    return [replace(fields[0], heading="Pace"), *fields[1:]]
