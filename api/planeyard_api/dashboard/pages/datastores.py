from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind, choices_of
from planeyard_api.dashboard.forms import Form, deletion_form, yaml_editor
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.datastores.drivers import Driver
from planeyard_core.datastores.schemas import DataStore, DataStoreCreate, DataStorePatch
from planeyard_core.models.base import Document
from planeyard_core.models.requests import PageQuery, Role, WriteOptions
from planeyard_core.operations.schemas import WaitQuery

router = PageRouter("/datastores")

_BACK = "/datastores"


@router.page("", Role.ADMIN, menu="Datastores")
def datastores(ctx: PageContext) -> Response:
    return ctx.render(
        "datastores", title="Datastores", page=ctx.services.datastores.list(ctx.caller, ctx.query(PageQuery))
    )


@router.form("/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.datastores.create(ctx.caller, DataStoreCreate.parse(document), options)

    fields = [
        Field("name", "Name", required=True),
        Field("spec.driver", "Driver", Kind.CHOICE, Driver.POSTGRESQL, choices=choices_of(Driver)),
        Field("spec.endpoints", "Endpoints", Kind.WORDS, hint="Each as host:port, with spaces between them."),
        Field("spec.basicAuth.username.content", "User", Kind.CONTENT, hint="One that may make databases and logins."),
        Field("spec.basicAuth.password.content", "Password", Kind.SECRET),
        Field("spec.capacity", "Capacity", Kind.NUMBER, hint="In tenants. Empty is no limit."),
        Field("spec", "The rest of the spec", Kind.YAML, hint="Such as tlsConfig, which etcd needs.", folded=True),
    ]
    return Form("New datastore", "Add the datastore", _BACK, run, fields, "A worker connects to it before it is used.")


@router.form("/{store_id:uuid}/edit", Role.ADMIN)
def edit(ctx: PageContext, store_id: UUID) -> Form:
    def settings(store: DataStore) -> Document:
        return {"spec": store.spec.document() if store.spec else {}}

    def update(patch: Document, options: WriteOptions) -> DataStore:
        return ctx.services.datastores.update(ctx.caller, str(store_id), [DataStorePatch.parse(patch)], options)

    store, intro = _read(ctx, store_id), "Credentials are not shown, and stay unless you give a new `content`."
    return yaml_editor(store.name, _BACK, intro, store, settings, update, etag=store.etag)


@router.form("/{store_id:uuid}/placement", Role.ADMIN)
def placement(ctx: PageContext, store_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.datastores.update(ctx.caller, str(store_id), [DataStorePatch.parse(document)], options)

    store = _read(ctx, store_id)
    fields = [
        Field("spec.cordoned", "Cordon it: place no new tenant here", Kind.CHECK, store.spec and store.spec.cordoned),
        Field("spec.capacity", "Capacity", Kind.NUMBER, store.spec and store.spec.capacity, "Empty is no limit."),
    ]
    return Form(f"Placement on {store.name}", "Save", _BACK, run, fields, etag=store.etag, is_patch=True)


@router.form("/{store_id:uuid}/delete", Role.ADMIN)
def delete(ctx: PageContext, store_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.datastores.delete(ctx.caller, str(store_id), options)

    store, intro = _read(ctx, store_id), "Planeyard forgets it. Nothing on its server is touched now."
    if kept := len(store.status.kept):
        intro += f" The data of {kept} deleted tenant(s) is erased at its time, and cannot be undeleted without it."
    return deletion_form("datastore", store.name, _BACK, intro, run)


def _read(ctx: PageContext, store_id: UUID) -> DataStore:
    return ctx.run_async(ctx.services.datastores.get(ctx.caller, str(store_id), WaitQuery()))
