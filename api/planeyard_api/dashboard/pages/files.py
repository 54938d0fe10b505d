"""These forms set the files of a tenant or of a plan. A file is one key of a ConfigMap or of a Secret."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from uuid import UUID

from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form
from planeyard_api.dashboard.pages.plans.settings import card_of, patch_plan, read_plan
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target
from planeyard_core.errors import AlreadyExistsError, NotFoundError
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.spec.files import FilesView
from planeyard_core.tenants.schemas import Action

router = PageRouter()

_SECRETS = "secrets"
_NOUNS = {"configMaps": "ConfigMap", _SECRETS: "Secret"}


class _Owner(NamedTuple):
    name: str
    files: FilesView
    form: Form
    """Its `run` takes a merge patch of the owner."""

    def keys(self, group: str, name: str) -> list[str]:
        if group not in _NOUNS:
            raise NotFoundError("NoSuchPage", "There is no such page.")
        if group == _SECRETS:
            return secret.keys if (secret := self.files.secrets.get(name)) else []
        return [*found.data, *found.binary_data] if (found := self.files.config_maps.get(name)) else []

    def require(self, group: str, name: str, key: str) -> None:
        if key not in self.keys(group, name):
            raise NotFoundError("FileNotFound", f"{self.name} has no such file.")

    def patch(self, group: str, name: str, change: Document | None, options: WriteOptions) -> object:
        return self.form.run({"files": {group: {name: change}}}, options)


def _tenant(ctx: PageContext, owner_id: UUID) -> _Owner:
    target, intro = Target(ctx, owner_id), "Its pods are replaced if they mount the file."
    form = replace(target.form(Action.EDIT_SPEC, "Apply", intro, target.patch), etag=target.tenant.etag)
    return _Owner(target.tenant.name, target.tenant.files, form)


def _plan(ctx: PageContext, owner_id: UUID) -> _Owner:
    plan, intro = read_plan(ctx, owner_id), "New tenants get the change at once, and the others with a refresh."
    form = Form("", "Save", card_of(plan), partial(patch_plan, ctx, owner_id), intro=intro, etag=plan.etag)
    return _Owner(f"the plan {plan.name}", plan.files, form)


def _add(owner: _Owner, group: str) -> Form:
    def run(document: Document, options: WriteOptions) -> object:
        name, key = document["name"], document["key"]
        if key in owner.keys(group, name):
            raise AlreadyExistsError.about("key", "NameTaken", f"is taken in {name}; edit that file")
        return owner.patch(group, name, _with_content(group, key, document["content"]), options)

    def input_of(path: str) -> str:
        return "content" if path == "files" else "key" if re.search(r"\.(data|stringData)\b", path) else "name"

    owner.keys(group, "")
    fields = [
        Field("name", f"Name of the {_NOUNS[group]}", hint="The spec's volumes name it. It may exist.", required=True),
        Field("key", "File name", hint="Such as policy.yaml.", required=True),
        _content_field(group, None),
    ]
    title, done = f"A new file in a {_NOUNS[group]} of {owner.name}", f"The file is added to {owner.name}."
    return replace(owner.form, title=title, run=run, fields=fields, done=done, input_of=input_of)


def _edit(owner: _Owner, group: str, name: str, key: str) -> Form:
    def run(document: Document, options: WriteOptions) -> object:
        return owner.patch(group, name, _with_content(group, key, document["content"]), options)

    owner.require(group, name, key)
    fields = [_content_field(group, None if group == _SECRETS else owner.files.config_maps[name].data.get(key))]
    title, done = f"The file {key} in the {_NOUNS[group]} {name} of {owner.name}", f"The file {key} is saved."
    return replace(owner.form, title=title, run=run, fields=fields, done=done, input_of=lambda _: "content")


def _remove(owner: _Owner, group: str, name: str, key: str) -> Form:
    def run(_: Document, options: WriteOptions) -> object:
        is_last = owner.keys(group, name) == [key]
        return owner.patch(group, name, None if is_last else _with_content(group, key, None), options)

    owner.require(group, name, key)
    title, done = f"Remove {key} from the {_NOUNS[group]} {name} of {owner.name}", f"The file {key} is removed."
    return replace(owner.form, title=title, button="Remove", run=run, done=done, is_dangerous=True)


def _content_field(group: str, value: str | None) -> Field:
    hint = "It is stored encrypted, and never shown again." if group == _SECRETS else ""
    return Field("content", "Content", Kind.MULTILINE, value, hint, required=True, is_secret=group == _SECRETS)


def _with_content(group: str, key: str, text: str | None) -> Document:
    return {"stringData": {key: text}} if group == _SECRETS else {"data": {key: text}, "binaryData": {key: None}}


def _route(collection: str, find: Callable[[PageContext, UUID], _Owner], path: str, build: Callable[..., Form]) -> None:
    @router.form(f"/{collection}/{{owner_id:uuid}}/files/{{group}}/{path}", Role.ADMIN)
    def form(ctx: PageContext, owner_id: UUID, **names: str) -> Form:
        return build(find(ctx, owner_id), **names)


for _collection, _find in (("tenants", _tenant), ("plans", _plan)):
    _route(_collection, _find, "new", _add)
    _route(_collection, _find, "{name}/{key}/edit", _edit)
    _route(_collection, _find, "{name}/{key}/remove", _remove)
