"""These pages list, register, edit and delete management clusters."""

from functools import partial
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.choices import all_clusters, datastore_choices
from planeyard_api.dashboard.common_fields import choices_of
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, deletion_form, refusal_of, yaml_editor
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.clusters.schemas import Cluster, ClusterCreate, ClusterExposure, ClusterPatch, ClusterSettings
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions

router = PageRouter()

_ONE = "/clusters/{cluster_id:uuid}"
_KUBECONFIG = Field(
    "kubeconfig",
    "Kubeconfig",
    Kind.MULTILINE,
    hint="Paste the file, with a token or a client certificate inline. It is stored encrypted, and never shown again.",
    required=True,
    is_secret=True,
)


@router.page("/clusters", Role.ADMIN, menu="Clusters")
def clusters(ctx: PageContext) -> Response:
    return ctx.render(
        "clusters/list", title="Clusters", clusters=ctx.services.clusters.list(ctx.caller, LARGEST_PAGE).items
    )


@router.page(_ONE, Role.ADMIN)
def show(ctx: PageContext, cluster_id: UUID) -> Response:
    cluster = _read(ctx, cluster_id)
    return ctx.render("clusters/detail", title=cluster.name, cluster=cluster, has_others=len(all_clusters(ctx)) > 1)


@router.page("/clusters/named/{name}", Role.ADMIN)
def by_name(ctx: PageContext, name: str) -> Response:
    """A tenant has only the name of its cluster to link to."""
    return redirect(f"/clusters/{ctx.services.clusters.get(ctx.caller, name).id}")


@router.form("/clusters/new", Role.ADMIN)
def register(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        cluster = ctx.services.clusters.create(ctx.caller, ClusterCreate.parse(document), options)
        return redirect(f"/clusters/{cluster.id}", f"The cluster {cluster.name} is registered.")

    stores = datastore_choices(ctx)
    service_types = choices_of(["LoadBalancer", "NodePort", "ClusterIP"])
    fields = [
        Field("name", "Name", required=True),
        _KUBECONFIG,
        Field(
            "dataStores",
            "Datastores",
            Kind.CHECKS,
            hint="Those that its pods can reach.",
            choices=stores,
            required=True,
        ),
        Field("region", "Region", hint="Tenants can ask for it, and a drain keeps them within it."),
        Field("capacity", "Capacity", Kind.NUMBER, hint="In control planes. Empty is no limit."),
        Field("serviceType", "Service type", Kind.CHOICE, hint="ClusterIP needs a gateway.", choices=service_types),
        Field("nodePortAddress", "Address of its node ports", hint="Required with NodePort."),
        Field("labels", "Labels", Kind.LABELS, hint="A rollout can select tenants by them.", folded=True),
        Field("cordoned", "Cordon it: place no tenant here yet", Kind.CHECK, folded=True),
        Field("firstNodePort", "First node port", Kind.NUMBER, hint="Unless given, 30000.", folded=True),
        Field("lastNodePort", "Last node port", Kind.NUMBER, hint="Unless given, 32767.", folded=True),
        Field("workerCidrs", "Ranges that the workers dial from", Kind.WORDS, folded=True),
        Field("gateway", "Gateway", Kind.YAML, hint="YAML with a domain and parentRefs.", folded=True),
    ]
    intro = "A worker checks it and installs the CRDs before it takes tenants."
    return Form("Register a cluster", "Register the cluster", "/clusters", run, fields, intro)


@router.form(f"{_ONE}/edit", Role.ADMIN)
def edit(ctx: PageContext, cluster_id: UUID) -> Form:
    def settings(shown: Cluster) -> Document:
        # The catalog sets how the first cluster exposes its tenants.
        names = [*ClusterSettings.wire_names(), *(ClusterExposure.wire_names() if shown.registered else ())]
        return {name: value for name, value in shown.document().items() if name in names}

    found, back = _read(ctx, cluster_id), f"/clusters/{cluster_id}"
    intro = "A gateway has a domain and parentRefs, and only new tenants get it."
    if found.registered:
        intro += " The kubeconfig has a form of its own."
    update = partial(_patch, ctx, cluster_id)
    return yaml_editor(
        "cluster", found.name, back, intro, found, settings, update, etag=found.etag, secret_key=_KUBECONFIG.name
    )


@router.form(f"{_ONE}/kubeconfig", Role.ADMIN)
def replace_kubeconfig(ctx: PageContext, cluster_id: UUID) -> Form:
    name, run = _read(ctx, cluster_id).name, partial(_patch, ctx, cluster_id)
    title, done = f"Another kubeconfig for the cluster {name}", f"The kubeconfig of {name} is replaced."
    intro = "It must lead to the same cluster. No pod restarts, and no API pauses."
    return Form(title, "Replace the kubeconfig", f"/clusters/{cluster_id}", run, [_KUBECONFIG], intro, done)


@router.form(f"{_ONE}/cordon", Role.ADMIN)
def cordon(ctx: PageContext, cluster_id: UUID) -> Form:
    intro = "It takes no further tenant, and keeps no warm pool. Its tenants stay."
    return _cordon_form(ctx, cluster_id, "Cordon", intro, cordoned=True)


@router.form(f"{_ONE}/uncordon", Role.ADMIN)
def uncordon(ctx: PageContext, cluster_id: UUID) -> Form:
    intro = "It takes tenants again. A drain that is under way goes on until it is cancelled."
    return _cordon_form(ctx, cluster_id, "Uncordon", intro, cordoned=False)


@router.form(f"{_ONE}/delete", Role.ADMIN)
def delete(ctx: PageContext, cluster_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.clusters.delete(ctx.caller, str(cluster_id), options)

    cluster, intro = _read(ctx, cluster_id), "Planeyard forgets it, and removes nothing from it."
    if leftovers := cluster.status.leftovers:
        intro += f" The old namespaces of {leftovers} relocated tenant(s) are still there."
    return deletion_form("cluster", cluster.name, "/clusters", intro, run, refusal_of(run))


def _cordon_form(ctx: PageContext, cluster_id: UUID, verb: str, intro: str, *, cordoned: bool) -> Form:
    def run(_: Document, options: WriteOptions) -> Cluster:
        return _patch(ctx, cluster_id, {"cordoned": cordoned}, options)

    name = _read(ctx, cluster_id).name
    title, done = f"{verb} the cluster {name}", f"The cluster {name} is {verb.lower()}ed."
    return Form(title, verb, f"/clusters/{cluster_id}", run, intro=intro, done=done, shows_impact=True)


def _read(ctx: PageContext, cluster_id: UUID) -> Cluster:
    return ctx.services.clusters.get(ctx.caller, str(cluster_id))


def _patch(ctx: PageContext, cluster_id: UUID, patch: Document, options: WriteOptions) -> Cluster:
    return ctx.services.clusters.update(ctx.caller, str(cluster_id), [ClusterPatch.parse(patch)], options)
