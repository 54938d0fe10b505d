"""A form is described once, and shown, previewed, refused and carried out from that description."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from http import HTTPStatus
from typing import Any, TypeVar

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind, document_of
from planeyard_api.statuses import status_of
from planeyard_core.errors import InvalidError, PlaneyardError, StaleEtagError
from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document
from planeyard_core.models.merge import patch_between
from planeyard_core.models.requests import WriteOptions
from planeyard_core.models.strict_yaml import write_yaml

_STALE = "Someone changed this after you opened the form. Nothing was saved. If you go on, yours replaces theirs."

Resource = TypeVar("Resource", bound=Changeable)


@dataclass(frozen=True)
class Preview:
    title: str
    lines: Sequence[str]
    is_diff: bool = True

    @classmethod
    def between(cls, title: str, old: Document, new: Document) -> "Preview":
        before, after = (write_yaml([one]).splitlines() if one else [] for one in (old, new))
        return cls(title, list(unified_diff(before, after, lineterm="", n=6))[3:])


@dataclass(frozen=True)
class Form:
    title: str
    button: str
    back: str
    run: Callable[[Document, WriteOptions], object]
    """It makes the change. Unless it returns a response, the browser is redirected to `back`."""
    fields: Sequence[Field] = ()
    intro: str = ""
    preview: Callable[[Any], Sequence[Preview]] | None = None
    """It gets what `run` has returned in a dry run."""
    shows_impact: bool = False
    """Only values whose impact has been shown can be sent. In a dry run, `run` must return the service's answer."""
    etag: str = ""
    is_patch: bool = False
    """`run` gets a merge patch of what the user changed, so that nobody else's change is undone."""
    is_dangerous: bool = False

    def __post_init__(self) -> None:
        # A second step could keep a secret only by putting it into the page.
        assert not ((self.preview or self.shows_impact) and any(one.is_secret for one in self.fields))


@dataclass(frozen=True)
class Review:
    """What a dry run has shown."""

    digest: str
    """It stands for the values that were tried. The form sends it back, which is how an edit is noticed."""
    answer: object
    previews: Sequence[Preview]


def deletion_form(
    noun: str, name: str, back: str, intro: str, run: Callable[[Document, WriteOptions], object], *more: Field
) -> Form:
    def run_if_named(document: Document, options: WriteOptions) -> object:
        if document.pop("confirm") != name:
            raise InvalidError.at("confirm", f"must be the {noun}'s name, {name}")
        return run(document, options)

    fields = [Field("confirm", f"Type {name} to confirm", required=True), *more]
    return Form(f"Delete {name}", f"Delete the {noun}", back, run_if_named, fields, intro, is_dangerous=True)


def respond(ctx: PageContext, form: Form) -> Response:
    if not ctx.is_post:
        return _first_page(ctx, form)
    etag, nonce = ctx.posted.get("etag", ""), ctx.posted.get("nonce", "")[:64]
    options = WriteOptions(
        idempotency_key=f"dashboard/{nonce}" if nonce else None, etags=frozenset([etag]) if form.etag else None
    )
    try:
        document = document_of(form.fields, ctx.posted)
        if form.is_patch:
            shown = {one.name: ctx.posted.get(f"was.{one.name}", "") for one in form.fields}
            document = _changes(document_of(form.fields, shown), document)
        is_asked = "preview" in ctx.posted and (form.preview or form.shows_impact)
        if is_asked or (form.shows_impact and ctx.posted.get("seen") != _digest(etag, document)):
            return _show(ctx, replace(form, etag=etag), review=_review(form, etag, document, options))
        outcome = form.run(document, options)
        return outcome if isinstance(outcome, Response) else redirect(form.back)
    except StaleEtagError as error:
        return _show(ctx, form, StaleEtagError(error.reason, _STALE))
    except PlaneyardError as error:
        return _show(ctx, replace(form, etag=etag), error)


def _first_page(ctx: PageContext, form: Form) -> Response:
    """With nothing to fill in, the impact is known at once, and so is a refusal."""
    if form.fields or not form.shows_impact:
        return _show(ctx, form)
    try:
        return _show(ctx, form, review=_review(form, form.etag, {}, WriteOptions()))
    except PlaneyardError as error:
        return _show(ctx, form, error)


def _digest(etag: str, document: Document) -> str:
    return hashlib.sha256(json.dumps([etag, document], sort_keys=True).encode()).hexdigest()


def _review(form: Form, etag: str, document: Document, options: WriteOptions) -> Review:
    # The digest comes first, since `run` may take values out of the document.
    digest = _digest(etag, document)
    answer = form.run(document, replace(options, dry_run=True, idempotency_key=None))
    return Review(digest, answer, form.preview(answer) if form.preview else ())


def _changes(shown: Document, typed: Document) -> Document:
    """An object whose last field was emptied stays, since it may have others that the form does not show."""
    return patch_between(shown, {name: {} for name, value in shown.items() if isinstance(value, dict)} | typed)


def _show(ctx: PageContext, form: Form, error: PlaneyardError | None = None, review: Review | None = None) -> Response:
    field_errors: dict[str, list[str]] = {one.name: [] for one in form.fields}
    form_errors = [error.message] if error and not error.errors else []
    for path, message in error.errors if error else ():
        owner = max((one.name for one in form.fields if one.covers(path)), key=len, default=None)
        (form_errors if owner is None else field_errors[owner]).append(
            message if path == owner else f"{path}: {message}"
        )
    texts = {one.name: one.initial_text for one in form.fields}
    if ctx.is_post:
        texts = ctx.posted | {one.name: one.echo(ctx.posted.get(one.name, "")) for one in form.fields}
    status = status_of(error).http if error and ctx.is_post else HTTPStatus.OK
    context = {"form": form, "texts": texts, "field_errors": field_errors, "form_errors": form_errors, "review": review}
    return ctx.render("shared/form", status, title=form.title, failed=bool(error), **context)


def secret_page(ctx: PageContext, title: str, secret: str, note: str, back: str) -> Response:
    return ctx.render("shared/secret", title=title, secret=secret, note=note, back=back)


def yaml_editor(
    name: str,
    back: str,
    intro: str,
    resource: Resource,
    settings_of: Callable[[Resource], Document],
    update: Callable[[Document, WriteOptions], Resource],
    *,
    etag: str,
    secret_key: str = "",
) -> Form:
    """`update` takes a merge patch of the settings."""
    settings = settings_of(resource)

    def run(document: Document, options: WriteOptions) -> Resource:
        return update(patch_between(settings, document["settings"]), options)

    def preview(edited: Resource) -> list[Preview]:
        return [Preview.between("Changes", settings, settings_of(edited))]

    field = Field(
        "settings", "Settings", Kind.YAML, settings, required=True, is_whole_request=True, secret_key=secret_key
    )
    return Form(f"Edit {name}", "Apply", back, run, [field], intro, preview, shows_impact=True, etag=etag)
