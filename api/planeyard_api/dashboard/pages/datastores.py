from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.fields import Field, Kind, named
from planeyard_api.dashboard.forms import Form, deletion, yaml_editor
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.visit import Visit
from planeyard_core.datastores.drivers import Driver
from planeyard_core.datastores.schemas import DataStore, DataStoreCreate, DataStorePatch
from planeyard_core.models.base import Document
from planeyard_core.models.requests import PageQuery, Role, WriteOptions
from planeyard_core.operations.schemas import WaitQuery

router = PageRouter("/datastores")

_BACK = "/datastores"


@router.page("", Role.ADMIN, menu="Datastores")
def datastores(visit: Visit) -> Response:
    return visit.render(
        "datastores", title="Datastores", page=visit.services.datastores.list(visit.caller, visit.query(PageQuery))
    )


@router.form("/new", Role.ADMIN)
def create(visit: Visit) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        visit.services.datastores.create(visit.caller, DataStoreCreate.parse(document), options)

    fields = [
        Field("name", "Name", required=True),
        Field("spec.driver", "Driver", Kind.CHOICE, Driver.POSTGRESQL, choices=named(Driver)),
        Field("spec.endpoints", "Endpoints", Kind.WORDS, hint="Each as host:port, with spaces between them."),
        Field("spec.basicAuth.username.content", "User", Kind.CONTENT, hint="One that may make databases and logins."),
        Field("spec.basicAuth.password.content", "Password", Kind.SECRET),
        Field("spec.capacity", "Capacity", Kind.NUMBER, hint="In tenants. Empty is no limit."),
        Field("spec", "The rest of the spec", Kind.YAML, hint="Such as tlsConfig, which etcd needs.", folded=True),
    ]
    return Form("New datastore", "Add the datastore", _BACK, run, fields, "A worker connects to it before it is used.")


@router.form("/{store_id:uuid}/edit", Role.ADMIN)
def edit(visit: Visit, store_id: UUID) -> Form:
    def settings(store: DataStore) -> Document:
        return {"spec": store.spec.document() if store.spec else {}}

    def update(patch: Document, options: WriteOptions) -> Document:
        return settings(
            visit.services.datastores.update(visit.caller, str(store_id), [DataStorePatch.parse(patch)], options)
        )

    store, intro = _read(visit, store_id), "Credentials are not shown, and stay unless you give a new `content`."
    return yaml_editor(store.name, _BACK, intro, settings(store), store.etag, update)


@router.form("/{store_id:uuid}/placement", Role.ADMIN)
def placement(visit: Visit, store_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        visit.services.datastores.update(visit.caller, str(store_id), [DataStorePatch.parse(document)], options)

    store = _read(visit, store_id)
    fields = [
        Field("spec.cordoned", "Cordon it: place no new tenant here", Kind.CHECK, store.spec and store.spec.cordoned),
        Field("spec.capacity", "Capacity", Kind.NUMBER, store.spec and store.spec.capacity, "Empty is no limit."),
    ]
    return Form(f"Placement on {store.name}", "Save", _BACK, run, fields, etag=store.etag, is_patch=True)


@router.form("/{store_id:uuid}/delete", Role.ADMIN)
def delete(visit: Visit, store_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        visit.services.datastores.delete(visit.caller, str(store_id), options)

    store, intro = _read(visit, store_id), "Planeyard forgets it. Nothing on its server is touched now."
    if kept := len(store.status.kept):
        intro += f" The data of {kept} deleted tenant(s) is erased at its time, and cannot be undeleted without it."
    return deletion("datastore", store.name, _BACK, intro, run)


def _read(visit: Visit, store_id: UUID) -> DataStore:
    return visit.wait_for(visit.services.datastores.get(visit.caller, str(store_id), WaitQuery()))
