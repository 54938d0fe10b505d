"""These pages list, add, edit and delete datastores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.common_fields import yes_or_no
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, Preview, deletion_form, refusal_of, yaml_editor
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.datastores.drivers import Driver
from planeyard_core.datastores.schemas import DataStore, DataStoreCreate, DataStorePatch
from planeyard_core.datastores.spec import ADMIN_PAIR, AUTHORITY, PASSWORD, TENANT_PAIR, USERNAME, has_use
from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.operations.schemas import WaitQuery

router = PageRouter("/datastores")


def _content(path: str, label: str, hint: str, *, is_secret: bool = False) -> Field:
    kind = Kind.TEXT if path in (USERNAME, PASSWORD) else Kind.MULTILINE
    return Field(f"spec.{path}.content", label, kind, hint=hint, is_secret=is_secret, in_base64=True)


_KEY = "In PEM, not encrypted."
_CAPACITY = Field("spec.capacity", "Capacity", Kind.NUMBER, hint="In tenants. Empty is no limit.")
_USUAL = (
    Field("spec.endpoints", "Endpoints", Kind.WORDS, hint="Each as host:port, with spaces between them."),
    _content(USERNAME, "User", "Planeyard's own login, which sets up each tenant's storage."),
    _content(PASSWORD, "Password", "", is_secret=True),
    Field("spec.sqlite.storageClassName", "Storage class", hint="Of each tenant's claim. Unless given, the default."),
    Field("spec.sqlite.size", "Size of each volume", hint="Unless given, 4Gi."),
    Field("spec.sqlite.existingClaim", "Use an existing claim", hint="{name} in it stands for the tenant's name."),
    Field("spec.sqlite.ephemeral", "Use no claim: the data is lost with the pod", Kind.CHECK),
    Field("spec.sizeLimit", "Size limit", hint="What its data may take on the server, such as 50Gi."),
    _CAPACITY,
)
_TLS = (
    _content(f"{AUTHORITY}.certificate", "CA certificate", "In PEM. With it, TLS is required."),
    _content(f"{AUTHORITY}.privateKey", "CA key", f"{_KEY} With it, each tenant gets a certificate.", is_secret=True),
    _content(f"{ADMIN_PAIR}.certificate", "Planeyard's client certificate", "In PEM. No tenant gets it."),
    _content(f"{ADMIN_PAIR}.privateKey", "Planeyard's client key", _KEY, is_secret=True),
    _content(f"{TENANT_PAIR}.certificate", "The tenants' client certificate", "In PEM. One with no admin rights."),
    _content(f"{TENANT_PAIR}.privateKey", "The tenants' client key", _KEY, is_secret=True),
    Field(
        "spec.tlsConfig.verifyHostname", "Check the server's name", Kind.YES_OR_NO, choices=yes_or_no("As usual: yes")
    ),
)
_RARE = (
    Field("spec.adminDatabase", "Database that Planeyard connects to", hint="Unless given, postgres."),
    Field("spec.failoverCidrs", "Ranges that it may fail over to", Kind.WORDS, hint="With spaces between them."),
    Field("spec.compactionIntervalSeconds", "Seconds between compactions", Kind.NUMBER, hint="Unless given, 300."),
)


@router.page("", Role.ADMIN, menu="Datastores")
def datastores(ctx: PageContext) -> Response:
    stores = ctx.services.datastores.list(ctx.caller, LARGEST_PAGE).items
    return ctx.render(
        "datastores", title="Datastores", stores=stores, in_use=ctx.services.datastores.in_use(ctx.caller)
    )


@router.form("/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        request = DataStoreCreate.parse(merge({"spec": {"driver": driver.value}}, document))
        store = ctx.services.datastores.create(ctx.caller, request, options)
        return redirect(_card(store), f"The datastore {store.name} is added. A worker now checks it.")

    if (chosen := ctx.parameters.get("driver", Driver.POSTGRESQL)) not in tuple(Driver):
        raise InvalidError.at("driver", f"must be one of {', '.join(Driver)}")
    driver, hint = Driver(chosen), "Such as a secretReference in place of a value above."
    fields = [
        Field("name", "Name", required=True),
        *_fields(driver),
        Field("spec", "The rest of the spec", Kind.YAML, hint=hint, folded=True, secret_key="content"),
    ]
    variants = {one.value: "" if one == driver else f"/datastores/new?driver={one}" for one in Driver}
    intro = "A worker connects to it before it is used."
    return Form(f"New datastore on {driver}", "Add the datastore", "/datastores", run, fields, intro, variants=variants)


@router.form("/{store_id:uuid}/edit", Role.ADMIN)
def edit(ctx: PageContext, store_id: UUID) -> Form:
    def filled(one: Field) -> Field:
        if not one.in_base64:
            return replace(one, value=at_path(shown, one.name))
        if (stored := at_path(shown, one.name.removesuffix(".content"))) is None:
            return one
        source = "It is read from a Secret" if stored.get("secretReference") else "One is stored"
        return replace(one, hint=f"{source}, and stays if you leave this empty.")

    store = _read(ctx, store_id)
    shown = _settings(store)
    return Form(
        f"Edit the datastore {store.name}",
        "Apply",
        _card(store),
        partial(_patch, ctx, store_id),
        [filled(one) for one in (_fields(store.spec.driver) if store.spec else ())],
        done=f"The datastore {store.name} is saved.",
        preview=lambda edited: [Preview.between("Changes, without credentials", shown, _settings(edited))],
        shows_impact=True,
        etag=store.etag,
        is_patch=True,
        variants={"Form": "", "YAML": f"/datastores/{store_id}/yaml"},
    )


@router.form("/{store_id:uuid}/yaml", Role.ADMIN)
def edit_yaml(ctx: PageContext, store_id: UUID) -> Form:
    store, update = _read(ctx, store_id), partial(_patch, ctx, store_id)
    intro = "Credentials are not shown, and stay. Give new ones in the form, or here as a secretReference."
    form = yaml_editor(
        "datastore", store.name, _card(store), intro, store, _settings, update, etag=store.etag, secret_key="content"
    )
    return replace(form, variants={"Form": f"/datastores/{store_id}/edit", "YAML": ""})


@router.form("/{store_id:uuid}/placement", Role.ADMIN)
def placement(ctx: PageContext, store_id: UUID) -> Form:
    store, run = _read(ctx, store_id), partial(_patch, ctx, store_id)
    fields = [
        Field("spec.cordoned", "Cordon it: place no new tenant here", Kind.CHECK, store.spec and store.spec.cordoned),
        replace(_CAPACITY, value=store.spec and store.spec.capacity),
    ]
    title, done = f"Placement on the datastore {store.name}", f"The datastore {store.name} is saved."
    return Form(title, "Save", _card(store), run, fields, done=done, etag=store.etag, is_patch=True)


@router.form("/{store_id:uuid}/delete", Role.ADMIN)
def delete(ctx: PageContext, store_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.datastores.delete(ctx.caller, str(store_id), options)

    store, intro = _read(ctx, store_id), "Planeyard forgets it. Nothing on its server is touched now."
    if kept := len(store.status.kept):
        intro += f" The data of {kept} deleted tenant(s) is erased at its time, and cannot be undeleted without it."
    return deletion_form("datastore", store.name, "/datastores", intro, run, refusal_of(run))


def _fields(driver: Driver) -> Iterator[Field]:
    needs_tls = any(path.startswith("tlsConfig") for path in driver.capabilities.required_fields)
    for fields, is_folded in ((_USUAL, False), (_TLS, not needs_tls), (_RARE, True)):
        yield from (replace(one, folded=is_folded) for one in fields if has_use(one.name.removeprefix("spec."), driver))


def _card(store: DataStore) -> str:
    return f"/datastores#store-{store.id}"


def _settings(store: DataStore) -> Document:
    return {"spec": store.spec.document() if store.spec else {}}


def _patch(ctx: PageContext, store_id: UUID, patch: Document, options: WriteOptions) -> DataStore:
    return ctx.services.datastores.update(ctx.caller, str(store_id), [DataStorePatch.parse(patch)], options)


def _read(ctx: PageContext, store_id: UUID) -> DataStore:
    return ctx.run_async(ctx.services.datastores.get(ctx.caller, str(store_id), WaitQuery()))
